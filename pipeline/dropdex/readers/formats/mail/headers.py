"""Decodes the headers of a message or of one of its parts."""

import email.header
import email.utils
import re
from contextlib import suppress
from datetime import datetime
from email.errors import HeaderParseError
from email.message import Message as Part

from dropdex.readers.formats.mail.charsets import Decoder
from dropdex.readers.formats.mail.message import person

_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?)+", re.I)


class Headers:
    """Names are in lower case. `charset` is the body's, and is tried for bytes that are not UTF-8."""

    def __init__(self, part: Part, decoder: Decoder, charset: str | None = None) -> None:
        self._decoder, self._charset = decoder, charset
        self._values: dict[str, list[str]] = {}
        for name, value in part.raw_items():
            self._values.setdefault(name.lower(), []).append(value)

    def first(self, name: str) -> str:
        return self._decoded(self._raw(self._values[name][0])) if name in self._values else ""

    def people(self, name: str) -> list[str]:
        values = [self._raw(value) for value in self._values.get(name, ())]
        pairs = email.utils.getaddresses(values) if values else ()
        people = (person(self._decoded(name), self._decoded(address)) for name, address in pairs)
        as_typed = (person(self._decoded(value), "") for value in values)
        return list(filter(None, people)) or list(filter(None, as_typed))

    def bcc(self) -> list[str]:
        return self.people("bcc") + self.people("resent-bcc")

    def date(self) -> datetime | None:
        with suppress(ValueError, OverflowError):
            return email.utils.parsedate_to_datetime(self.first("date"))
        return None

    def file_name(self) -> str:
        stated = {name: self._values.get(name, ()) for name in ("content-type", "content-disposition")}
        if not any("name" in value.lower() for values in stated.values() for value in values):
            return ""
        decoded = Part()  # `get_filename` would replace each byte that is not ASCII.
        for name, values in stated.items():
            for value in values:
                decoded[name] = self._raw(value)
        with suppress(ValueError, TypeError):
            return self._decoded(decoded.get_filename() or "").strip()
        return ""

    def _raw(self, value: str) -> str:
        """On one line, and with its encoded words as they are."""
        data = value.replace("\r\n", "").replace("\n", "").encode(errors="surrogateescape")
        if b"\x1b" not in data:
            with suppress(UnicodeError):
                return data.decode()
        return self._decoder.text(data, self._charset)

    def _decoded(self, value: str) -> str:
        def decode(words: re.Match[str]) -> str:
            try:
                pieces = email.header.decode_header(words[0])
            except (HeaderParseError, ValueError):
                return words[0]
            return "".join(
                self._decoder.text(data, charset) if isinstance(data, bytes) else data
                for data, charset in pieces
            )

        return _ENCODED_WORDS.sub(decode, value)
