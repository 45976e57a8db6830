"""Judges hits: whether the answer is in their first 4,000 characters, and whether a crew receives it by default."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from dropdex.errors import Unavailable, UsageError
from dropdex.model.paths.scopes import Scopes, parse_scope, parse_scopes
from dropdex.model.results.reports import UNKNOWN_NAME, Gap, Hit
from dropdex.model.search_request import MAX_QUERIES, fitting, size

BUDGET = 4_000
LIMIT = 40  # Enough hits to fill the budget, unless they average under 100 characters.
MAX_BYTES = 20 << 20  # Of a file of questions, which is read whole.

FORMAT_HELP = (
    'Give one JSON object a line, such as {"question": "How long is leave?", "file": "hr/leave.pdf", '
    '"evidence": "sixteen weeks"}, or with a list for "evidence", "pages": [4] in its place, or neither. '
    'It may add "searches", and "also" for further files, or have "answerable": false in place of a file.'
)


@dataclass(frozen=True)
class Source:
    """What the hits must have from one file."""

    file: str
    evidence: str | tuple[str, ...] | None  # Every piece is needed.
    pages: tuple[int, ...]


@dataclass(frozen=True)
class Question:
    line: int
    question: str
    file: str  # Empty if the search should find nothing.
    evidence: str | tuple[str, ...] | None
    pages: tuple[int, ...]
    also: tuple[Source, ...] = ()
    searches: tuple[str, ...] = ()  # What a model wrote for the question.
    scopes: Scopes = None

    @property
    def sources(self) -> tuple[Source, ...]:
        return (Source(self.file, self.evidence, self.pages), *self.also) if self.file else ()


@dataclass(frozen=True)
class Miss(Question):
    reason: str = ""


@dataclass(frozen=True)
class Evaluation:
    answered_at_4k: float
    questions: int
    answered: int
    misses: list[Miss]
    warnings: list[Gap]
    answered_by_default: float  # In the passages that a crew receives when no option is set.
    default_characters: int  # The mean length of those passages in its prompt, with their citations.
    with_searches: int  # The questions that have recorded searches. The next two figures are for those.
    answered_with_searches: float | None
    searches_characters: int | None
    unanswerable: int  # The questions that should find nothing. No figure above counts them.
    found_nothing: int
    held: int  # The lines that hold as checks: by their searches if they have any, or else by default.


def read_questions(path: Path) -> list[Question]:
    """Read all questions. One bad line is an error, because a score over the rest would mislead."""
    questions, faults = parse_questions(path)
    for number, fault in faults:
        raise _bad_questions(f"Line {number} of {path} {fault}.", FORMAT_HELP)
    if not questions:
        raise _bad_questions(f"{path} has no questions.", FORMAT_HELP)
    return questions


def parse_questions(path: Path) -> tuple[list[Question], list[tuple[int, str]]]:
    """The valid lines, and the number and fault of each other one."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _bad_questions(f"{path} is larger than {MAX_BYTES >> 20} MB.", "Delete some of its lines.")
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data), "surrogateescape")
    except OSError as error:
        raise _bad_questions(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None
    except UnicodeError:
        raise _bad_questions(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    questions, faults = [], []
    # splitlines() would also split at characters such as U+2028, which JSON strings may contain.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        try:
            if line := line.lstrip("\ufeff").strip():  # Joined files have a BOM each.
                questions.append(_question(number, line))
        except ValueError as error:
            faults.append((number, str(error)))
    return questions, faults


def require_embedder(warnings: Sequence[Gap]) -> None:
    """A search by keywords alone proves nothing. With a count, the warning is about a worker's embedder."""
    for gap in warnings:
        if gap.code == "embedder_unavailable" and not gap.count:
            raise Unavailable(gap.code, gap.message, gap.remedy)


def judge(question: Question, hits: Sequence[Hit]) -> str | None:
    """Why the hits' first characters do not answer the question, or None if they do."""
    remaining, first = BUDGET, []
    for hit in hits:
        if remaining > 0:
            first.append(replace(hit, text=fitting(hit.text, remaining)))
        remaining -= size(hit.text)
    if answers(question, first):
        return None
    if question.file and answers(question, hits):
        rank = next(count for count in range(1, len(hits) + 1) if answers(question, hits[:count]))
        return f"in hit {rank}, past the first {BUDGET:,} characters"
    return lack(question, hits)


def answers(question: Question, hits: Sequence[Hit]) -> bool:
    return lack(question, hits) is None


def lack(question: Question, hits: Sequence[Hit], warnings: Sequence[Gap] = ()) -> str | None:
    """Why the hits are not right for the question, or None if they are. A weak hit does not claim to answer."""
    if not question.file:
        if any(warning.code == UNKNOWN_NAME for warning in warnings):
            return None
        return next(
            (f"it should find nothing, but finds {hit.citation}" for hit in hits if not hit.weak), None
        )
    for source in question.sources:
        if reason := _lack(source, [hit for hit in hits if hit.source == source.file]):
            return reason if source.file == question.file else f"of {source.file}, {reason}"
    return None


def _lack(source: Source, hits: Sequence[Hit]) -> str | None:
    if not hits:
        return "no hit is from the file"
    found = pieces_found(source, [hit.text for hit in hits])
    if all(found) and (found or not source.pages or any(hit.page in source.pages for hit in hits)):
        return None
    if any(found):
        return f"only {sum(found)} of its {len(found)} pieces of evidence are in the hits"
    return "the evidence or page is in none of the file's hits"


def pieces_found(source: Source, texts: Sequence[str]) -> list[bool]:
    """For each piece of the evidence, whether one of the texts has it."""
    pieces = [source.evidence] if isinstance(source.evidence, str) else source.evidence or ()
    normal = [*map(_normalize, texts)]
    return [any(piece in text for text in normal) for piece in map(_normalize, pieces)]


def _normalize(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _question(number: int, line: str) -> Question:
    if any("\udc80" <= character <= "\udcff" for character in line):
        raise ValueError("is not UTF-8 text")
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    if not isinstance(entry, dict):
        raise ValueError("is not a JSON object")
    question, searches, also = (
        _text("question", entry.get("question")),
        entry.get("searches", []),
        entry.get("also", []),
    )
    if not isinstance(searches, list) or len(searches) > MAX_QUERIES:
        raise ValueError(f'needs a list of up to {MAX_QUERIES} texts for "searches"')
    if not isinstance(also, list) or not all(isinstance(each, dict) for each in also):
        raise ValueError('needs a list of objects, each with a "file", for "also"')
    recorded = tuple(_text("searches", each) for each in searches)
    try:
        scopes = parse_scopes(entry.get("scopes"))
    except UsageError:
        raise ValueError('needs paths under knowledge/ for "scopes"') from None
    asked = Question(number, question, "", None, (), searches=recorded, scopes=scopes and tuple(scopes))
    if entry.get("answerable") is not False:
        return replace(asked, **vars(_source(entry)), also=tuple(map(_source, also)))
    if also or any(entry.get(key) for key in ("file", "evidence", "pages")):
        raise ValueError('has "answerable": false, and also says where the answer is')
    return asked


def _text(key: str, text: object) -> str:
    if not isinstance(text, str) or not text.strip():
        raise ValueError(f'needs some text for "{key}"')
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise ValueError(f'has half of a surrogate pair in "{key}"')
    return text


def _source(entry: dict[str, Any]) -> Source:
    evidence, pages = entry.get("evidence"), entry.get("pages")
    if (
        evidence is None
        and pages is None
        and (near := get_close_matches("evidence", entry) + get_close_matches("pages", entry))
    ):
        raise ValueError(f'has "{near[0]}", and neither "evidence" nor "pages"')
    if isinstance(evidence, list) and evidence:
        evidence = tuple(_text("evidence", piece) for piece in evidence)
    elif evidence is not None:
        evidence = _text("evidence", evidence)
    numbers = [] if pages is None else pages if isinstance(pages, list) else [pages]
    if (pages == [] and not evidence) or any(type(page) is not int or page < 1 for page in numbers):
        raise ValueError('needs page numbers, counted from 1, for "pages"')
    try:
        file = parse_scope(_text("file", entry.get("file")))
    except UsageError:
        raise ValueError('needs a path under knowledge/ for "file"') from None
    return Source(file, evidence, tuple(numbers))


def _bad_questions(message: str, remedy: str) -> UsageError:
    return UsageError("bad_questions", message, remedy)
