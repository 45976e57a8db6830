"""Decodes the texts of one message, each in its stated character set if that fits."""

import codecs
import re
from contextlib import suppress
from functools import lru_cache

from dropdex.errors import Problem
from dropdex.readers import decoding

# Mail programs give these names to text in a larger character set.
_SUPERSETS = {"iso8859-1": "cp1252", "iso8859-9": "cp1254", "tis-620": "cp874", "gb2312": "gb18030"}
_SUPERSETS |= {"gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949", "big5": "cp950"}
_SUPERSETS |= {"iso2022_jp": "iso2022_jp_ext"}
_ALIASES = {"windows-874": "cp874", "windows-31j": "cp932", "windows-949": "cp949"}
_DECORATION = re.compile(r"^x-|-[ie]$|\*.*")  # As in x-sjis, iso-8859-8-i and utf-8*en.
_STARTS_KANJI = b"\x1b$B"
_JIS_PAIRS = {"iso2022_jp_ext": re.compile(rb"[!-~]{2}"), "euc_jp": re.compile(rb"[\xa1-\xfe]{2}")}
_ERRORS = "dropdex.mail"


class Decoder:
    def __init__(self, setting: str | None) -> None:
        self.setting = setting  # The encoding of texts that state none.
        self.problems: list[Problem] = []
        self._guess: str | None = None  # The first text that needs a guess is the body, which is the longest.

    def text(self, data: bytes, charset: str | None) -> str:
        name = codec(charset)
        if _STARTS_KANJI in data and data.isascii() and not (name or "").startswith("iso2022"):
            name = "iso2022_jp_ext"
        text = data.decode(name, _ERRORS) if name else ""
        if name and "\ufffd" not in text:
            return text
        if not (name and data.isascii()):
            with suppress(UnicodeError):
                return data.decode()
        # The stated character set stands if no more than half of the characters outside ASCII are invalid.
        if name and text.count("\ufffd") * 2 <= len(text) - len(text.encode("ascii", "ignore")):
            self._warn(decoding.invalid(name))
            return text
        if not self._guess:
            self._guess, _, doubtful = decoding.encoding_of(data, self.setting)
            if doubtful:
                self._warn(decoding.uncertain(self._guess))
        text = data.decode(self._guess, _ERRORS)
        if "\ufffd" in text:
            self._warn(decoding.invalid(self._guess))
        return text

    def _warn(self, problem: Problem) -> None:
        self.problems = self.problems or [problem]


@lru_cache(maxsize=64)
def codec(charset: str | None) -> str | None:
    """None if the character set is unknown, or is ASCII, which programs state by default."""
    label = _DECORATION.sub("", (charset or "").strip().lower())
    with suppress(LookupError, ValueError):
        name = codecs.lookup(_ALIASES.get(label, label)).name
        b"a".decode(name, "replace")  # Raises for a codec that is no character set, such as base64.
        return None if name in ("ascii", "punycode") else _SUPERSETS.get(name, name)
    return None


def _vendor_character(error: UnicodeError) -> tuple[str, int]:
    """Windows adds ①, ㈱ and 髙 to the empty rows of JIS. Python knows them only by their Shift-JIS bytes."""
    assert isinstance(error, UnicodeDecodeError)
    pair = _JIS_PAIRS.get(error.encoding)
    if pair and (found := pair.match(error.object, error.start)):
        row, cell = (byte & 0x7F for byte in found[0])
        lead = (row + 1) // 2 + (0x70 if row < 0x5F else 0xB0)
        trail = cell + (0x7E if row % 2 == 0 else 0x1F if cell < 0x60 else 0x20)
        with suppress(UnicodeError):
            return bytes([lead, trail]).decode("cp932"), error.start + 2
        return "\ufffd", error.start + 2
    return "\ufffd", error.end


codecs.register_error(_ERRORS, _vendor_character)
