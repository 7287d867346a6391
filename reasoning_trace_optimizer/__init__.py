"""The earlier name of `rto_mcp`."""
