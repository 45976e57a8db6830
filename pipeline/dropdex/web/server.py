"""Binds the watcher's address, and serves it from a thread."""

import errno
import ipaddress
import logging
import socket
import threading
from contextlib import suppress
from typing import TYPE_CHECKING

from dropdex.config.logs import log
from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.web import owner

if TYPE_CHECKING:
    from dropdex.api.local import LocalBackend

DEFAULT_PORT = 3767


class Server:
    """Connections queue on the socket from the start, while the thread is still loading the framework."""

    def __init__(self, project: "LocalBackend", listener: socket.socket, restarted: bool) -> None:
        host, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(host)
        self.bound = f"{host}:{port}"
        host = "127.0.0.1" if bound.is_unspecified else f"[{host}]" if bound.version == 6 else host
        self.address = f"http://{host}:{port}"
        self._state = project.settings.current().state
        self.sign_in = owner.issue(self._state, self.address, restarted=restarted)
        self._stop_asked, self._ask_stop = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, args=(project, listener), name="web", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Close the socket, and wait briefly for the requests in progress."""
        from dropdex.api import index_wait

        with index_wait.interrupted(self._state):
            self._ask_stop.close()
            self._thread.join(3)

    def _serve(self, project: "LocalBackend", listener: socket.socket) -> None:
        with listener, self._stop_asked:
            try:
                from dropdex.web.app import build_app
                from dropdex.web.connections import serve

                serve(build_app(project, self.sign_in.token), listener, self._stop_asked)
            except Exception:
                log("api_stopped", "The API has stopped. Restart the watcher.", logging.ERROR, trace=True)


def start(project: "LocalBackend", *, restarted: bool = False) -> Server:
    listen = project.settings.current().listen
    return Server(project, _bind(listen) if listen else _bind_default(), restarted)


def start_elsewhere(project: "LocalBackend", listen: str | None) -> Server:
    """Serve on this address if it is free, and otherwise on loopback."""
    with suppress(UsageError):
        if listen:
            return Server(project, _bind(listen), restarted=True)
    return Server(project, _bind_default(), restarted=True)


def can_listen(settings: Settings) -> bool:
    with suppress(UsageError), _bind(settings.listen or ""):
        return True
    return False


def _bind_default() -> socket.socket:
    try:
        return _bind(f"127.0.0.1:{DEFAULT_PORT}")
    except UsageError:  # Another project has it.
        return _bind("127.0.0.1:0")


def _bind(listen: str) -> socket.socket:
    host, _, port = listen.rpartition(":")
    try:
        found = socket.getaddrinfo(host.strip("[]"), int(port), type=socket.SOCK_STREAM)
        family, _, _, _, address = min(found)  # IPv4, where a name has both.
        both = address[0] == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(address, family=family, backlog=1024, dualstack_ipv6=both)
    except (OSError, UnicodeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        reason = str(getattr(error, "strerror", error)).partition(" (")[0].lower()
        raise UsageError(
            "cannot_listen",
            f"The watcher cannot listen on {listen}: {reason}.",
            "Stop the program that has it, or set listen to another port."
            if taken
            else f"Set listen to an address of this host, such as 127.0.0.1:{DEFAULT_PORT}.",
        ) from None
    # Connections inherit it. Without it, a body that follows its headers waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
