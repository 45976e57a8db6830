"""The number and the title with which a clause or a heading begins."""

import re
from typing import NamedTuple

from dropdex.text.vocabulary import words

_WORDS = ("parts", "articles", "sections")
_WORD = "|".join(f"(?P<{field}>{words(field)})" for field in _WORDS)
_SPELLED = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
_COUNT = r"\d{1,3}(?:\.\d\d?)*+[A-Za-z]?|[IVXL]+|[A-Z]"
_NAMED = rf"(?i:{_WORD}) ?(?P<named>{_COUNT}|(?i:{_SPELLED}))\b[.:)]?"
_PLAIN = r"\(?(?P<plain>\d\d?(?:\.\d\d?)*+|(?:[IVX]+|[A-Za-z])(?=[.)]))[.)]?(?![^\s*_])"
_NUMBER = re.compile(rf"[\s*_]*+(?:{_NAMED}|{_PLAIN})[\s*_:–—-]*+")
_ROMAN = {"I": 1, "V": 5, "X": 10, "L": 50}
_TITLE = re.compile(r"([^\W\d_][^.:!?*_]{1,80}?\w\w\)?)[*_]*+(?:[.:]?[*_]*$|(?:[.:]| [–—-])[*_]* +(?![a-z]))")
_VERB = re.compile(r"\b(?:shall|will|must|may|can|is|are|has|have|means|agrees?|we|you)\b", re.I)
_MAX_TITLE_WORDS = 10
_MAX_STEP = 2  # From a clause's number to the next, so that one clause may be missing.
MAIN = 3  # The rank of "5. Payment". "Part", "Article" and "Section" rank above it, and "5.1" below.


class Clause(NamedTuple):
    series: str  # Only numbers of one series follow each other.
    number: tuple[int, ...]
    rank: int | None  # None for "(a)" and "A.".
    label: str  # The number as it is typed.
    title: str  # With its number. It is empty if the text begins with a sentence.
    runs_in: bool  # Text follows the title.

    @property
    def next(self) -> tuple[str, tuple[int, ...]]:
        return self.series, (*self.number[:-1], self.number[-1] + 1)

    def follows(self, other: "Clause", max_step: int = _MAX_STEP) -> bool:
        """As 6 and 6.1 follow 5 and 5.2. A number without a full stop may be a count or a day."""
        if self.series != other.series or (self.label.isdecimal() and other.label.endswith((".", ")"))):
            return False
        step = next((a - b for a, b in zip(self.number, other.number, strict=False) if a != b), 0)
        return 0 < step <= max_step

    def is_inside(self, other: "Clause") -> bool:
        return self.series == other.series and self.number[:-1][: len(other.number)] == other.number


def clause_of(text: str) -> Clause | None:
    if not (found := _NUMBER.match(text)):
        return None
    typed, rest = found["named"] or found["plain"], text[found.end() : found.end() + 100]
    word = next((field for field in _WORDS if found[field]), "")
    series, rank = (found[word].lower(), _WORDS.index(word)) if word else ("", MAIN)
    label, title = found[0].strip(" *_:–—-").replace("*", ""), _TITLE.match(rest)
    if typed[0].isdecimal():
        number = tuple(map(int, re.findall(r"\d+", typed.removesuffix(".0"))))
        if number[1:] and word != "parts":
            series, rank = "", MAIN + min(len(number) - 1, 2)
        elif label[0] == "(":
            series = "("
    elif typed.lower() in (spelled := _SPELLED.split("|")):
        number = (spelled.index(typed.lower()) + 1,)
    elif not typed.strip("IVXL"):
        values = [_ROMAN[letter] for letter in typed]
        number = (sum(-a if a < b else a for a, b in zip(values, [*values[1:], 0], strict=True)),)
        series = series or "I"
    else:
        number, series = (ord(typed.lower()) - ord("a") + 1,), series + "aA"[typed.isupper()]
    if rest[:1].islower() and series != "a":
        return None
    is_title = title and title[1].count(" ") < _MAX_TITLE_WORDS
    if title and is_title and (title[1].istitle() or not _VERB.search(title[1]) or title[0] == title[1]):
        cited = text[: found.end() + title.end(1)].replace("*", "").replace("__", "").strip(" _")
    else:
        cited = label if word and not rest else ""
    runs_in = bool(rest) and not (title and title.end() == len(rest))
    return Clause(series, number, None if series in ("a", "A", "(") else rank, label, cited, runs_in)
