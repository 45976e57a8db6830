"""The routes that answer with bytes: a page as a picture, and a file's original."""

import re
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from starlette.responses import StreamingResponse
from starlette.types import Scope

from dropdex.api import schema
from dropdex.text.redaction import printable
from dropdex.web.auth import CurrentCaller
from dropdex.web.endpoints import ERROR_RESPONSES, concurrency_limit, narrowed, request_model

_PREFIX = schema.DOWNLOAD.path.removesuffix("{path}")
_PNG, _BYTES = "image/png", "application/octet-stream"
_Page = request_model(schema.PageParameters, strict=False)
_Download = request_model(schema.Parameters, strict=False)


def is_download(scope: Scope) -> bool:
    return bool(scope["method"] == "GET" and scope["path"].startswith(_PREFIX))


def routes() -> APIRouter:
    router = APIRouter(responses=ERROR_RESPONSES, default_response_class=Response)

    @router.get(schema.PAGE_IMAGE.path, responses=_giving(_PNG), dependencies=[concurrency_limit(3)])
    def page_image(caller: CurrentCaller, given: Annotated[_Page, Query()]) -> Response:  # type: ignore[valid-type]
        """A page of a PDF or an image, without what the index leaves out or masks."""
        asked = schema.PageParameters(**dict(given))
        view = narrowed(caller.view, asked.view).reading(asked.scope)
        return Response(view.page_image(asked.source, asked.page, mark=asked.mark), media_type=_PNG)

    @router.get(_PREFIX + "{path:path}", responses=_giving(_BYTES))
    def download(caller: CurrentCaller, path: str, given: Annotated[_Download, Query()]) -> Response:  # type: ignore[valid-type]
        """The original file, as an attachment. Needs a token created with --originals."""
        asked = schema.Parameters(**dict(given))
        pieces = narrowed(caller.view, asked.view).reading(asked.scope).download_pieces(path)
        name = re.sub(r'[\\"]', "_", printable(path.rpartition("/")[2]))
        plain = re.sub(r"[^\w .()-]", "_", name, flags=re.ASCII)
        disposition = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
        return StreamingResponse(pieces, headers={"content-disposition": disposition}, media_type=_BYTES)

    return router


def _giving(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {"schema": {"type": "string", "format": "binary"}}}}}
