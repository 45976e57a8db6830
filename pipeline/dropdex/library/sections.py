"""A version's sections. In a PDF without bookmarks, they go on over pages although its chunks' headings do not."""

from collections.abc import Iterator
from itertools import groupby

from dropdex.ledger import Db, sections
from dropdex.ledger.sections import Run
from dropdex.model.documents import Section
from dropdex.model.headings import SEPARATOR, name_of, under


def outline(db: Db, version_id: int) -> list[Section]:
    found = []
    for _, group in groupby(runs(db, version_id), lambda run: (run.part, run.sheet, run.heading)):
        first, *rest = group
        characters = sum(run.characters for run in (first, *rest))
        found.append(Section(name_of(first), first.page, first.start, characters, first.sheet, first.part))
    return found


def runs(db: Db, version_id: int) -> list[Run]:
    """Each with the headings from earlier pages that enclose it."""
    return [
        run._replace(heading=_with_carried(run.heading, above)) if above else run
        for run, above in _carried(sections.runs(db, version_id))
    ]


def selected(db: Db, version_id: int, heading: str) -> list[Run]:
    """In a PDF, a heading is preferred to a table's caption or row label, which has only rows under it."""
    carried = _carried(sections.runs(db, version_id))
    headed = [run._replace(heading=SEPARATOR.join(above)) for run, above in carried if above and not run.part]
    return under(headed, heading) or under(runs(db, version_id), heading)


def _carried(found: list[Run]) -> Iterator[tuple[Run, list[str]]]:
    for _, part in groupby(found, lambda run: run.part):
        above: list[tuple[int, str]] = []
        for run in part:
            for level, text in run.opens:
                above = [*(each for each in above if each[0] < level), (level, text)]
            yield run, [text for _, text in above]


def _with_carried(heading: str, above: list[str]) -> str:
    """A chunk's heading may also begin with a mail's subject, and end with a table's caption."""
    carried = SEPARATOR.join(above).split(SEPARATOR)
    own = heading.split(SEPARATOR) if heading else []
    first = next((at for at, name in enumerate(own) if name in carried), 0)
    return SEPARATOR.join([*own[:first], *carried, *(name for name in own[first:] if name not in carried)])
