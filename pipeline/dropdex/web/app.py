"""Puts the routes behind the guard."""

from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from dropdex import __version__
from dropdex.errors import UsageError
from dropdex.project import Project
from dropdex.web import api, facts_api, monitoring, page
from dropdex.web.access import Door
from dropdex.web.guard import Guard

_SEE_OPENAPI = "/openapi.json describes every route."


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        return document


def build_app(project: Project, exposed: bool) -> ASGIApp:
    app = _Api(
        title="dropdex",
        version=__version__,
        summary="Search a folder of documents, and see where each file stands.",
        docs_url=None,  # Both viewers load their scripts from another site.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _invalid, HTTPException: _unrouted},
    )
    for routes in (api.routes, facts_api.routes, monitoring.routes, page.routes):
        app.include_router(routes(project))
    app.add_middleware(Guard, door=Door(project, exposed))
    return app


async def _invalid(request: Request, error: RequestValidationError) -> NoReturn:
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"][1:]))[:100]
    if first["type"] == "json_invalid" or not place:
        message = "The request's body is not a JSON object."
    elif first["type"] == "extra_forbidden":
        message = f"{request.url.path} takes no {place!r}."
    else:
        message = f"{place!r} is wrong: {first['msg'][0].lower()}{first['msg'][1:]}."
    raise UsageError("bad_request", message, _SEE_OPENAPI)


async def _unrouted(request: Request, error: HTTPException) -> NoReturn:
    path = request.scope["path"][:100]
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow")
        raise UsageError("wrong_method", f"{path} takes {allowed}, not {request.method}.", _SEE_OPENAPI)
    if error.status_code == 404:
        raise UsageError("no_such_route", f"There is no route {path}.", _SEE_OPENAPI)
    raise UsageError("bad_request", "The request's body is not a JSON object.", _SEE_OPENAPI)
