"""Reads the threaded comments of XLSX and XLSB files, which both keep as XML."""

from collections.abc import Iterable

from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.workbook.layout import areas
from dropdex.readers.tables import Merge


def with_threads(notes: Iterable[tuple[Merge, str]], package: Package, sheet: str) -> list[tuple[int, str]]:
    """The notes and the threaded comments, by row. Excel also saves each thread as a note, for older programs."""
    threads = [
        (cell, comment.findtext("{*}text") or "")
        for part in package.present(sheet, "threadedComment")
        for comment in package.named(part, "threadedComment")
        for cell in areas([comment.get("ref", "")])
    ]
    threaded = {cell for cell, _ in threads}
    found = threads + [note for note in notes if note[0] not in threaded]
    return [(cell.top, text) for cell, text in sorted(found, key=lambda note: note[0])]
