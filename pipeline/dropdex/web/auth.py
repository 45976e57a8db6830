"""Authenticates each request, and turns its token into a `KnowledgeBase` view."""

import ipaddress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.datastructures import Headers

from dropdex.alerts.views import FILE_KINDS
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.errors import UsageError
from dropdex.model.reports import Alert
from dropdex.web.tokens import FIRST_TOKEN, TokenStore

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_CREATE_TOKEN = "To create a token, run `dropdex token create NAME` on the watcher's host."
_CREATE_FIRST_TOKEN = (
    f"Create a token with `{FIRST_TOKEN}`. With Compose, put `docker compose exec watcher` before it."
)


@dataclass(frozen=True)
class Caller:
    """Who sent a request, and the view that their token allows."""

    view: KnowledgeBase
    name: str | None = None  # The token's name.

    @property
    def read_only(self) -> bool:
        return self.view._writes == ()

    def may_write(self, paths: list[str]) -> bool:
        return self.view._can_write_any(paths)

    def may_acknowledge(self, alert: Alert) -> bool:
        """A service fault affects every scope, so only a token that writes everywhere may acknowledge it."""
        return self.may_write(alert.paths if alert.kind in FILE_KINDS else [])


class Authenticator:
    def __init__(self, project: LocalBackend, exposed: bool) -> None:
        self._project = project
        self._tokens = TokenStore(project.settings.current().state)
        self._needs_token = exposed or self._tokens.ever_made()

    def check_source(self, method: str, path: str, headers: Headers) -> None:
        """Reject cross-site requests and DNS rebinding from a browser on this host."""
        self._needs_token = self._needs_token or self._tokens.ever_made()  # Even if the file is deleted.
        host, origin, site = headers.get("host", ""), headers.get("origin"), headers.get("sec-fetch-site")
        # A DNS rebinding attack has no token, so any Host is accepted once tokens are required.
        if not self._needs_token and not _is_loopback(host):
            raise UsageError(
                "foreign_host",
                "Without tokens, the API accepts only requests addressed to localhost or a loopback address.",
                f"Use such an address, or a token. {_CREATE_FIRST_TOKEN}",
            )
        if site is not None:  # Set by the browser, so it is right even if a proxy rewrites Host.
            link = (method, path, headers.get("sec-fetch-dest")) == ("GET", "/", "document")
            foreign = site not in ("same-origin", "none") and not link
        else:
            foreign = origin is not None and origin.lower().partition("://")[2] != host.lower()
        if foreign:
            raise UsageError(
                "foreign_origin",
                "A page from another site may not use this API.",
                "Call it from that site's server, with a token.",
            )

    def identify(self, headers: Headers) -> Caller:
        scheme, _, token = headers.get("authorization", "").strip().partition(" ")
        if scheme.lower() == "bearer":
            # Check a token even if none is required, because its holder relies on its scopes.
            if grant := self._tokens.find(token.strip()):
                return Caller(KnowledgeBase(self._project, grant.scopes, grant.write), grant.name)
            raise UsageError("bad_token", "The token is unknown or revoked.", self._remedy())
        # A proxied request arrives on loopback, but may come from any host.
        if self._needs_token or any(name in headers for name in _PROXY_HEADERS):
            message = "This API needs a token, sent as `Authorization: Bearer TOKEN`."
            raise UsageError("token_required", message, self._remedy())
        return Caller(KnowledgeBase(self._project))

    def _remedy(self) -> str:
        return _CREATE_TOKEN if self._tokens.ever_made() else _CREATE_FIRST_TOKEN


def _is_loopback(host: str) -> bool:
    try:
        name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
        return "@" not in host and (name == "localhost" or ipaddress.ip_address(name).is_loopback)
    except ValueError:
        return False


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
