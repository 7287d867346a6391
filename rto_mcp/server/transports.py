"""Serve over stdio or streamable HTTP."""

import hmac
import ipaddress
import os
import socket
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from anyio import BrokenResourceError, ClosedResourceError
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.transport_security import TransportSecuritySettings

from rto_mcp.core.errors import InputError
from rto_mcp.server.app import Options, Server

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")


class SharedToken:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    async def verify_token(self, token: str) -> AccessToken | None:
        right = hmac.compare_digest(token.encode(), self._token)
        return AccessToken(token=token, client_id="rto", scopes=[]) if right else None


def serve_stdio(options: Options) -> None:
    server = Server(options)
    try:
        server.run()
    except* (BrokenPipeError, BrokenResourceError, ClosedResourceError):
        # The client went away. Python would try to write the rest of the output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    finally:
        server.jobs.close()


def serve_http(options: Options, host: str, port: int, token: str = "", names: Sequence[str] = ()) -> None:
    """`names` are further host names by which clients reach this server."""
    if not token and (names or not is_loopback(host)):
        raise InputError(
            "serving beyond loopback needs a bearer token: set RTO_TOKEN to a long random string, "
            "and have clients send `Authorization: Bearer <token>`"
        )
    _check_free(host, port)
    server = Server(options, **_authentication(token, port))
    with closing(server.jobs):
        server.run(
            "streamable-http",
            host=host,
            port=port,
            stateless_http=True,
            transport_security=_host_checks([host, *names, *LOOPBACK_NAMES]),
        )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}; try --host or --port") from error


def _authentication(token: str, port: int) -> dict[str, Any]:
    if not token:
        return {}
    settings = AuthSettings.model_validate({"issuer_url": f"http://127.0.0.1:{port}", "resource_server_url": None})
    return {"token_verifier": SharedToken(token), "auth": settings}


def _host_checks(names: Sequence[str]) -> TransportSecuritySettings:
    """The SDK checks Host and Origin by itself only on loopback."""
    literals = [f"[{name}]" if ":" in name else name for name in names if name not in ("0.0.0.0", "::")]
    hosts = [name + port for name in literals for port in ("", ":*")]
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
