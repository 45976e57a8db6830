"""Finds every file of a view that has a phrase, and names the files that could not be searched."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, compress, islice
from typing import NamedTuple

from dropdex.errors import Problem
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db
from dropdex.ledger.answers import chunks, document_cards
from dropdex.ledger.answers.chunks import BARRIER, JOINT
from dropdex.ledger.answers.document_cards import Card
from dropdex.ledger.pipeline import heading_vectors, indexes
from dropdex.ledger.pipeline.files import INCOMPLETE
from dropdex.library import listing
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.documents import FindResult, FoundFile, Match
from dropdex.model.results.reports import Gap
from dropdex.search.passages.successors import Successors
from dropdex.search.warnings.filter_gaps import filter_gaps
from dropdex.search.warnings.gaps import PENDING, gaps
from dropdex.text.matching import Phrase, count, fold, screened, spans, unfolded_offset
from dropdex.text.phrases import counted, listed

_MATCHES = 3  # Of each file.
_CONTEXT = 80  # The characters that are quoted on each side of a match.
_NAMED = 20  # The files that a warning's message names. Its `paths` has them all.
_WORD_BEFORE, _WORD_AFTER = re.compile(r"\A\S{0,20}\s"), re.compile(r"\s\S{0,20}\Z")


class _Span(NamedTuple):
    position: int
    start: int  # In the chunk's folded text. The end may lie beyond it.
    end: int


class _Scanned(NamedTuple):
    matches: int = 0
    apart: Sequence[int] = ()  # The chunks with a match whose words are not next to each other on the page.
    name: str = ""  # The title or heading that has the phrase, where the text does not.
    in_words: bool = False  # It has the phrase only inside longer words.


class Finder:
    """One call of `find`. If a file turns out to be withdrawn, the others are not scanned again."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self._phrases = {Phrase(text): Phrase(text, in_words=True) for text in phrases}
        self._scanned: dict[int, _Scanned] = {}

    def page(
        self, db: Db, findings: Findings, scopes: Scopes, filter: Filter, limit: int, cursor: str | None
    ) -> tuple[FindResult, list[str]]:
        """The files with the most matches come first. Also gives the paths that the result depends on."""
        if (index := indexes.live(db)) is None:
            return FindResult([], 0, 0, None, gaps(db, None, scopes)), []
        selection, cards = listing.documents_in(db, index.id, findings, scopes, filter)
        for card in cards.values():
            if card.version_id and card.version_id not in self._scanned:
                self._scanned[card.version_id] = self._scan(db, card.version_id, card)
        scanned = {path: self._scanned[card.version_id] for path, card in cards.items() if card.version_id}
        keys = sorted((-each.matches, path) for path, each in scanned.items() if each.matches)
        shown, following = listing.after(keys, cursor, limit)
        marked = Successors(db, index.id, scopes, filter, findings).marked
        files = [self._found(db, marked(cards[path]), scanned[path]) for _, path in shown]
        # A file that cannot be read has no metadata, so a filter does not rule it out.
        unread = [card for card in selection.unmatched if card.version_id is None]
        unread = [card for card in unread if within(card.path, selection.warning_scopes)]
        warnings = [*_unsearched(db, [*cards.values(), *unread])]
        # A search also warns of files that wait for their vectors, which make no difference here.
        warnings += [
            gap
            for gap in filter_gaps(db, index.id, selection)
            if gap.code in (*listing.HELD, "changing", "no_knowledge") or not gap.paths
        ]
        if longer := sorted(path for path, each in scanned.items() if each.in_words):
            message = f"Only inside longer words, so not counted: {listed(longer, len(longer))}."
            remedy = "To count those too, put * before or after the phrase."
            warnings.append(Gap("longer_words", message, remedy, len(longer), tuple(longer)))
        total = sum(each.matches for each in scanned.values())
        result = FindResult(
            files, total, len(keys), following, findings.added_to(warnings, selection.warning_scopes)
        )
        return result, [*(path for _, path in keys), *longer]

    def _scan(self, db: Db, version_id: int, card: Card) -> _Scanned:
        phrases, text = screened(self._phrases, chunks.own_text(db, version_id, joint=""))
        matches, apart, labelled = count(phrases, text) if phrases else 0, [], []
        if rows := chunks.laid_out(db, version_id):
            in_cells, in_labels = (
                self._counts(texts) for texts in ([r[1] for r in rows], [r[2] for r in rows])
            )
            labelled = list(compress((row[0] for row in rows), in_labels))
            for (position, *_), times in compress(zip(rows, in_cells, strict=False), in_cells):
                (in_lines,) = self._counts([chunks.own_text(db, version_id, position, position + 1).decode()])
                matches += max(0, times - in_lines)
                apart += [position] * (times > in_lines)
        if matches or labelled:  # A column's name may be wrapped too.
            return _Scanned(matches or 1, apart if matches else labelled[:1])
        names = [*filter(None, [card.properties.title, *heading_vectors.names(db, version_id)])]
        if name := next(compress(names, self._counts(names)), "") if names else "":
            return _Scanned(1, name=name)
        return _Scanned(in_words=any(self._phrases[phrase].pattern(text).search(text) for phrase in phrases))

    def _counts(self, texts: Sequence[str]) -> list[int]:
        phrases, folded = screened(self._phrases, JOINT.join(texts).encode())
        return [count(phrases, text) for text in folded.split(JOINT)] if phrases else [0] * len(texts)

    def _found(self, db: Db, card: Card, scanned: _Scanned) -> FoundFile:
        """Places are looked up only for the files of one page."""
        own, phrases = fold(chunks.own_text(db, card.version_id or 0).decode()).split(JOINT), [*self._phrases]
        ends = list(accumulate(map(len, own)))
        first = [_span(ends, *span) for span in islice(spans(phrases, "".join(own)), _MATCHES)]
        first += (_near(position, own[position], phrases) for position in scanned.apart[:_MATCHES])
        matches = [_match(db, card, span) for span in sorted(first)[:_MATCHES]]
        matches = matches or [Match(scanned.name, card.path)]
        return FoundFile(card.path, scanned.matches, matches, card.outdated, card.superseded_by)


