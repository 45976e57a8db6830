"""`dropdex preview`: how a file would be read and chunked."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dropdex.blocks import Chunk
from dropdex.cli import output
from dropdex.errors import Problem, Unreadable, UsageError
from dropdex.redaction import counted, printable

if TYPE_CHECKING:
    from dropdex.settings import Settings


@dataclass
class Preview:
    chunks: list[Chunk] = field(default_factory=list)
    problem: Problem | None = None
    warnings: list[Problem] = field(default_factory=list)
    format: str | None = None
    details: dict[str, str] = field(default_factory=dict)


def preview(
    ctx: typer.Context,
    file: Annotated[str, typer.Argument(metavar="FILE", help="Any file, inside knowledge/ or not.")],
    as_json: output.Json = False,
) -> None:
    """Show how a file would be read and chunked. Exits 1 if it would not be indexed."""
    from dropdex.settings_file import load_settings

    settings = load_settings(ctx.obj.directory)
    name = printable(os.fsencode(file).decode(errors="backslashreplace"))
    # As with git -C, a relative path starts at the project; one completed in the shell works too.
    places = (settings.root / file, Path(file), settings.knowledge / file)
    report = _preview(next(filter(os.path.lexists, places), Path(file)), name, settings)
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
            raise UsageError("not_a_file", f"{name} is {kind}.", "Name one ordinary file.")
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
        chunks = list(chunk(document.blocks, embedders.ruler(embedders.describe(settings), settings)))
    except Unreadable as error:
        return Preview(problem=error.problem)
    return Preview(
        chunks, *readers.conclude(len(chunks), document.notices), document.format, document.details
    )


def _within_knowledge(file: Path, settings: "Settings") -> str:
    """The path that [[files]] rules would see. A file elsewhere is taken as dropped at the top."""
    import unicodedata

    here, knowledge = Path(os.path.realpath(file.parent), file.name), os.path.realpath(settings.knowledge)
    path = here.relative_to(knowledge).as_posix() if here.is_relative_to(knowledge) else file.name
    return unicodedata.normalize("NFC", path)


def _show(report: Preview, name: str) -> None:
    for number, chunk in enumerate(report.chunks, 1):
        output.say((" · ".join([f"#{number}", *_place(chunk)]), "bold cyan"))
        print(printable(chunk.text, keep="\n"), end="\n\n")
    if report.problem:
        output.say((f"{report.problem.code}: ", "bold red"), str(report.problem))
    else:
        details = "".join(f"; {key}: {value}" for key, value in report.details.items())
        output.say(
            (name, "bold"), f": {counted(len(report.chunks), 'chunk')}, read as {report.format}{details}"
        )
    for warning in report.warnings:
        output.say(("warning: ", "bold yellow"), str(warning))


def _place(chunk: Chunk) -> list[str]:
    first, last = chunk.rows or (None, None)
    rows = first and (f"row {first}" if first == last else f"rows {first}-{last}")
    parts = chunk.page and f"page {chunk.page}", chunk.sheet and f"sheet {chunk.sheet}", rows, chunk.heading
    return [part for part in parts if part]
