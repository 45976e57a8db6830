"""Finds the body of a private key, however its lines were wrapped, quoted, escaped or spread over pages."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from dropdex.text.secrets.fields import is_random
from dropdex.text.secrets.spans import Scanner, Span

_ARMOUR = r"(?:PRIVATE\s+KEY(?:\s+BLOCK)?|Static key V1)(?:\s?[-?]|\n)|Private-Lines: \d+"
# How a key begins in base64: OpenSSH, RSA in PKCS #1 and #8, elliptic curves, and PEM that was encoded again.
_BARE = (
    r"b3BlbnNzaC1rZXktdjE|MII\w\w[AQgw]IBA(?:AK[BC]|DANBgkqhkiG9w0BAQEFAAS)"
    r"|MHcCAQEEI|MIG[HT]AgEAMBMG|MC4CAQAwBQYDK2V|LS0tLS1CRUdJTi"
)
CUE = f"{_ARMOUR}|{_BARE}"

_CUES = Scanner(CUE)
_IS_BARE = re.compile(_BARE).match
_END = re.compile(r"END\s[A-Za-z0-9\s]{0,20}$")
# An escaped line break is not a word, and some programs escape a slash.
_WORD = re.compile(r"\\{1,4}[nr]|&#\w{1,4};|</?\w{1,4} ?/?>|(?P<word>=?(?:[A-Za-z0-9+/]|\\{1,4}[/+])++=*+)")
_ORDINARY = re.compile(r"[A-Z]?[a-z]{1,15}|[A-Z]{1,15}|\d{1,15}|[+/]+|[xX]+")
_BETWEEN_PIECES = re.compile(r"(?:[\s>\"',+|#*]|\\+[nr]?|&#\w{1,4};|</?\w{1,4} ?/?>)*+")
_LAST_WORDS = ("END", "BEGIN")
_MIN_LINE = 40  # In characters. Keys have lines of 64 to 76, and no word of prose is this long.
_MIN_PIECE = 12  # In characters, for a last line, or a key that stands in a narrow column.
_MAX_GAP = 400  # The characters of other text between two lines of a key, such as a page's footer and header.
_MAX_TAIL = 8_000  # In characters: how far back from its last line a key without a first line is looked for.
_PEM_LABEL = 64  # The characters of base64 that hold the first line of an encoded PEM file.


def spans(text: str) -> Iterator[Span]:
    done = 0
    for start, end in _CUES.matches(text):
        if start < done:
            continue
        if _IS_BARE(text, start):
            is_key = not text.startswith("LS0t", start) or _encodes_key(text[start : start + _PEM_LABEL])
            pieces = _pieces(_words(text, start), text, start, max_gap=0) if is_key else []
        elif _END.search(text, max(0, start - 30), start):
            pieces = _tail(text, max(done, start - _MAX_TAIL), start)
        else:
            pieces = _pieces(_words(text, end), text, end, _MAX_GAP)
        yield from (Span(*piece, start) for piece in pieces)
        done = max(end, pieces[-1][1]) if pieces else end


def _words(text: str, start: int, end: int | None = None) -> Iterator[re.Match[str]]:
    return (word for word in _WORD.finditer(text, start, end or len(text)) if word["word"])


def _pieces(words: Iterable[re.Match[str]], text: str, at: int, max_gap: int) -> list[tuple[int, int]]:
    """The runs of key material from `at` on. A short word counts only next to the word before it."""
    pieces: list[tuple[int, int]] = []
    for word in words:
        start, end = word.span()
        is_next = bool(_BETWEEN_PIECES.fullmatch(text[at:start].lstrip("-–—")))
        if word[0] in _LAST_WORDS or start - at > (_MAX_GAP if is_next else max_gap):
            break
        if _ORDINARY.fullmatch(word[0]):
            continue
        is_piece = len(word[0]) >= _MIN_PIECE and (is_next or (bool(pieces) and is_random(word[0])))
        if is_next and pieces:
            pieces[-1], at = (pieces[-1][0], end), end
        elif is_piece or len(word[0]) >= _MIN_LINE or (pieces and word[0].endswith("=")):
            pieces.append((start, at := end))
    return pieces


def _tail(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """The lines before the last line of a key whose start is missing, as on a later page."""
    first = None
    for word in reversed(list(_words(text, start, end))):
        if word[0] == "BEGIN" or (first or end) - word.end() > _MIN_LINE * 2:
            break
        if len(word[0]) >= _MIN_LINE:
            first = word.start()
    return [] if first is None else _pieces(_words(text, first, end), text, first, _MAX_GAP)


def _encodes_key(data: str) -> bool:
    with suppress(ValueError):
        return b"PRIVATE KEY" in base64.b64decode(data)
    return False
