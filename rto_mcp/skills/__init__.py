"""Render and validate SKILL.md."""
