"""Authenticates each request, and turns its token into a `KnowledgeBase` view."""

import secrets
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import Headers

from dropdex.alerts.views import CHECK_KINDS, FILE_KINDS
from dropdex.api.access import Access
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.errors import UsageError
from dropdex.model.paths.filters import Filter
from dropdex.model.results.reports import Alert
from dropdex.web.tokens import CONFIRM, TokenStore

_GET_TOKEN = (
    "On the watcher's host, run `dropdex open` to sign in as the owner, or `dropdex token create NAME`."
)


@dataclass(frozen=True)
class Caller:
    """Who sent a request, and the view that their token allows."""

    view: KnowledgeBase
    name: str  # The token's name.

    @property
    def read_only(self) -> bool:
        return self.view.access.read_only

    def may_write(self, paths: list[str]) -> bool:
        return self.view.access.can_write_any(paths)

    def may_acknowledge(self, alert: Alert) -> bool:
        """A service fault affects every scope, so only a token that writes everywhere may acknowledge it."""
        return self.may_write(alert.paths if alert.kind in (*FILE_KINDS, *CHECK_KINDS) else [])


class Authenticator:
    def __init__(self, project: LocalBackend, owner_token: str) -> None:
        self._project, self._owner_token = project, owner_token.encode()
        self._tokens = TokenStore(project.settings.current().state)

    def check_source(self, method: str, path: str, headers: Headers) -> None:
        """Reject a browser's cross-site requests."""
        host, origin, site = headers.get("host", ""), headers.get("origin"), headers.get("sec-fetch-site")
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
        if scheme.lower() != "bearer":
            message = "This API needs a token, sent as `Authorization: Bearer TOKEN`."
            raise UsageError("token_required", message, _GET_TOKEN)
        if secrets.compare_digest(token.strip().encode(), self._owner_token):
            return Caller(KnowledgeBase(self._project), "owner")
        if (grant := self._tokens.find(token.strip())) is None:
            raise UsageError(
                "bad_token", "The token is unknown, revoked or from an earlier sign-in.", _GET_TOKEN
            )
        if grant.waiting:
            raise UsageError(
                "token_waiting", "The token was restored from a backup, and is not confirmed.", CONFIRM
            )
        view = KnowledgeBase(
            self._project, Access(grant.scopes, grant.write, Filter(grant.exclude), grant.originals)
        )
        return Caller(view, grant.name)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(_caller)]
