"""Runs whose outcome is known: how many passed, and what goes with failing."""
