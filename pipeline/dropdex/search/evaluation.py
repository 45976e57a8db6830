"""answered@4k: the share of questions whose answer reaches the first 4,000 characters of the hits."""

import codecs
import json
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dropdex.errors import UsageError
from dropdex.reports import Gap, Hit
from dropdex.scopes import parse_scope

BUDGET = 4_000
LIMIT = 40  # Hits enough to fill the budget, unless they average under 100 characters.

_SHAPE = (
    'Give one JSON object a line, such as {"question": "How long is leave?", "file": "hr/leave.pdf", '
    '"evidence": "sixteen weeks"}, or with "pages": [4] in place of "evidence".'
)


@dataclass(frozen=True)
class Question:
    line: int
    question: str
    file: str
    evidence: str | None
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


def read_questions(path: Path) -> list[Question]:
    """Every question of the file, or an error: a figure over some of them would mislead."""
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise _refused(f"{path} cannot be read: {error.strerror}.", "Name a file of questions.") from None
    except UnicodeError:
        raise _refused(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    questions = []
    # Not splitlines(), which also cuts at characters that a JSON string may hold as they are.
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        try:
            if line.strip():
                questions.append(_question(number, line))
        except ValueError as error:
            raise _refused(f"Line {number} of {path} {error}.", _SHAPE) from None
    if not questions:
        raise _refused(f"{path} has no questions.", _SHAPE)
    return questions


def judge(question: Question, hits: Sequence[Hit]) -> str | None:
    """Why the hits do not answer the question, or None if they do."""
    room = BUDGET
    for rank, hit in enumerate(hits, 1):
        if _answers(question, hit, hit.text):
            if room > 0 and _answers(question, hit, hit.text[:room]):
                return None
            return f"in hit {rank}, past the first {BUDGET:,} characters"
        room -= len(hit.text)
    if any(hit.source == question.file for hit in hits):
        return f"in none of the file's hits among the first {len(hits)}"
    return "no hit is from the file"


def _answers(question: Question, hit: Hit, text: str) -> bool:
    if hit.source != question.file:
        return False
    return _bare(question.evidence) in _bare(text) if question.evidence else hit.page in question.pages


def _bare(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def _question(number: int, line: str) -> Question:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    if not isinstance(entry, dict):
        raise ValueError("is not a JSON object")
    evidence, pages = entry.get("evidence"), entry.get("pages")
    if evidence is None and pages is None:
        raise ValueError('has neither "evidence" nor "pages"')
    for key in ("question", "file") if evidence is None else ("question", "file", "evidence"):
        if not isinstance(entry.get(key), str) or not entry[key].strip():
            raise ValueError(f'needs some text for "{key}"')
        if any("\ud800" <= character <= "\udfff" for character in entry[key]):
            raise ValueError(f'has half of a surrogate pair in "{key}"')
    pages = [] if pages is None else pages if isinstance(pages, list) else [pages]
    if not (pages or evidence) or any(type(page) is not int or page < 1 for page in pages):
        raise ValueError('needs page numbers, counted from 1, for "pages"')
    try:
        file = parse_scope(entry["file"])
    except UsageError:
        raise ValueError('needs a path under knowledge/ for "file"') from None
    return Question(number, entry["question"], file, evidence, tuple(pages))


def _refused(message: str, remedy: str) -> UsageError:
    return UsageError("bad_questions", message, remedy)
