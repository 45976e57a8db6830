"""What the status page asks before and after it changes a file. The changes themselves use the routes under /v1."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from fastapi import APIRouter
from starlette.responses import HTMLResponse

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.api.schema import Route
from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.folder import uploads, writer
from dropdex.folder.scan import path_of
from dropdex.model.paths.scopes import overlaps, parse_scope, within
from dropdex.model.results.reports import FileReport
from dropdex.status.listing import current_reports
from dropdex.text.terms import normal, plain
from dropdex.web.auth import CurrentCaller
from dropdex.web.endpoints import concurrency_limit, endpoint
from dropdex.web.rendering import render

_TRASH_SHOWN = 25


@dataclass
class _Paths:
    paths: list[str] = field(metadata={"max_length": 100})


@dataclass
class _File:
    report: FileReport
    size: int
    modified: float  # In milliseconds, as the browser gives it for its own files.
    free_path: str  # For a second file of this name.
    trashed: str | None  # The id of what was last taken from this path.


@dataclass
class _Folder:
    meant: str  # The same, unless an existing folder is spelt nearly alike.
    is_new: bool


def routes(project: LocalBackend) -> APIRouter:
    router, limit = APIRouter(include_in_schema=False), concurrency_limit(2)

    @endpoint(router, Route("POST", "/page/files", _Paths, list[_File | None]), limit)
    def files(kb: KnowledgeBase, request: _Paths) -> list[_File | None]:
        settings, writes, excluded = project.settings.current(), kb.access.write_scopes(), kb.excluded()
        trashed = {file.path: file.id for file in reversed(kb.trash())}

        def describe(path: str) -> _File | None:
            with suppress(UsageError):
                if within(path := parse_scope(path), writes) and not within(path, excluded):
                    found = uploads.existing(settings, writer.resolve_name(settings, path))
                    if found and (reports := current_reports(settings, project.ledger, [path])):
                        free = _free_path(settings, path, excluded)
                        return _File(reports[0], found.st_size, found.st_mtime * 1e3, free, trashed.get(path))
            return None

        return list(map(describe, request.paths))

    @endpoint(router, Route("POST", "/page/folders", _Paths, list[_Folder]), limit)
    def folders(kb: KnowledgeBase, request: _Paths) -> list[_Folder]:
        root, writes, excluded = project.settings.current().knowledge, kb.access.write_scopes(), kb.excluded()

        def is_shown(folder: str) -> bool:
            return overlaps(folder, writes) and not within(folder, excluded)

        return [_folder(root, parse_scope(path), is_shown) for path in request.paths]

    @router.get("/page/trash", dependencies=[limit])
    def trash(caller: CurrentCaller, find: str = "") -> HTMLResponse:
        words = _folded(find).split()
        found = [file for file in caller.view.trash() if all(word in _folded(file.path) for word in words)]
        return HTMLResponse(render("trash.html", files=found[:_TRASH_SHOWN], found=len(found), find=find))

    return router


def _free_path(settings: Settings, path: str, excluded: tuple[str, ...]) -> str:
    given = PurePosixPath(path)
    suffix = "".join(given.suffixes[-2:]) if given.suffixes[-2:-1] == [".tar"] else given.suffix
    paths = (f"{path.removesuffix(suffix)} ({number}){suffix}" for number in count(2))
    return next(
        new for new in paths if not (within(new, excluded) or os.path.lexists(settings.knowledge / new))
    )


def _folder(root: Path, folder: str, is_shown: Callable[[str], bool]) -> _Folder:
    """Follow the path down, through the folders whose names differ only in case or accents."""
    segments, place, meant = folder.split("/"), os.fsencode(root), ""
    while segments:
        names: dict[str, bytes] = {}
        with suppress(OSError), os.scandir(place) as entries:
            names = {path_of(each.name): each.path for each in entries if each.is_dir(follow_symlinks=False)}
        alike = [
            name for name in sorted(names) if _folded(name) == _folded(segments[0]) and is_shown(meant + name)
        ]
        if alike:
            name = segments[0] if segments[0] in alike else alike[0]
            segments, place, meant = segments[1:], names[name], f"{meant}{name}/"
        elif not meant and (
            own := [at for at, each in enumerate(segments) if _folded(each) == _folded(root.name)]
        ):
            segments = segments[own[0] + 1 :]  # The path was given from outside the knowledge folder.
        else:
            break
    found = (meant + "/".join(segments)).rstrip("/")
    return _Folder(found, is_new=bool(segments))


def _folded(text: str) -> str:
    return plain(normal(text))
