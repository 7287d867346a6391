"""What a text says, read from the text alone."""
