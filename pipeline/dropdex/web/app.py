"""Builds the FastAPI application, with the middleware in front of every route."""

from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from dropdex.api.local import LocalBackend
from dropdex.errors import UsageError
from dropdex.version import __version__
from dropdex.web import api, checks, file_actions, file_bytes, mcp_route, monitoring, page, uploads
from dropdex.web.auth import Authenticator
from dropdex.web.middleware import RequestMiddleware

_SEE_OPENAPI = "/openapi.json describes every route."


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
        return document


def build_app(project: LocalBackend, owner_token: str) -> ASGIApp:
    app = _Api(
        title="dropdex",
        version=__version__,
        summary="Search a folder of documents, and get the status of each file.",
        docs_url=None,  # Swagger UI and ReDoc load their scripts from another site.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={RequestValidationError: _validation_error, HTTPException: _routing_error},
    )
    for router in (
        api.routes(),
        uploads.routes(),
        file_bytes.routes(),
        file_actions.routes(project),
        monitoring.routes(project),
        page.routes(project),
    ):
        app.include_router(router)
    app.include_router(checks.routes(project))
    app.router.routes.append(mcp_route.route())
    app.add_middleware(RequestMiddleware, authenticator=Authenticator(project, owner_token))
    return app


async def _validation_error(request: Request, error: RequestValidationError) -> NoReturn:
    first = error.errors()[0]
    field = ".".join(map(str, first["loc"][1:]))[:100]
    if first["type"] == "json_invalid" or not field:
        message = "The request's body is not a JSON object."
    elif first["type"] == "extra_forbidden":
        message = f"{request.url.path} does not accept {field!r}."
    else:
        message = f"{field!r} is invalid: {first['msg'][0].lower()}{first['msg'][1:]}."
    raise UsageError("bad_request", message, _SEE_OPENAPI)


async def _routing_error(request: Request, error: HTTPException) -> NoReturn:
    path = request.scope["path"][:100]
    if error.status_code == 405:
        allowed = (error.headers or {}).get("Allow")
        raise UsageError("wrong_method", f"{path} takes {allowed}, not {request.method}.", _SEE_OPENAPI)
    if error.status_code == 404:
        raise UsageError("no_such_route", f"There is no route {path}.", _SEE_OPENAPI)
    raise UsageError("bad_request", "The request's body is not a JSON object.", _SEE_OPENAPI)
