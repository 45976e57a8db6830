"""Turns a route of `dropdex.api.schema` and its handler into a FastAPI endpoint."""

import re
from collections.abc import AsyncIterator, Callable
from dataclasses import MISSING, fields
from functools import cache
from inspect import Parameter, Signature
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field, create_model

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.schema import Refusal, Route
from dropdex.errors import UsageError
from dropdex.web.auth import Caller, CurrentCaller
from dropdex.web.limits import ConcurrencyLimit
from dropdex.web.responses import reply

ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "The request is wrong, or not allowed."},
    "5XX": {"model": Refusal, "description": "A service is unavailable. Trying again may help."},
}


class _NoParameters(BaseModel):
    model_config = ConfigDict(extra="forbid")


def concurrency_limit(requests: int) -> Any:
    """A dependency that lets only this many requests run at once."""
    limit = ConcurrencyLimit(requests)

    async def acquire() -> AsyncIterator[None]:
        async with limit.slot():
            yield

    return Depends(acquire)


def endpoint(
    router: APIRouter, route: Route[Any, Any], *dependencies: Any
) -> Callable[[Callable[..., object]], None]:
    """Register a handler. It gets the caller's `KnowledgeBase`, the request and any path parameters."""

    def register(handler: Callable[..., object]) -> None:
        def call(caller: Caller, request: BaseModel | None, _: object = None, **path: str) -> Response:
            given = dict(request or {})
            view = narrowed(caller.view, given.pop("view", None))
            result = handler(view, route.request(**given), **path)
            return result if isinstance(result, Response) else reply(result)

        call.__signature__ = _signature(route)  # type: ignore[attr-defined]
        router.add_api_route(
            route.path,
            call,
            methods=[route.method],
            name=handler.__name__,
            description=handler.__doc__,
            response_model=route.response,
            dependencies=dependencies,
        )

    return register


class _ViewFilter(msgspec.Struct, forbid_unknown_fields=True):
    exclude: str | list[str] | None = None
    where: dict[str, Any] | None = None
    since: str | None = None


_ViewFilters = Annotated[list[_ViewFilter], msgspec.Meta(max_length=100)]


def narrowed(kb: KnowledgeBase, view: str | None) -> KnowledgeBase:
    """Apply the filters of the client's own view, which add to its token's scopes."""
    try:
        filters = [] if view is None else msgspec.json.decode(view, type=_ViewFilters)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        remedy = 'Give a JSON list such as [{"exclude": ["hr"], "where": {"tags": "travel"}}].'
        raise UsageError("bad_request", f"'view' is invalid: {error}.", remedy) from None
    for each in filters:
        kb = kb.hiding(each.exclude, each.where, each.since)
    return kb


def _signature(route: Route[Any, Any]) -> Signature:
    """FastAPI reads from the signature what to parse and validate."""
    request: type = route.request
    model: Any = request_model(request, strict=route.method == "POST")  # A query string has only strings.
    types: dict[str, Any] = {
        "caller": CurrentCaller,
        **dict.fromkeys(re.findall(r"{(\w+)}", route.path), str),
    }
    defaults: dict[str, None] = {}
    if route.method == "GET":
        types["request"] = Annotated[model, Query()]
    else:
        types |= {"request": model, "_": Annotated[_NoParameters, Query()]}
        if not any(field.is_required() for field in model.model_fields.values()):
            types["request"], defaults["request"] = model | None, None
    return Signature(
        [
            Parameter(
                name, Parameter.KEYWORD_ONLY, annotation=kind, default=defaults.get(name, Parameter.empty)
            )
            for name, kind in types.items()
        ]
    )


@cache
def request_model(request: type, strict: bool) -> type[BaseModel]:
    definitions: dict[str, Any] = {
        field.name: (field.type, Field(... if field.default is MISSING else field.default, **field.metadata))
        for field in fields(request)
    }
    # Unknown fields are errors: if a misspelt `scope` were ignored, the request would cover every scope.
    return create_model(request.__name__, __config__=ConfigDict(extra="forbid", strict=strict), **definitions)
