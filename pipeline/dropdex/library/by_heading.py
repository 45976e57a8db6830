"""Selects a document's section by its heading, and says where else the caller may find what it means."""

import re
from difflib import get_close_matches

from dropdex.errors import Problem, UsageError
from dropdex.ledger import Db
from dropdex.ledger.answers import chunks, sections
from dropdex.ledger.answers.sections import Run
from dropdex.library.lookup import Found
from dropdex.library.sections import selected
from dropdex.model.content.headings import SEPARATOR, as_typed, as_words, name_of
from dropdex.model.paths.filters import fold
from dropdex.text.phrases import listed

_LINES_NAMED, _REST_OF_LINE = 5, 60


def runs_under(db: Db, found: Found, runs: list[Run], heading: str) -> list[Run]:
    if section := selected(runs, heading):
        return section
    wanted, message = as_typed(heading), f"{found.card.path} has no heading {heading[:100]!r}."
    # In plain text, a scan or a PDF in one font, a heading is a line like any other.
    if places := _lines(db, found, heading, _REST_OF_LINE) or _lines(db, found, heading, 10_000):
        remedy = f"A line begins with these words. Leave the heading out, and read from {_starts(places)}."
        raise UsageError("no_such_heading", message, remedy)
    names = {fold(name): name for run in runs for name in name_of(run).split(SEPARATOR) if name}
    close = get_close_matches(wanted[:100], [*names][:2_000], n=5)
    near = [names[name] for name in close] or [*names.values()]
    remedy = f"Use a heading such as {listed([*map(repr, near[:20])], len(near), 20)}."
    raise UsageError("no_such_heading", message, remedy if names else "It has no headings: leave it out.")


def elsewhere(db: Db, found: Found, runs: list[Run], section: list[Run], heading: str) -> list[Problem]:
    """A page has no marks for its headings, so the reader may have missed one, or taken it for a caption."""
    inside = {position for run in section for position in range(run.start, run.stop)}
    near = {section[0].start - 1, *inside}  # A caption's own line comes before its table.
    places = [place for place in _lines(db, found, heading, _REST_OF_LINE) if place[0] not in near]
    sentences = [f"A line also begins with these words at {_starts(places)}."] * bool(places)
    words, others = as_words(heading), dict[str, int | None]()
    for run in runs:
        names = *run.heading.split(SEPARATOR), *(title for _, title in run.opens)
        for name in names if run.start not in inside else ():
            if words.search(fold(name)):
                others.setdefault(name[:150], run.page)
    if named := [f"{name!r} (page {page})" for name, page in others.items()]:
        sentences.append(f"These words are also in {listed(named, len(named), _LINES_NAMED)}.")
    first, last = (
        chunks.between(db, found.version_id, at, at + 1)[0] for at in (section[0].start, section[-1].stop - 1)
    )
    ends_with_row = last.has_rows and re.search(r"\S  | \| ", last.text.rpartition("\n")[2])
    is_table = ends_with_row and (first.has_rows or len(first.text) < len(heading) + _REST_OF_LINE)
    if is_table and section[-1].stop < runs[-1].stop:
        sentences.append(f"This is a table with its title. What follows it is at start={section[-1].stop}.")
    elif any(run.start == section[-1].stop and run.opens and not run.opens[-1][1] for run in runs):
        sentences.append(f"It ends before a line that may be a heading, at start={section[-1].stop}.")
    message = " ".join([f"{found.card.path} may have more under {heading[:100]!r}.", *sentences])
    return [Problem("more_elsewhere", message, "Leave the heading out to read from there.")] * bool(sentences)


def _lines(db: Db, found: Found, heading: str, rest: int) -> list[tuple[int, int | None]]:
    """The position and page of each chunk with a line that has the heading, after a number at most.

    `rest` is how many more characters the line may have.
    """
    wanted = as_typed(heading)
    line = re.compile(rf"(?:\d[\d.]* )?{re.escape(wanted)}(?!\w).{{0,{rest}}}")
    return [
        (position, page)
        for position, page, text in sections.with_words(db, found.version_id, wanted)
        if any(line.fullmatch(fold(each)) for each in text.split("\n"))
    ]


def _starts(places: list[tuple[int, int | None]]) -> str:
    return " or ".join(
        f"start={position}" + f" (page {page})" * bool(page) for position, page in places[:_LINES_NAMED]
    )
