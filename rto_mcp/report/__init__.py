"""Results for people to read: terminal, Markdown and HTML."""
