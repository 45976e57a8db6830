"""Decides which addresses are reached directly, whatever proxy the environment or the system names."""

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:
    import httpx

_LOCAL_DOMAINS = (".localhost", ".local", ".internal", ".home.arpa", ".svc")  # The last is Kubernetes'.


def is_direct(url: str) -> bool:
    """A proxy could read plain HTTP, and cannot reach a local host. Only public HTTPS may go through one."""
    parts = urlsplit(url)
    if parts.scheme != "https":
        return True
    host = (parts.hostname or "").removesuffix(".")
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_LOCAL_DOMAINS)


def direct_transport(url: str | None, *, verify: bool = True) -> "httpx.HTTPTransport | None":
    """The `transport` for an httpx client of this address, or None if it may use a proxy.

    Given a transport, httpx uses no proxy. Unlike with `trust_env=False`, it still reads SSL_CERT_FILE.
    """
    import httpx

    return httpx.HTTPTransport(verify=verify) if url and is_direct(url) else None
