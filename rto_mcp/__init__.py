"""The Reasoning Trace Optimizer."""

__version__ = "0.1.0"
