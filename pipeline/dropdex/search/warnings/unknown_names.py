"""Finds the names and codes in a query that no file has, so that an agent does not answer with another's."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from dropdex.model.content.editions import of_path
from dropdex.search.query import named_documents
from dropdex.search.query.lexicon import Lexicon
from dropdex.search.query.parsing import ParsedQuery, flat
from dropdex.search.query.spelling import LONG_WORD
from dropdex.search.ranking.keywords import Match
from dropdex.search.ranking.scoring import Scored
from dropdex.text import english
from dropdex.text.stopwords import REQUEST_WORDS, STOPWORDS
from dropdex.text.terms import normal
from dropdex.text.vocabulary import COMMON_CAPITALS, CURRENCY, FIRM_ENDINGS, month_number

_TOKEN = re.compile(r"([^\W_]+(?:[-_][^\W_]+)*)(['’]\w*)?")
# Letters and then a digit, but no period such as FY22 or Q3. Or five digits that are no round amount.
_CODE = re.compile(r"(?i:(?!(?:fy|cy|[qh])-?\d))(?:[A-Z]+[-_]|[A-Za-z]+)\d.*|[A-Z]+_[A-Z_]+|\d{5,}(?<!00)")
_FIRM = re.compile(rf",? (?=[A-Z]|ltd|inc|llc|plc)(?i:{FIRM_ENDINGS})(?![\w-])")
# Of an ordinary word that the word list lacks, such as "onboarding" or "organisation".
_ENDING = re.compile(r"(?:ing|ment|ity|tion|able|ness|ise|our|sheet|desk|work|flow|map|ware)s?$")
_ADJECTIVE = re.compile(r"(?:ed|ly|al|ive|mum|ous|ful|est)$")
_MAX_CHARACTERS = 1_000
_MIN_PART = 4  # In letters. A shorter name is part of a path by chance.
# Two firms' clauses each have these shares of the best score, and of the query's words that any file has.
_ALIKE_SCORE, _ALIKE_WORDS = 0.8, 0.5
# As a count in the word list. "Umbrella" and "summit" are below it, and "gross" and "net" above.
_RARE = 10_000


def has_rivals(scored: Sequence[Scored], matches: Sequence[Match]) -> bool:
    """Whether several files answer equally well, each in its own way, so that it takes a name to choose one."""
    score = _ALIKE_SCORE * max((each.score for each in scored if not each.weak), default=math.inf)
    words = _ALIKE_WORDS * sum(match.weight for match in matches)
    good = [each.chunk for each in scored if each.score >= score and each.words >= words > 0]
    # It takes only a date to choose among yearly reports.
    return len({of_path(chunk.path).subject for chunk in good}) > 1 and len({c.text_id for c in good}) > 1


def unknown_names(
    text: str, query: ParsedQuery, respelt: Mapping[str, str], lexicon: Lexicon, needs_name: bool
) -> Iterator[tuple[str, bool]]:
    """A sentence for each, and whether nothing was searched for in its place."""

    def has(name: str) -> bool:
        joined = "".join(flat(name).split())  # As in GENERALMILLS_2020.pdf.
        return lexicon.has(name) or (
            len(joined) >= _MIN_PART
            and bool(named_documents.holding(lexicon.db, lexicon.index_id, lexicon.scopes, joined))
        )

    def is_missing(word: str) -> bool:
        return needs_name and query.english and not german and word not in respelt and not has(word)

    text, german = text[:_MAX_CHARACTERS], query.language == "de" or lexicon.commoner("und", "and")
    runs: list[list[re.Match[str]]] = []  # The words of each name, as in "Blue Harbor".
    for token in _names(text, query, german, is_missing):
        if not runs or text[runs[-1][-1].end(1) : token.start()] != " ":
            runs.append([])
        runs[-1].append(token)
    for run in runs:
        name, firm = " ".join(token[1] for token in run), _FIRM.match(text, run[-1].end())
        # "Acme Payment Terms" need not stand together in a file, but the words of a firm's name do.
        if has(name) if firm else all(has(token[1]) for token in run):
            continue
        meant = " ".join(respelt.get(token[1], token[1]) for token in run)
        if meant == name or not has(meant):
            yield f'No searchable file has "{name}{firm[0] if firm else ""}".', True
        elif firm or run[0].start() or not _is_slip(normal(name), normal(meant)):
            yield f'No searchable file has "{name}", so "{meant}" was searched for.', False


def _names(
    text: str, query: ParsedQuery, german: bool, is_missing: Callable[[str], bool]
) -> Iterator[re.Match[str]]:
    tokens = list(_TOKEN.finditer(text))
    words = [token[1] for token in tokens if token[1].isalpha()]
    content = [word for word in words if normal(word) not in STOPWORDS[query.language]]
    # In a heading such as "Terms of Parental Leave", and in German, any noun has a capital.
    capitals_count = not german and any(word.islower() for word in (words if "?" in text else content))
    for token in tokens:
        word = token[1]
        if _CODE.fullmatch(word) or (is_missing(word) and _may_be_name(token, content)):
            yield token
        elif len(word) > 1 and not word.islower() and not _is_common(word, query.language):
            opens = text[: token.start()].rstrip(" \t\"'“‘(*-")[-1:] in ".?!:;\n"
            if (
                (capitals_count and (word.isupper() or not opens))
                or _FIRM.match(text, token.end())
                or (query.english and not german and _is_coined(word, content))
            ):
                yield token


def _may_be_name(token: re.Match[str], content: list[str]) -> bool:
    """With no capital that shows it: "Umbrella late fee" or "initech late fee", but not "Compute the late fee"."""
    word, rest = token[1], token.string[token.end() :]
    if english.frequency(normal(word)) > _RARE or _is_common(word.title(), "en") or _ENDING.search(word):
        return False
    if word.islower():
        return _is_coined(word, content) or bool(_FIRM.match(rest.title()))
    is_verb = word.lower() in REQUEST_WORDS.split() or normal("".join(rest.split()[:1])) in STOPWORDS["en"]
    return not (token.start() or is_verb or _ADJECTIVE.search(word))


def _is_slip(typed: str, meant: str) -> bool:
    """Whether it is a mistyped ordinary word. A short name can be as near to one, as "Globex" is to "globe"."""
    return english.frequency(meant) > 0 and (len(typed) >= LONG_WORD or {*typed} <= {*meant})


def _is_common(word: str, language: str) -> bool:
    """Whether it is no name, even with a capital. Of "US-based", only a part is a name."""
    return bool(
        normal(word) in STOPWORDS[language]
        or not re.fullmatch(r"[^\W\d_]+(?:-[A-Z][^\W\d_]*)*", word)
        or word == word.lower()  # Its script has no capitals.
        or re.fullmatch(f"(?i:{COMMON_CAPITALS}|{FIRM_ENDINGS})|{CURRENCY}", word)
        or month_number(word)
    )


def _is_coined(word: str, content: list[str]) -> bool:
    """Whether the word is not English, among words that are."""
    if all(map(english.frequency, normal(word).split("-"))) or _ENDING.search(normal(word)):
        return False
    others = [english.frequency(normal(other)) > 0 for other in content if other != word]
    return 2 * sum(others) >= len(others)
