"""The command line, in its earlier place: `python -m reasoning_trace_optimizer.cli`."""

from rto_mcp.cli import main

__all__ = ["main"]

if __name__ == "__main__":
    main(prog_name="rto")
