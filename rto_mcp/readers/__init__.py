"""Turn a file of any known format into traces."""
