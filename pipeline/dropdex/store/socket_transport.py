"""Carries httpx's requests over the embedded Chroma's socket."""

import ssl
from pathlib import Path

import httpx

from dropdex.store.unix_socket import short_path


class SocketTransport(httpx.BaseTransport):
    """Connects for each request, because a short name of the socket is valid only for a moment."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Or httpx would load them each time.

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        try:
            with (
                short_path(self._path) as path,
                httpx.HTTPTransport(uds=path, verify=self._no_certificates) as transport,
            ):
                response = transport.handle_request(request)
                response.read()
                return response
        except OSError as error:  # The state folder is gone.
            raise httpx.ConnectError(str(error)) from None