def _span(ends: list[int], start: int, end: int) -> _Span:
    position = bisect_right(ends, start)
    before = ends[position - 1] if position else 0
    return _Span(position, start - before, end - before)


def _near(position: int, folded: str, phrases: Sequence[Phrase]) -> _Span:
    """From the first word to the last, for a phrase whose words are not next to each other in the text."""
    start, words = max((folded.find(phrase.text.split()[0]), phrase.text.split()) for phrase in phrases)
    start = max(start, 0)
    return _Span(position, start, max(start, folded.find(words[-1], start)) + 1)


def _match(db: Db, card: Card, span: _Span) -> Match:
    version_id, position = card.version_id or 0, span.position
    (chunk,) = chunks.between(db, version_id, position, position + 1)
    near = chunks.own_text(db, version_id, max(position - 1, 0), position + 2).decode().split(JOINT)
    before, own, after = ([""] * (not position) + near + [""])[:3]
    text = own + after
    start, end = (unfolded_offset(text, at) for at in span[1:])
    rows = (chunk.first_row, chunk.last_row) if chunk.first_row and chunk.last_row else None
    left, right = (before + text[:start]).rpartition(BARRIER)[2], text[end:].partition(BARRIER)[0]
    if chunk.has_rows or chunk.laid_out:  # Other rows are about something else.
        left, right = left.rpartition("\n")[2], right.partition("\n")[0].removesuffix(" |")
    if rows and not chunk.laid_out:
        above, below = own[:start].lstrip("\n").rpartition("\n\n")[2], own[start:].partition("\n\n")[0]
        if above.count("\n") + below.count("\n") == rows[1] - rows[0]:  # Each row is one line.
            rows = (rows[0] + above.count("\n"),) * 2
    if len(left) > _CONTEXT:
        left = "…" + _WORD_BEFORE.sub("", left[-_CONTEXT:])
    if len(right) > _CONTEXT:
        right = _WORD_AFTER.sub("", right[:_CONTEXT]) + "…"
    place = replace(
        card.blank_hit(),
        page=chunk.page,
        sheet=chunk.sheet,
        rows=rows,
        heading=chunk.heading,
        part=chunk.part,
    )
    quote = " ".join((left + text[start:end] + right).split()).removeprefix("| ")
    return Match(
        quote, place.citation, chunk.page, chunk.sheet, rows, chunk.heading or None, chunk.part, position
    )


def _unsearched(db: Db, cards: Sequence[Card]) -> Iterator[Gap]:
    """One warning for each cause, which names all of its files."""
    incomplete, causes = document_cards.with_warnings(db), defaultdict[str, dict[str, Problem]](dict)
    for card in cards:
        if card.version_id is None:
            problem = card.problem or replace(PENDING, message=f"{card.path} has not been read yet.")
            if problem.code != "empty":
                causes[problem.code][card.path] = problem
        elif card.version_id in incomplete:
            for problem in document_cards.warnings(db, card):
                if problem.code in INCOMPLETE:
                    causes[problem.code][card.path] = problem
    absent = {card.path for card in cards if card.version_id is None}
    for code, problems in causes.items():
        paths = sorted(problems)
        first, others = problems[paths[0]], len(paths) - 1
        more = f" Likewise {counted(others, 'more file')}: {listed(paths[1:], others, _NAMED)}." * bool(
            others
        )
        message = f"Not searched{'' if absent >= {*paths} else ' in full'}: {first.message}{more}"
        yield Gap(code, message, first.remedy, len(paths), tuple(paths), len(absent.intersection(paths)))
