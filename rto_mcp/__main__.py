from rto_mcp.cli import main

main(prog_name="rto")
