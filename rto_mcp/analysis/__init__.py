"""From a trace to facts, and from facts to findings."""
