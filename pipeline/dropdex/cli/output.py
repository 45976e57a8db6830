"""Shared by all commands: opening the project, and printing."""

import io
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.errors import Problem, UsageError
from dropdex.text.redaction import DIRECTION_MARKS, printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

    from dropdex.api.knowledge_base import KnowledgeBase
    from dropdex.config.settings import Settings

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]


@dataclass(frozen=True)
class Target:
    directory: Path
    url: str | None
    token: str | None


def settings(ctx: typer.Context) -> "Settings":
    """The settings of the project folder, for commands that do not support --url."""
    from dropdex.config.loader import find_project, load_settings

    target: Target = ctx.obj
    if target.url:
        raise UsageError(
            "local_only",
            f"`{ctx.command_path}` works on a project folder, not on a URL.",
            "Run it on the watcher's host, without --url or DROPDEX_URL.",
        )
    return load_settings(find_project(target.directory))


def project_settings(ctx: typer.Context) -> "Settings":
    from dropdex.api.local import require_project

    require_project(found := settings(ctx))
    return found


def scope_of(ctx: typer.Context, path: str | None) -> str | None:
    """Convert a path from shell completion, such as knowledge/hr/, to its scope, hr."""
    target: Target = ctx.obj
    if path is None or target.url:
        return path
    folder, given = os.path.normpath(settings(ctx).knowledge), os.path.abspath(path)
    if (
        path
        and (given + "/").startswith(folder + "/")
        and ((given != folder and os.path.lexists(given)) or not os.path.lexists(f"{folder}/{path}"))
    ):
        path = given[len(folder) + 1 :] or None
    from dropdex.folder.scan import path_of

    return path and path_of(os.fsencode(path.removesuffix("/") or path))


def scopes_of(ctx: typer.Context, paths: list[str] | None) -> list[str]:
    """`scope_of` for --exclude, where a scope that matches nothing would go unnoticed."""
    return [scope_of(ctx, path) or path for path in paths or ()]


def connect(ctx: typer.Context) -> "KnowledgeBase":
    import dropdex

    target: Target = ctx.obj
    if not target.url:
        return dropdex.connect(target.directory)
    if not target.url.lower().startswith(("http://", "https://")):  # connect() would treat it as a folder.
        raise UsageError(
            "usage", "The watcher's URL has no http:// or https://.", "Correct --url or DROPDEX_URL."
        )
    return dropdex.connect(target.url, token=target.token)


def prepare_streams() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def text(*parts: str | tuple[str, str]) -> "Text":
    """Join strings or (string, style) pairs into one line. Markup and escape codes are shown as text."""
    from rich.text import Text

    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((printable(string), style) for string, style in pairs))


def say(*parts: str | tuple[str, str], stderr: bool = False) -> None:
    console(stderr).print(text(*parts))


def without_direction_marks(passage: str) -> str:
    """In a document's text they are no disguise, and `say` would print them as escapes."""
    return passage.translate(dict.fromkeys(map(ord, DIRECTION_MARKS)))


def emit(report: object) -> None:
    """Print the report as JSON."""
    import msgspec

    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    sys.stdout.buffer.flush()


def fail(problem: Problem, as_json: bool) -> None:
    if as_json:
        emit({"error": Problem(problem.code, printable(problem.message), printable(problem.remedy))})
    else:
        say(("error: ", "bold red"), str(problem), stderr=True)
