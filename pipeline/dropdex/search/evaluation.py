"""Judges hits: whether the answer is in their first 4,000 characters, and whether a crew receives it by default."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import repeat
from pathlib import Path

from dropdex.errors import UsageError
from dropdex.model.delivery import fitting, size
from dropdex.model.reports import Gap, Hit
from dropdex.model.scopes import parse_scope

BUDGET = 4_000
LIMIT = 40  # Enough hits to fill the budget, unless they average under 100 characters.

_FORMAT_HELP = (
    'Give one JSON object a line, such as {"question": "How long is leave?", "file": "hr/leave.pdf", '
    '"evidence": "sixteen weeks"}, or with a list for "evidence", "pages": [4] in its place, or neither.'
)


@dataclass(frozen=True)
class Question:
    line: int
    question: str
    file: str
    evidence: str | tuple[str, ...] | None  # Every piece is needed.
    pages: tuple[int, ...]


@dataclass(frozen=True)
class Miss(Question):
    reason: str


@dataclass(frozen=True)
class Evaluation:
    answered_at_4k: float
    questions: int
    answered: int
    misses: list[Miss]
    warnings: list[Gap]
    answered_by_default: float  # In the passages that a crew receives when no option is set.
    default_characters: int  # The mean length of those passages in its prompt, with their citations.


def read_questions(path: Path) -> list[Question]:
    """Read all questions. One bad line is an error, because a score over the rest would mislead."""
    try:
        data = path.read_bytes()
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise _bad_questions(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None
    except UnicodeError:
        raise _bad_questions(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    questions = []
    # splitlines() would also split at characters such as U+2028, which JSON strings may contain.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        try:
            if line.strip():
                questions.append(_question(number, line))
        except ValueError as error:
            raise _bad_questions(f"Line {number} of {path} {error}.", _FORMAT_HELP) from None
    if not questions:
        raise _bad_questions(f"{path} has no questions.", _FORMAT_HELP)
    return questions


def judge(question: Question, hits: Sequence[Hit]) -> str | None:
    """Why the hits' first characters do not answer the question, or None if they do."""
    remaining, first = BUDGET, []
    for hit in hits:
        if remaining > 0:
            first.append(replace(hit, text=fitting(hit.text, remaining)))
        remaining -= size(hit.text)
    if answers(question, first):
        return None
    if answers(question, hits):
        rank = next(count for count in range(1, len(hits) + 1) if answers(question, hits[:count]))
        return f"in hit {rank}, past the first {BUDGET:,} characters"
    if isinstance(question.evidence, tuple):
        found = sum(answers(replace(question, evidence=piece), hits) for piece in question.evidence)
        if found:
            return f"only {found} of its {len(question.evidence)} pieces of evidence are in the hits"
    if any(hit.source == question.file for hit in hits):
        return "the evidence or page is in none of the file's hits"
    return "no hit is from the file"


def answers(question: Question, hits: Sequence[Hit]) -> bool:
    own, evidence = [hit for hit in hits if hit.source == question.file], question.evidence
    if not evidence:
        return any(hit.page in question.pages or not question.pages for hit in own)
    texts = [_normalize(hit.text) for hit in own]
    pieces = map(_normalize, [evidence] if isinstance(evidence, str) else evidence)
    return all(any(piece in text for text in texts) for piece in pieces)


def _normalize(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _question(number: int, line: str) -> Question:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    if not isinstance(entry, dict):
        raise ValueError("is not a JSON object")
    evidence, pages = entry.get("evidence"), entry.get("pages")
    if (
        evidence is None
        and pages is None
        and (near := get_close_matches("evidence", entry) + get_close_matches("pages", entry))
    ):
        raise ValueError(f'has "{near[0]}", and neither "evidence" nor "pages"')
    pieces = [] if evidence is None else evidence if isinstance(evidence, list) and evidence else [evidence]
    for key, text in [
        ("question", entry.get("question")),
        ("file", entry.get("file")),
        *zip(repeat("evidence"), pieces),
    ]:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f'needs some text for "{key}"')
        if any("\ud800" <= character <= "\udfff" for character in text):
            raise ValueError(f'has half of a surrogate pair in "{key}"')
    numbers = [] if pages is None else pages if isinstance(pages, list) else [pages]
    if (pages == [] and not evidence) or any(type(page) is not int or page < 1 for page in numbers):
        raise ValueError('needs page numbers, counted from 1, for "pages"')
    try:
        file = parse_scope(entry["file"])
    except UsageError:
        raise ValueError('needs a path under knowledge/ for "file"') from None
    return Question(
        number,
        entry["question"],
        file,
        tuple(pieces) if isinstance(evidence, list) else evidence,
        tuple(numbers),
    )


def _bad_questions(message: str, remedy: str) -> UsageError:
    return UsageError("bad_questions", message, remedy)
