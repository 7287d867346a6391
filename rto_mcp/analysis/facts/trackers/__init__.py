"""Each keeps one kind of fact up to date, in bounded memory. It is handed the values that it needs, and no more."""
