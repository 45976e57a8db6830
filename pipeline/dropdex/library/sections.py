"""A version's sections. In a PDF without bookmarks, they go on over pages although its chunks' headings do not."""

from itertools import groupby

from dropdex.ledger import Db, sections
from dropdex.ledger.sections import Run
from dropdex.model.documents import Section
from dropdex.model.headings import SEPARATOR, name_of


def outline(db: Db, version_id: int) -> list[Section]:
    found = []
    for _, group in groupby(runs(db, version_id), lambda run: (run.part, run.sheet, run.heading)):
        first, *rest = group
        characters = sum(run.characters for run in (first, *rest))
        found.append(Section(name_of(first), first.page, first.start, characters, first.sheet, first.part))
    return found


def runs(db: Db, version_id: int) -> list[Run]:
    """Each with the headings from earlier pages that enclose it."""
    found = []
    for _, part in groupby(sections.runs(db, version_id), lambda run: run.part):
        above: list[tuple[int, str]] = []
        for run in part:
            for level, text in run.opens:
                above = [*(each for each in above if each[0] < level), (level, text)]
            found.append(run._replace(heading=_with_carried(run.heading, above)) if above else run)
    return found


def _with_carried(heading: str, above: list[tuple[int, str]]) -> str:
    """A chunk's heading may also begin with a mail's subject, and end with a table's caption."""
    carried = SEPARATOR.join(text for _, text in above).split(SEPARATOR)
    own = heading.split(SEPARATOR) if heading else []
    first = next((at for at, name in enumerate(own) if name in carried), 0)
    return SEPARATOR.join([*own[:first], *carried, *(name for name in own[first:] if name not in carried)])
