"""What a view holds, in few enough characters for the model that writes its searches."""

import os
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, count

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.errors import UsageError
from dropdex.model.content.headings import SEPARATOR
from dropdex.model.results.documents import Document, Folder
from dropdex.model.results.tables import TABLE_FORMATS
from dropdex.text.phrases import counted
from dropdex.text.redaction import printable

CHARACTERS = 4_000
_LISTED = 300  # Documents. More titles never fit.
_NAME_CHARACTERS, _TASK_CHARACTERS = 100, 1_000
# The titles of a few documents say little, so their headings and columns are given too.
_FEW = 20
_OUTLINED_CHARACTERS = 500_000  # An outline loads the document's tables, which takes seconds beyond this.
_WORD = re.compile(r"[^\W_\d]+|\d+")


def contents(view: KnowledgeBase, task: str, room: int = CHARACTERS) -> str:
    """The folders, each with its titles. If not all fit, those nearest to the task are kept."""
    listing = partial(view.documents, where={"readable": "true"}, limit=_LISTED)
    found = listing()
    names = _names(found.documents)
    if not found.next and len(text := _tree(names)) <= room:
        if not 0 < len(names) <= _FEW:
            return text
        share = (room - len(text)) // len(names)
        return _tree({doc.source: names[doc.source] + _parts(view, doc, share) for doc in found.documents})
    found = listing(query=task[:_TASK_CHARACTERS])
    names, turns = _names(found.documents), defaultdict[str, Iterator[int]](count)
    # Those that are not about the task are taken from each folder in turn.
    ranked = sorted(
        found.documents, key=lambda doc: -1 if doc.score else next(turns[os.path.dirname(doc.source)])
    )

    def first(number: int) -> str:
        kept = {document.source: names[document.source] for document in ranked[:number]}
        return f"{_tree(kept, found.folders)}\nand {counted(found.total - number, 'more file')}"

    return first(bisect(range(1, len(ranked)), room, key=lambda number: len(first(number))))[:room]


def _names(documents: Sequence[Document]) -> dict[str, str]:
    """By path: the title, the file's name, or both, whichever tells the document apart."""
    titles, names, tables = Counter(document.title for document in documents), {}, set()
    for document in documents:
        file, title = document.source.rpartition("/")[2], document.title
        of_file, of_title = (set(_WORD.findall(text.lower())) for text in (os.path.splitext(file)[0], title))
        series = re.sub(r"\d+", "", document.source)
        is_vague = title == file and sum(word.isalpha() and len(word) > 2 for word in of_file) < 2
        if is_vague and document.opening and series not in tables:
            title = f"{file}: {document.opening}"  # Such as scan001.pdf.
            if document.format in TABLE_FORMATS:  # One month's first row says as much as twelve months'.
                tables.add(series)
        elif title == file or of_title < of_file:
            title = file
        elif titles[title] > 1 or not of_title & of_file:
            title = f"{file}: {title}"
        names[document.source] = _short(title) + " (outdated)" * document.outdated
    return names


def _parts(view: KnowledgeBase, document: Document, room: int) -> str:
    """Its headings, the highest first, and its sheets and columns."""
    parts: list[str] = []
    with suppress(UsageError):  # The file has just gone.
        if document.characters <= _OUTLINED_CHARACTERS:
            outline = view.outline(document.source)
            levels = [pair for each in outline.sections for pair in enumerate(each.heading.split(SEPARATOR))]
            parts += [name for _, name in sorted(levels, key=lambda pair: pair[0])]
            parts += [section.sheet or "" for section in outline.sections]
            parts += [c.name for table in outline.tables if not table.guessed_header for c in table.columns]
    parts = [
        _short(part)
        for part in dict.fromkeys(parts)
        if part and part not in (document.title, document.opening)
    ]
    parts = parts[: bisect([*accumulate(len(part) + 2 for part in parts)], room - 1)]
    return f" [{', '.join(parts)}]" if parts else ""


def _tree(names: Mapping[str, str], largest: Sequence[Folder] = ()) -> str:
    """A line for each folder. One that is inside another is indented, and does not repeat that one's path."""
    counts = {folder.scope: f" ({folder.documents:,})" for folder in largest}
    folders: dict[str, list[str]] = {folder: [] for folder in counts}
    for path, name in sorted(names.items()):
        folders.setdefault(path.rpartition("/")[0], []).append(name)
    lines: list[str] = []
    above: list[str] = []
    for folder in sorted(folders, key=lambda folder: folder.split("/")):
        above = [each for each in above if folder.startswith(f"{each}/")]
        own = _short(folder[len(above[-1]) + 1 :] if above else folder)
        lines.append(
            f"{' ' * len(above)}{own}/{counts.get(folder, '')} {'; '.join(folders[folder])}".rstrip()
        )
        above.append(folder)
    return "\n".join(lines)


def _short(name: str) -> str:
    return printable(name[:_NAME_CHARACTERS])
