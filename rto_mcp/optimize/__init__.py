"""Rewrite a prompt, then test whether the rewrite is better."""
