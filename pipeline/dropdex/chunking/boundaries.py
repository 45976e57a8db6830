"""Finds the positions where text may be split, from sentence ends down to positions inside a word."""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from enum import IntEnum
from itertools import dropwhile


class Boundary(IntEnum):
    """The kind of boundary before a piece of text. A higher value is a better place to split."""

    HEADING = 0  # After a heading, which belongs with what follows.
    LETTER = 1
    WORD = 2
    CLAUSE = 3
    STOP = 4  # A line break, a semicolon, or a full stop that may not end a sentence.
    SENTENCE = 5
    LINE = 6
    PARAGRAPH = 7


_CLOSERS = r"""["'’”“»«›)\]」』）】》]{0,3}+"""
_UNSPACED_ENDS = "。！？｡।॥۔؟։።፧။។།"
_THAI_LAO = r"[\u0e01-\u0e2e\u0e30-\u0e45\u0e47-\u0e4e\u0e81-\u0ecd]"

# The group that matched is the gap between two pieces.
_SENTENCE_END = re.compile(
    rf"[.!?…\u037e](?:\[\d{{1,3}}\]){{0,5}}{_CLOSERS}(\s+)"
    rf"|[{_UNSPACED_ENDS}](?![{_UNSPACED_ENDS}])[’”»)」』）】》]{{0,3}}+(\s*)"
    rf"|{_THAI_LAO}(\s++)(?={_THAI_LAO})"  # These scripts write a space where others write a full stop.
)
_GAPS = {
    Boundary.STOP: re.compile(rf"[.!?;؛]{_CLOSERS}(\s+)|；(\s*)|\S([^\S\n]*+\n\s*)"),
    Boundary.CLAUSE: re.compile(r"[,:،–—)](\s+)|[，、：](\s*)"),
    Boundary.WORD: re.compile(r"(\s+)"),
}
_ABBREVIATION = re.compile(
    r"(?<![\w'’-])(?:[^\W\d_]|\d\d?|Mrs?|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Rev|Hon|Sra?|Mme|Art|Abs|Sec|Vol"
    r"|Nos?|Nr|[Ff]igs?|Eq|Ref|vs|cf|ca|al|pp|approx|bzw|vgl|sog)\Z"
)
_LETTER_RUN = (8, 40)  # The minimum and maximum distance between splits inside a word.


def sentences(text: str) -> Iterator[tuple[str, str]]:
    """Yield each sentence with the white space before it. Does not split where the end is uncertain."""
    return _between(text, (end for end in _SENTENCE_END.finditer(text) if _ends_sentence(text, end)))


def split(text: str, boundary: Boundary) -> Iterator[tuple[str, str]]:
    """Split at one kind of boundary. Yields each piece with the white space before it."""
    if boundary is Boundary.SENTENCE:
        return sentences(text)
    if boundary is Boundary.LETTER:
        return _letter_runs(text)
    return _between(text, _GAPS[boundary].finditer(text))


def boundary_after(sentence: str) -> Boundary:
    """The boundary after a sentence. In Thai and Lao, a space may end only a clause."""
    return Boundary.CLAUSE if "\u0e00" <= sentence[-1] <= "\u0eff" else Boundary.SENTENCE


def last_words(text: str, length: int) -> str:
    """Up to `length` characters from the end of the text, starting at a word if possible."""
    tail = text[-length:]
    if len(text) > length and (space := _GAPS[Boundary.WORD].search(tail, 0, length // 2)):
        tail = tail[space.end() :]
    return "".join(dropwhile(_is_mark, tail.lstrip()))


def stable_hash(text: str) -> int:
    """A hash that is the same in every process, and is well mixed for similar texts."""
    return zlib.crc32(text.encode(errors="surrogatepass")) * 0x9E3779B1 & 0xFFFFFFFF


def _ends_sentence(text: str, end: re.Match[str]) -> bool:
    if end.lastindex != 1:
        return True
    if text[end.end() : end.end() + 1].islower():
        return False
    stop = end.start()
    return not (text[stop] == "." and end.start(1) == stop + 1 and _is_abbreviation(text, stop))


def _is_abbreviation(text: str, stop: int) -> bool:
    return _ABBREVIATION.search(text, max(0, stop - 6), stop) is not None


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _between(text: str, ends: Iterator[re.Match[str]]) -> Iterator[tuple[str, str]]:
    start, gap = 0, ""
    for end in ends:
        left, right = end.span(end.lastindex or 0)
        if left > start:
            yield gap, text[start:left]
        start, gap = right, text[left:right]
    if start < len(text):
        yield gap, text[start:]


def _letter_runs(text: str) -> Iterator[tuple[str, str]]:
    """Split a long word at positions chosen by a hash of its content, so an edit moves only nearby splits."""
    least, most = _LETTER_RUN if len(text) > _LETTER_RUN[1] else (1, len(text) // 2)

    def score(at: int) -> tuple[bool, int, int]:
        return not _is_mark(text[at]), stable_hash(text[at : at + 6]), at

    start = 0
    while len(text) - start > most > 0:
        cut = max(range(start + least, start + most + 1), key=score)
        yield "", text[start:cut]
        start = cut
    yield "", text[start:]
