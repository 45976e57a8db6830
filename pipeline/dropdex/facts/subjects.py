"""Tells whether a fact is about another ticket, version or person than the one that a query names.

An embedding cannot: "ticket 9999" and "ticket 4711" are almost the same to it. A fact is ruled out only if both
texts name a thing of the same kind. A value is not a subject, so "Is the discount 15%?" finds "The discount is 12%".
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import takewhile

from dropdex.text.cells import YEAR
from dropdex.text.stopwords import STOPWORDS
from dropdex.text.terms import normal, plain, words
from dropdex.text.vocabulary import LANGUAGES


def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Any number after these labels is an identifier. The labels on one line mean the same.
_LABEL_LINES = """ticket case issue bug incident request
    order po
    invoice bill
    version release build v
    account customer client
    contract
    claim
    policy
    project
    shipment parcel
    unit
    room
    plan
    flight"""
_LABELS = {label: line.split()[0] for line in _LABEL_LINES.splitlines() for label in line.split()}
_NUMBER_WORDS = _set("# no nr number id ref")
_AUXILIARIES = _set("is are was were has have had does do did can could will would should must")
_FUNCTION_WORDS = STOPWORDS["en"] | _AUXILIARIES | _set("he she his her not no all each every about per")
_TITLES = _set("mr mrs ms miss dr prof")
_CALENDAR = _set(
    f"{LANGUAGES['en'].months} monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday"
)
# Words that start a fact and are not names. Their endings rule out most others.
_COMMON_STARTS = _set(
    """customer client user company team account owner manager contact buyer supplier staff everyone nobody
    candidate employee guest member patient student tenant finance legal support never often also still now only just"""
)
_NOT_NAMES = _FUNCTION_WORDS | _CALENDAR | _COMMON_STARTS
_COMMON_ENDING = re.compile(r"(?:[^aiu]s|ays|ly|ed|ing|ment|[st]ion|ery)$")

_TOKEN = re.compile(r"[$€£]?\w+(?:(?:[-./@+]|(?<=\d)[:,](?=\d))\w+)*%?|'s\b|[^\w\s']|\n")
_PIECE = re.compile(r"[^\W\d_]+|\d+")
_PADDING = re.compile(r"^v(?=\d)|(?<!\d)0+(?=\d)")
_MAX_PIECES = 16
_RANGE = re.compile(r"\b(\d{1,18}) ?(?:-|–|to|through) ?(\d{1,18})\b")
_YEAR = re.compile(YEAR)
_VERSION = re.compile(r"v\d+(?:\.\d+)*|\d+(?:\.\d+){2,}")
_QUANTITY = re.compile(
    r"[$€£].*|.*[%:,].*|[\d.]+-?[a-z]+(?:-[a-z]+)*"  # $5, 12%, 10:30, 1,000, 3rd, 30-day
    r"|\d{4}-\d\d?(?:-\d\d?)?|\d\d?/\d\d?(?:/\d+)?|\d\d?[-.]\d\d?[-.]\d{4}"  # Dates.
)
_UNIT = re.compile(
    r"%|€|percent|usd|eur|gbp|[kmg]b|k[gm]|(?:dollar|euro|pound|unit|item|hour|day|week|month|year)s?"
)
# What stands before a value ("runs version 4.1"), a lower limit ("since 4.2") or a source ("see ticket 4711").
_BEFORE_VALUE = re.compile(
    r"(?:\(|\b(?:is|are|was|were|has|have|uses?|using|runs?|running|prefers?|needs?|wants?|chose|works?|sits?|listens?|lives?"
    r"|stays?|upgraded|moved|switched|due|since|from|until|before|after|see|per|said|noted|stated|reported|according))"
    r"(?: (?:on|in|at|to|with))?(?: (?:the|an?))?$"
)
_OPEN_ENDED = re.compile(r"(?:and|or) (?:later|newer|above|up|earlier|older|below)\b|\+|onwards?\b")
_ASKS_FOR_OTHERS = re.compile(
    r"\b(?:other|earlier|previous|past|prior|similar|related|all) (\w+)|\b(?:anyone|who|what) else\b"
)
_QUESTION = re.compile(r"[^.?!\n]*\?\s*")


@dataclass(frozen=True)
class _Identifier:
    value: str
    kinds: frozenset[str]  # Its label and its letters: "invoice" and "inv-" for "invoice INV-2041".
    is_subject: bool
    is_occasion: bool  # As in "got a voucher in ticket 4711".


class _Values:
    """Identifiers in all their spellings: INV-2041 is also inv2041 and 2041, and 4.2 includes v4.2.1."""

    def __init__(self, tokens: Iterable[str]) -> None:
        self.whole, self.shortened, self.numbers = set[tuple[str, ...]](), set[tuple[str, ...]](), list[int]()
        for token in tokens:
            pieces = (
                (token,) if "@" in token else tuple(_PIECE.findall(_PADDING.sub("", token)))[:_MAX_PIECES]
            )
            sizes = range(1, len(pieces) + 1)
            self.whole.add(pieces)
            self.shortened.update(pieces[:size] if "." in token else pieces[-size:] for size in sizes)
            if token.isdecimal() and len(token) < 19:
                self.numbers.append(int(token))

    def are_in(self, text: "_Text") -> bool:
        other = text.values
        if self.whole & other.shortened or other.whole & self.shortened:
            return True
        ranges = _RANGE.findall(" ".join(text.tokens))
        return any(int(low) <= number <= int(high) for low, high in ranges for number in self.numbers)


@dataclass(frozen=True)
class _Name:
    parts: frozenset[str]
    has_title: bool
    # The words around it: "'s desk" for "Daniel's desk", "limit for" for "limit for Acme".
    roles: frozenset[str]

    def may_be(self, other: "_Name") -> bool:
        """Ms Rao may be Asha, and Daniel may be Daniel Roth."""
        if self.has_title != other.has_title and len(self.parts) == len(other.parts) == 1:
            return True
        return self.parts <= other.parts or other.parts <= self.parts


class _Text:
    def __init__(self, text: str) -> None:
        self.written = _TOKEN.findall(
            re.sub(r"\b(no|nr|mrs?|ms|dr|prof)\.", r"\1 ", text.replace("’", "'"), flags=re.I)
        )
        self.tokens = [plain(normal(token)) for token in self.written]

    @cached_property
    def values(self) -> _Values:
        return _Values(self.tokens)

    def at(self, position: int) -> str:
        return self.tokens[position] if 0 <= position < len(self.tokens) else ""

    def span(self, start: int, stop: int) -> str:
        return " ".join(self.tokens[max(0, start) : max(0, stop)])

    def starts_sentence(self, position: int) -> bool:
        return self.at(position - 1) in ("", ".", "?", "!", ":", "\n", "-", "*", '"')

    def is_content(self, position: int) -> bool:
        return self.at(position).isalpha() and self.at(position) not in _FUNCTION_WORDS

    def stem(self, position: int) -> str:
        return "".join(word[0] for word in words(self.at(position)))


def is_about_another(query: str, fact: str, english: bool) -> bool:
    """Names are compared only in English, because German, for one, capitalises every noun."""
    # An instruction can use what happened on another occasion, or what another person does. A question cannot.
    asks = not query.rstrip().endswith((".", "!")) or "?" in query or " whether " in query
    return _has_other_identifier(query, fact, asks) or (asks and english and _has_other_name(query, fact))


def _has_other_identifier(query: str, fact: str, asks: bool) -> bool:
    """The fact's first identifier of a kind that the query names decides."""
    if not _identifiers(query):
        return False
    for subject in _identifiers(fact):
        if not subject.is_subject or (not asks and (subject.is_occasion or "@" in subject.value)):
            continue
        if asked := _asked_like(query, subject.kinds, _form(subject.value)):
            return not asked.are_in(_text(fact))
    return False


