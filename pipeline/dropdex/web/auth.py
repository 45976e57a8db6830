"""Who may ask, and what each may see. Every request passes here before any route."""

import ipaddress
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, Request
from starlette.datastructures import Headers

from dropdex.alerts.wording import FILE_KINDS
from dropdex.errors import UsageError
from dropdex.knowledge_base import KnowledgeBase
from dropdex.project import Project
from dropdex.reports import Alert
from dropdex.scopes import Scopes, narrow, within
from dropdex.tokens import FIRST_TOKEN, Tokens

_PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
_MAKE_ONE = "`dropdex token create NAME`, on the watcher's host, makes one."
_MAKE_FIRST = (
    f"Make the first with `{FIRST_TOKEN}`. Under Compose, put `docker compose exec watcher` before it."
)


@dataclass(frozen=True)
class Caller:
    project: Project
    name: str | None = None  # Of its token.
    scopes: Scopes = None
    write: Scopes = None

    @property
    def view(self) -> KnowledgeBase:
        return KnowledgeBase(self.project, self.scopes, self.write)

    @property
    def writing_view(self) -> KnowledgeBase:
        self.writable(None)  # Refuses in the words of a token, where the view would speak of a view.
        return self.view

    def may_write(self, paths: list[str]) -> bool:
        return self.write is None or any(within(path, self.write) for path in paths)

    def may_acknowledge(self, alert: Alert) -> bool:
        """A service's fault is everyone's, so one scope cannot silence it."""
        return self.may_write(alert.paths if alert.kind in FILE_KINDS else [])

    def writable(self, asked: str | list[str] | None) -> Scopes:
        if self.write == ():
            raise UsageError(
                "read_only", "This token may not write.", "Use one made with --write or --write-all."
            )
        return narrow(self.write, asked)


class Door:
    def __init__(self, project: Project, exposed: bool) -> None:
        self._project = project
        self._tokens = Tokens(project.settings().state)
        self._locked = exposed or self._tokens.ever_made()

    def check_source(self, method: str, path: str, headers: Headers) -> None:
        """Keep out the pages of other sites, which a browser on this host would otherwise carry in."""
        self._locked = self._locked or self._tokens.ever_made()  # Losing the file must not open the door.
        host, origin, site = headers.get("host", ""), headers.get("origin"), headers.get("sec-fetch-site")
        # A site that points its name at this address has no token, so with tokens any name will do.
        if not self._locked and not _is_loopback(host):
            raise UsageError(
                "foreign_host",
                "Without tokens, the API answers only to localhost and to loopback addresses.",
                f"Use such an address, or a token. {_MAKE_FIRST}",
            )
        if site is not None:  # The browser's own verdict, which a proxy that rewrites Host does not spoil.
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
            # Checked even where none is needed: its holder counts on being kept to its scopes.
            if grant := self._tokens.find(token.strip()):
                return Caller(self._project, grant.name, grant.scopes, grant.write)
            raise UsageError("bad_token", "The token is unknown or revoked.", self._remedy())
        # What a proxy passes on came from anywhere, though it arrives on loopback.
        if self._locked or any(name in headers for name in _PROXY_HEADERS):
            message = "This API needs a token, sent as `Authorization: Bearer TOKEN`."
            raise UsageError("token_required", message, self._remedy())
        return Caller(self._project)

    def _remedy(self) -> str:
        return _MAKE_ONE if self._tokens.ever_made() else _MAKE_FIRST


def _is_loopback(host: str) -> bool:
    try:
        name = (urlsplit(f"//{host}").hostname or "").removesuffix(".")
        return "@" not in host and (name == "localhost" or ipaddress.ip_address(name).is_loopback)
    except ValueError:
        return False


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Admitted = Annotated[Caller, Depends(_caller)]
