"""Where a text may be cut, from the end of a sentence down to the middle of a word."""

import re
import unicodedata
import zlib
from collections.abc import Iterator
from enum import IntEnum
from itertools import dropwhile


class Seam(IntEnum):
    """How good a place for a cut lies before a piece of text."""

    HEADING = 0  # After a heading, which belongs with what follows.
    LETTER = 1
    WORD = 2
    CLAUSE = 3
    STOP = 4  # A line break, a semicolon or a full stop that may end no sentence.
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
    Seam.STOP: re.compile(rf"[.!?;؛]{_CLOSERS}(\s+)|；(\s*)|\S([^\S\n]*+\n\s*)"),
    Seam.CLAUSE: re.compile(r"[,:،–—)](\s+)|[，、：](\s*)"),
    Seam.WORD: re.compile(r"(\s+)"),
}
_ABBREVIATION = re.compile(
    r"(?<![\w'’-])(?:[^\W\d_]|\d\d?|Mrs?|Ms|Dr|Prof|St|Mt|Gen|Gov|Sen|Rep|Rev|Hon|Sra?|Mme|Art|Abs|Sec|Vol"
    r"|Nos?|Nr|[Ff]igs?|Eq|Ref|vs|cf|ca|al|pp|approx|bzw|vgl|sog)\Z"
)
_LETTER_RUN = (8, 40)  # The least and the most characters between two cuts inside a word.


def sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence, with the white space before it. A doubtful end is taken for none."""
    return _between(text, (end for end in _SENTENCE_END.finditer(text) if _ends_sentence(text, end)))


def split(text: str, seam: Seam) -> Iterator[tuple[str, str]]:
    """The pieces between the seams of one kind, each with the white space before it."""
    if seam is Seam.SENTENCE:
        return sentences(text)
    if seam is Seam.LETTER:
        return _letter_runs(text)
    return _between(text, _GAPS[seam].finditer(text))


def seam_after(sentence: str) -> Seam:
    """A space in Thai or Lao may end no more than a clause."""
    return Seam.CLAUSE if "\u0e00" <= sentence[-1] <= "\u0eff" else Seam.SENTENCE


def ending(text: str, length: int) -> str:
    """At most so many of the last characters, from the start of a word if one is near."""
    tail = text[-length:]
    if len(text) > length and (space := _GAPS[Seam.WORD].search(tail, 0, length // 2)):
        tail = tail[space.end() :]
    return "".join(dropwhile(_is_mark, tail.lstrip()))


def scatter(text: str) -> int:
    """A hash that is the same in every process, and puts similar texts in no particular order."""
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
    """Cuts that the letters choose, so that they fall back into step soon after an edit."""
    least, most = _LETTER_RUN if len(text) > _LETTER_RUN[1] else (1, len(text) // 2)

    def merit(at: int) -> tuple[bool, int, int]:
        return not _is_mark(text[at]), scatter(text[at : at + 6]), at

    start = 0
    while len(text) - start > most > 0:
        cut = max(range(start + least, start + most + 1), key=merit)
        yield "", text[start:cut]
        start = cut
    yield "", text[start:]