@lru_cache(maxsize=256)
def _asked_like(query: str, kinds: frozenset[str], form: str) -> _Values | None:
    """The query's identifiers of these kinds, unless it asks for others too, as in "earlier tickets".

    An identifier with no label, as in "Was 9999 refunded?", is compared by its form.
    """
    others = {_label(noun) for noun in _ASKS_FOR_OTHERS.findall(query.lower())}
    alike = [
        each.value
        for each in _identifiers(query)
        if "" not in others and each.kinds.isdisjoint(others)
        if (each.kinds & kinds if each.kinds and kinds else _form(each.value) == form)
    ]
    return _Values(alike) if alike else None


def _form(value: str) -> str:
    return re.sub(r"\d", "0", value)


@lru_cache(maxsize=5_000)  # Cached, because each recall in a scope reads the same facts.
def _text(text: str) -> _Text:
    return _Text(text)


@lru_cache(maxsize=5_000)
def _identifiers(written: str) -> list[_Identifier]:
    text, found, last = _text(written), list[_Identifier](), -1
    for position, token in enumerate(text.tokens):
        is_letter = len(token) == 1 and text.written[position].isupper() and token != "i"
        if not (is_letter or re.search(r"[\d@]", token)):
            continue
        start = position
        while text.at(start - 1) in _NUMBER_WORDS or (
            text.at(start - 1) == ":" and text.at(start - 2) in _LABELS
        ):
            start -= 1
        has_label = text.is_content(start - 1) and text.at(start - 1) not in _CALENDAR
        label = _label(text.at(start - 1)) if has_label else ""
        if found and start - last <= 3 and text.span(last + 1, start) in (",", "and", "or", ", and"):
            found.append(replace(found[-1], value=token))  # "Tickets 11, 12 and 13"
        elif not _is_identifier(text, position, label, marked=start < position):
            continue
        else:
            before = (text.span(stop - 4, stop) for stop in {start, start - has_label})
            is_value = any(map(_BEFORE_VALUE.search, before)) or _OPEN_ENDED.match(
                text.span(position + 1, position + 3)
            )
            is_occasion = text.at(start - has_label - 1) in ("in", "on", "under", "with", "during")
            found.append(_Identifier(token, _kinds(token, label), not is_value, is_occasion))
        last = position
    return found


