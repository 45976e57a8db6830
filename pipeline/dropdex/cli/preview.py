"""`dropdex preview`: how a file would be read and chunked."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.cli import output
from dropdex.errors import Problem, Unreadable, UsageError
from dropdex.model.content import left_out, pictures
from dropdex.model.content.blocks import Chunk, Properties
from dropdex.text.phrases import counted
from dropdex.text.redaction import printable

if TYPE_CHECKING:
    from dropdex.config.settings import Settings


@dataclass
class Preview:
    chunks: list[Chunk] = field(default_factory=list)
    problem: Problem | None = None
    warnings: list[Problem] = field(default_factory=list)
    format: str | None = None
    details: dict[str, str] = field(default_factory=dict)
    properties: Properties = field(default_factory=Properties)
    left_out: dict[str, int] = field(default_factory=dict)


def preview(
    ctx: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Any file, inside knowledge/ or not.")],
    as_json: output.Json = False,
) -> None:
    """Show how a file would be read and chunked. Exits 1 if it would not be indexed."""
    from dropdex.config.loader import find_project, load_settings

    settings = load_settings(find_project(ctx.obj.directory))
    name = printable(os.fsencode(file).decode(errors="backslashreplace"))
    # As with git -C, a relative path starts at the project. The other two allow for shell completion.
    candidates = (
        ctx.obj.directory.expanduser() / file,
        Path(file),
        settings.knowledge / file,
    )
    report = _preview(next(filter(os.path.lexists, candidates), Path(file)), name, settings)
    report.problem = report.problem and report.problem.about(name)
    report.warnings = [warning.about(name) for warning in report.warnings]
    if as_json:
        output.emit(report)
    else:
        _show(report, name)
    raise typer.Exit(1 if report.problem else 0)


def _preview(file: Path, name: str, settings: "Settings") -> Preview:
    from dropdex import embedders, readers
    from dropdex.chunking import chunk

    path = _within_knowledge(file, settings)
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for a writer.
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, a socket or a device"
            raise UsageError("not_a_file", f"{name} is {kind}.", "Give one regular file.")
        if problem := readers.refusal(path, status.st_size, settings.reading):
            return Preview(problem=problem)
        data = file.read_bytes()
    except FileNotFoundError:
        raise UsageError("not_found", f"{name} does not exist.", "Check the path.") from None
    except OSError as error:
        message = f"{name} cannot be opened: {error.strerror}."
        raise UsageError("cannot_open", message, "Check the path and its permissions.") from None
    try:
        document = readers.read(data, path, settings.reading)
        chunks = list(chunk(document.blocks, embedders.token_counter(embedders.describe(settings), settings)))
    except Unreadable as error:
        return Preview(problem=error.problem)
    if document.pictures and not any(each.text.replace(pictures.MARK, "").strip() for each in chunks):
        chunks = []
    return Preview(
        chunks,
        *readers.conclude(len(chunks), document.notices, document.counts),
        document.format,
        document.details | left_out.as_details(document.counts),
        document.properties,
        left_out.by_kind(document.left_out),
    )


def _within_knowledge(file: Path, settings: "Settings") -> str:
    """The path to match [[files]] rules against. For a file outside knowledge/, this is its name."""
    import unicodedata

    here, knowledge = Path(os.path.realpath(file.parent), file.name), os.path.realpath(settings.knowledge)
    path = here.relative_to(knowledge).as_posix() if here.is_relative_to(knowledge) else file.name
    return unicodedata.normalize("NFC", path)


def _show(report: Preview, name: str) -> None:
    for number, chunk in enumerate(report.chunks, 1):
        output.say((" · ".join([f"#{number}", *_location(chunk)]), "bold cyan"))
        print(printable(chunk.shown or chunk.text, keep="\n"))
        for link in chunk.links:
            output.say((f"[{link.text}]: {link.url}", "dim"))
        print()
    properties = report.properties
    for key, value in dict.fromkeys(
        (("title", properties.title), ("date", properties.date), *properties.metadata)
    ):
        if value:
            output.say((f"{key}: ", "bold"), value)
    if report.problem:
        output.say((f"{report.problem.code}: ", "bold red"), str(report.problem))
    else:
        details = "".join(f"; {key}: {value}" for key, value in report.details.items())
        output.say(
            (name, "bold"), f": {counted(len(report.chunks), 'chunk')}, read as {report.format}{details}"
        )
    for warning in report.warnings:
        output.say(("warning: ", "bold yellow"), str(warning))


def _location(chunk: Chunk) -> list[str]:
    first, last = chunk.rows or (None, None)
    rows = first and (f"row {first}" if first == last else f"rows {first}-{last}")
    parts = (
        chunk.part,
        chunk.page and f"page {chunk.page}",
        chunk.sheet and f"sheet {chunk.sheet}",
        rows,
        chunk.heading,
    )
    return [part for part in parts if part]
