"""Parses an internet message (EML) with the standard library."""

import base64
import codecs
import email
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import replace
from email.errors import CloseBoundaryNotFoundDefect, InvalidBase64LengthDefect, InvalidBase64PaddingDefect
from email.message import Message as Part
from functools import partial

from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.formats.mail import charsets, flags, message, plain_text, smime
from dropdex.readers.formats.mail.headers import Headers
from dropdex.readers.formats.mail.message import CUT_SHORT, AttachedMessage, Attachment, Body, Message
from dropdex.readers.formats.text import calendar
from dropdex.readers.items import Item

_BODIES = {"text/html": "html", "text/plain": "text", "text/enriched": "text"}
_CALENDARS = ("text/calendar", "application/ics")
_NO_TEXT = re.compile(r"application/(?:(?:x-)?(?:pkcs7|pgp)-signature|pgp-keys|applefile)")
_NO_OWN_ENCODING = re.compile(r"text/(?!html|xml|rtf).+")
# Programs also give a text type to binary files, and a default character set to files with a byte order mark.
_TELLS_ITS_KIND = re.compile(rb"%PDF-|\xef\xbb\xbf|\xff\xfe|\xfe\xff|[^\0]*+\0")
_SEALED = ("application/pkcs7-mime", "application/x-pkcs7-mime")
_PADDED_BREAK = re.compile(r"=[ \t]+(?=\r?\n)")  # RFC 2045 allows this padding, and the parser does not.
_BCC_LINE = re.compile(r"^(?:resent-)?bcc:.*(?:\n[ \t].*)*+\n?", re.I | re.M)
_NOT_BASE64 = re.compile(rb"[^A-Za-z0-9+/]")
_CHECKS_ITS_END = (b"%PDF-", b"PK\x03\x04")  # The readers of these formats refuse a file that is cut short.


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    return message.items(parse(source.data, source.rule.encoding), source, document)


def parse(data: bytes, setting: str | None) -> Message:
    """`setting` is the encoding of texts that state none."""
    return _message(_parsed(data), setting)


def _parsed(data: bytes) -> Part:
    if b"\n" not in data:  # The parser would keep the line ends of an old Mac in the headers.
        data = data.replace(b"\r", b"\n")
    # The default policy is several times slower, and raises on some malformed headers.
    return email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip())


def _message(root: Part, setting: str | None, cut: bool = False) -> Message:
    found, decoder = Message(), charsets.Decoder(setting)
    charset = next(filter(charsets.codec, (part.get_content_charset() for part in root.walk())), None)
    headers = Headers(root, decoder, charset)
    _Collector(found, decoder, charset).add_whole(root, cut)
    found.subject, found.date = headers.first("subject"), headers.date()
    found.people = {header: headers.people(header.lower()) for header in ("From", "To", "Cc")}
    found.bcc += headers.bcc()
    found.flagged = flags.unseen_as(headers.first)
    found.problems = list(dict.fromkeys(found.problems + decoder.problems))
    shown = b"".join(body.data for forms in found.bodies for body in forms)
    found.encrypted |= shown.lstrip().startswith(b"-----BEGIN PGP MESSAGE-----")
    if found.encrypted:
        found.bodies.clear()
    return found


