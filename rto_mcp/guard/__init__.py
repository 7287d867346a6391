"""Decide what a running agent should be told."""
