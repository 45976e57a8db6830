"""A version's sections. In a PDF without bookmarks, they go on over pages although its chunks' headings do not."""

from collections.abc import Iterator
from itertools import groupby

from dropdex.ledger.answers.sections import Run
from dropdex.model.content.headings import SEPARATOR, name_of, under
from dropdex.model.results.documents import Section
from dropdex.text.outline import STATED, UNTITLED, Outline


def outline(runs: list[Run]) -> list[Section]:
    found = []
    for _, group in groupby(_nested(runs), lambda run: (run.part, run.sheet, run.heading)):
        first, *rest = group
        characters = sum(run.characters for run in (first, *rest))
        found.append(Section(name_of(first), first.page, first.start, characters, first.sheet, first.part))
    return found


def selected(runs: list[Run], heading: str) -> list[Run]:
    """In a PDF, a heading is preferred to a table's caption or row label, which has only rows under it."""
    headed = [
        run._replace(heading=SEPARATOR.join(above)) for run, above in _carried(runs) if above and not run.part
    ]
    return under(headed, heading) or under(_nested(runs), heading)


def _nested(runs: list[Run]) -> list[Run]:
    """Each with the headings from earlier pages that enclose it."""
    return [
        run._replace(heading=_with_carried(run.heading, above)) if above else run
        for run, above in _carried(runs)
    ]


def _carried(runs: list[Run]) -> Iterator[tuple[Run, tuple[str, ...]]]:
    for _, part in groupby(runs, lambda run: run.part):
        above = Outline()
        for run in part:
            for level, text in run.opens:
                if STATED not in run.opens:
                    above.end_before(text)
                above.enter(level, "" if level == UNTITLED else text)
            yield run, above.titles


def _with_carried(heading: str, above: tuple[str, ...]) -> str:
    """A chunk's heading may also begin with a mail's subject, and end with a table's caption."""
    carried = SEPARATOR.join(above).split(SEPARATOR)
    own = heading.split(SEPARATOR) if heading else []
    first = next((at for at, name in enumerate(own) if name in carried), 0)
    return SEPARATOR.join([*own[:first], *carried, *(name for name in own[first:] if name not in carried)])
