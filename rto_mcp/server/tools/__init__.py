"""One file for each group of tools, holding a function `register(server)`."""