class _Collector:
    """Adds parts to a message. `cut` means that the file ends inside the part, or just after it."""

    def __init__(self, found: Message, decoder: charsets.Decoder, charset: str | None) -> None:
        self._found, self._decoder, self._charset = found, decoder, charset

    def add_whole(self, root: Part, cut: bool = False) -> None:
        if cut := _is_unclosed(root) or (cut and not root.is_multipart()):
            self._found.problems.append(CUT_SHORT)
        self._add(root, cut)

    def _add(self, part: Part, cut: bool, related: bool = False) -> None:
        kind = part.get_content_type()
        if kind == "multipart/encrypted":
            self._found.encrypted = True
        elif kind in ("message/rfc822", "message/global") and part.is_multipart():
            name = self._name(part) or "attached message"
            parse_attached = partial(_attached, part, self._decoder.setting, cut)
            self._found.attachments.append(AttachedMessage(name, parse_attached))
        elif kind.startswith("message/") and part.is_multipart():  # A delivery report: a list of headers.
            lines = (f"{name}: {value}" for child in _children(part) for name, value in child.raw_items())
            self._add_headers("\n".join(lines).encode(errors="surrogateescape"), None)
        elif kind == "multipart/alternative" and part.is_multipart():
            self._add_alternatives(part, cut)
        elif part.is_multipart():
            for child, child_cut in _with_cuts(part, cut):
                self._add(child, child_cut, related or kind == "multipart/related")
        elif not _NO_TEXT.fullmatch(kind):
            self._add_leaf(part, cut, related)

    def _add_alternatives(self, part: Part, cut: bool) -> None:
        """HTML is shown, or else the last alternative. It may be several texts with attachments between them."""
        texts = []
        for child, child_cut in reversed(_with_cuts(part, cut)):
            if child.get_content_maintype() != "text" or child.get_content_type() in (*_BODIES, *_CALENDARS):
                inner = replace(self._found, bodies=[])  # It shares the other lists.
                _Collector(inner, self._decoder, self._charset)._add(child, child_cut)
                texts += [inner.bodies] if inner.bodies else []
        texts.sort(key=lambda bodies: all(forms[0].format != "html" for forms in bodies))
        if texts and len(texts[0]) > 1:
            self._found.bodies += texts[0]
        elif texts:
            self._found.bodies.append([body for bodies in texts for body in bodies[0]])

    def _add_leaf(self, part: Part, cut: bool, related: bool) -> None:
        kind, name, charset = part.get_content_type(), self._name(part), part.get_content_charset()
        inline = part.get_content_disposition() != "attachment"
        data, cut = _payload(part, cut)
        if kind.startswith("multipart/"):  # Its boundary is missing.
            kind = "text/plain"
        if kind in _SEALED or name.lower() == "smime.p7m":
            self._add_sealed(data, name)
        elif kind == "text/rfc822-headers":
            self._add_headers(data, charset)
        elif kind in _CALENDARS and not cut and (inline or self._found.calendars):
            self._add_calendar(self._decoder.text(calendar.rejoined(data), charset))
        elif kind in _BODIES and inline and not name:
            self._add_body(part, _BODIES[kind], self._decoder.text(data, charset))
            if cut:
                self._found.problems.append(CUT_SHORT)
        else:
            content_id = str(part.get("content-id", "")).strip("<> ")
            extension = ".ics" if kind in _CALENDARS else mimetypes.guess_extension(kind) or ""
            name = name or f"attachment{extension}"
            is_text = _NO_OWN_ENCODING.fullmatch(kind) and not _TELLS_ITS_KIND.match(data)
            if is_text and charsets.codec(charset) not in (None, "utf-8"):
                data = self._decoder.text(data, charset).encode("utf-8-sig", "replace")
            embedded, cut = (
                related or bool(content_id and inline),
                cut and not data.startswith(_CHECKS_ITS_END),
            )
            self._found.attachments.append(Attachment(name, data, embedded, inline, content_id, cut))

    def _add_body(self, part: Part, format: str, text: str) -> None:
        if format == "text":
            text = text.replace("\r\n", "\n")
            if str(part.get_param("format")).lower() == "flowed":
                text = plain_text.unflowed(text, str(part.get_param("delsp")).lower() == "yes")
            text = plain_text.unsigned(text)
        self._found.bodies.append([Body(format, text.encode(errors="replace"))])

    def _add_headers(self, data: bytes, charset: str | None) -> None:
        text = self._decoder.text(data, charset).replace("\r\n", "\n")
        blind = email.message_from_string("".join(_BCC_LINE.findall(text)))
        self._found.bcc += Headers(blind, self._decoder).bcc()
        self._found.bodies.append([Body("text", _BCC_LINE.sub("", text).encode(errors="replace"))])

    def _add_calendar(self, text: str) -> None:
        """Some programs send an invitation twice: as an alternative, and as a file."""
        if not self._found.calendars or text.split() != self._found.calendars[-1].split():
            self._found.calendars.append(text)

    def _add_sealed(self, data: bytes, name: str) -> None:
        stem, _, extension = name.rpartition(".")
        is_file = extension.lower() == "p7m" and "." in stem  # As in contract.pdf.p7m.
        content = smime.content(data) if smime.is_signed(data) else None
        if is_file:
            self._found.attachments.append(Attachment(stem, content) if content else Attachment(name, data))
        elif content is not None:
            self.add_whole(_parsed(content))
        elif smime.is_signed(data):
            self._found.problems.append(CUT_SHORT)
        else:
            self._found.encrypted = True

    def _name(self, part: Part) -> str:
        return Headers(part, self._decoder, self._charset).file_name()


def _payload(part: Part, cut: bool) -> tuple[bytes, bool]:
    """The decoded bytes, and whether some may be missing."""
    encoding, raw = _transfer_encoding(part), part._payload or ""  # type: ignore[attr-defined]
    if encoding == "quoted-printable":
        part.set_payload(_PADDED_BREAK.sub("=", raw))
    elif encoding == "base64":
        part.replace_header("content-transfer-encoding", encoding)  # The parser allows no space after it.
        cut = cut and not raw.rstrip().endswith("=")  # Only the end of the data is padded.
    data = part.get_payload(decode=True)
    data = data if isinstance(data, bytes) else b""
    if _has_defect(part, InvalidBase64LengthDefect):  # The parser has given up, and left it encoded.
        letters = _NOT_BASE64.sub(b"", data)
        return base64.b64decode(letters[: len(letters) // 4 * 4]), True
    return data, cut or _has_defect(part, InvalidBase64PaddingDefect)


def _attached(part: Part, setting: str | None, cut: bool) -> Message:
    inner = _children(part)[0]
    if _transfer_encoding(part) == "base64" and not inner.keys():  # The parser does not undo this.
        inner = _parsed(base64.b64decode(f"{inner.get_payload()}=="))
    return _message(inner, setting, cut)


def _transfer_encoding(part: Part) -> str:
    return str(part.get("content-transfer-encoding", "")).strip().lower()


def _children(part: Part) -> list[Part]:
    return [child for child in part.get_payload() if isinstance(child, Part)]


def _with_cuts(part: Part, cut: bool) -> list[tuple[Part, bool]]:
    children, cut = _children(part), cut and _is_unclosed(part)
    return [(child, cut and child is children[-1]) for child in children]


def _is_unclosed(part: Part) -> bool:
    return _has_defect(part, CloseBoundaryNotFoundDefect)


def _has_defect(part: Part, kind: type) -> bool:
    return any(isinstance(defect, kind) for defect in part.defects)
