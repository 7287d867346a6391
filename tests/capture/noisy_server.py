"""An MCP server, written by hand so that it starts at once, whose tools misbehave."""

import json
import os
import sys

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("env.read", "fail", "hang", "die")]

print("starting up", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    params, reply = request.get("params", {}), {"jsonrpc": "2.0", "id": request.get("id")}
    if request["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "noisy", "version": "1"}}
        reply["result"] = {"protocolVersion": params["protocolVersion"], **about}
    elif request["method"] == "tools/list":
        reply["result"] = {"tools": TOOLS[2:]} if params.get("cursor") else {"tools": TOOLS[:2], "nextCursor": "2"}
    elif request["method"] != "tools/call":
        reply["error"] = {"code": -32601, "message": "unknown method"}
    elif params["name"] == "die":
        sys.exit(1)
    else:
        text = os.environ.get(params["arguments"].get("name", ""), "unset")
        reply["result"] = {"content": [{"type": "text", "text": text}], "isError": params["name"] == "fail"}
    if "id" in request and params.get("name") != "hang":
        print(json.dumps(reply), flush=True)
