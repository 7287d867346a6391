"""A small MCP server for `rto capture --tools examples/tools.json`."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

WEATHER = {"oslo": "4 C, sleet", "lisbon": "19 C, sunny"}

server = MCPServer("weather")


@server.tool()
def get_weather(city: str) -> str:
    """The current weather in a city."""
    if city.lower() not in WEATHER:
        raise ToolError(f"no station in {city}")
    return WEATHER[city.lower()]


if __name__ == "__main__":
    server.run()
