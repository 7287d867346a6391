"""One small interface to language models, and a file for each wire format."""
