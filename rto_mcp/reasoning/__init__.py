"""Rate how hard a problem is, and search for its answer."""