def _is_identifier(text: _Text, position: int, label: str, marked: bool) -> bool:
    token, is_known = text.at(position), label in _LABELS
    if _UNIT.fullmatch(text.at(position + 1)) or (_QUANTITY.fullmatch(token) and not is_known):
        return False
    if is_known or (marked and not token.isalpha()):
        # "Order 25 chairs" counts them.
        counts = token.isdecimal() and len(token) < 3 and text.at(position + 1).endswith("s")
        return not re.search("[$€£%:,]", token) and not (counts and text.is_content(position + 1))
    if token.isdecimal():  # A short or round number is more often an amount.
        return len(token) > 3 and not token.endswith("0") and not _YEAR.fullmatch(token)
    if re.fullmatch(r"\d+\.\d+", token):  # "Python 3.12" is a version, and "costs 3.12" is not.
        return not label or text.written[position - 1][0].isupper()
    return len(token) > 2  # A shorter code is a size or a period, such as A4 or Q3.


def _label(word: str) -> str:
    singular = word.removesuffix("s")
    return _LABELS.get(singular, singular)


def _kinds(token: str, label: str) -> frozenset[str]:
    if "@" in token:
        return frozenset({"@"})
    if _VERSION.fullmatch(token):
        return frozenset({"version"})
    letters = re.match(r"[a-z]+(?=[-_./]?\d)", token)
    return frozenset(filter(None, [label, letters and f"{letters[0]}-"]))


def _has_other_name(query: str, fact: str) -> bool:
    """Whether another name stands in the fact where the query has its name."""
    asked = _asked_names(query)
    for subject in _names(fact, in_fact=True) if asked else ():
        if alike := [each for each in asked if not each.roles.isdisjoint(subject.roles)]:
            is_named = any(each.parts <= {*_text(fact).tokens} for each in alike)
            return not (
                is_named or subject.parts <= {*_text(query).tokens} or any(map(subject.may_be, asked))
            )
    return False


@lru_cache(maxsize=16)
def _asked_names(query: str) -> list[_Name]:
    return [] if "" in _ASKS_FOR_OTHERS.findall(query.lower()) else _names(query, in_fact=False)


@lru_cache(maxsize=5_000)
def _names(written: str, in_fact: bool) -> list[_Name]:
    text, found = _text(written), []
    for start, stop in _capitalised(text):
        has_title = text.at(start) in _TITLES
        roles = {*_roles(text, start, stop, in_fact)}
        # In one short question, "Daniel's phone" is not answered by "Maria's mobile" either.
        if text.at(stop) == "'s" and (start == 0 if in_fact else _QUESTION.fullmatch(written)):
            roles.add("'s")
        if parts := frozenset(text.tokens[start + has_title : stop]):
            found.append(_Name(parts, has_title, frozenset(roles)))
    return found


def _capitalised(text: _Text) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of words that may be a name."""
    start = None
    for position, written in enumerate([*text.written, ""]):
        token = text.at(position)
        is_name = written[:1].isupper() and token.replace("-", "").isalpha() and len(token) > 1
        is_name = is_name and token not in _NOT_NAMES
        if is_name and start is None:
            start = position
        elif not is_name and start is not None:
            yield start, position
            start = None


def _roles(text: _Text, start: int, stop: int, in_fact: bool) -> Iterator[str]:
    if text.at(stop) == "'s":
        yield from (f"owns {text.stem(owned)}" for owned in takewhile(text.is_content, (stop + 1, stop + 2)))
        return
    if text.at(start - 1) == "the" and text.is_content(stop):
        if not in_fact or text.starts_sentence(start - 1):
            yield f"owns {text.stem(stop)}"
        return
    if text.at(start - 1) in ("for", "of") and text.is_content(start - 2) and not text.is_content(stop):
        yield f"owns {text.stem(start - 2)}"
    verb = stop
    while text.at(verb) in _AUXILIARIES or text.at(verb) in ("a", "an", "not"):
        verb += 1
    if not text.is_content(verb):
        return
    if text.starts_sentence(start):
        # Any word has a capital here. In "Paper invoices are lost", no verb follows it.
        is_verb = verb > stop or (
            text.at(verb).endswith(("s", "ed")) and text.at(verb + 1) not in _AUXILIARIES
        )
        is_singular = text.at(start).endswith("s") and text.at(stop) in ("is", "was", "has")  # "Charles is"
        if is_verb and (stop - start > 1 or is_singular or not _COMMON_ENDING.search(text.at(start))):
            yield f"does {text.stem(verb)}"
    elif not in_fact and text.at(start - 1) in _AUXILIARIES:
        yield f"does {text.stem(verb)}"
