"""Recorded runs as a suite: the model makes its next move at a moment that went wrong, and at one that went right."""
