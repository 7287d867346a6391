"""Run an agent and record it."""
