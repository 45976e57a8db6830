"""Parses an internet message (EML) with the standard library."""

import base64
import codecs
import email
import email.header
import email.utils
import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from email.errors import HeaderParseError
from email.message import Message as Part
from functools import partial

from dropdex.readers.document import Document, Source
from dropdex.readers.formats.mail import message
from dropdex.readers.formats.mail.message import AttachedMessage, Attachment, Body, Message
from dropdex.readers.items import Item

_BODIES = {"text/html": "html", "text/plain": "text", "text/enriched": "text", "text/rfc822-headers": "text"}
_NO_TEXT = re.compile(r"application/(?:(?:x-)?(?:pkcs7|pgp)-signature|pgp-keys|applefile)")
_NO_OWN_ENCODING = re.compile(r"text/(?!html|xml|rtf).+")
_ENCRYPTED = re.compile(r"multipart/encrypted|application/(?:x-)?pkcs7-mime")
# Mail programs give these names to text in a larger character set.
_SUPERSETS = {"ascii": "utf-8", "iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030"}
_SUPERSETS |= {"shift_jis": "cp932", "euc_kr": "cp949", "big5": "cp950"}
_PADDED_BREAK = re.compile(r"=[ \t]+(?=\r?\n)")  # RFC 2045 allows this padding, and the parser does not.
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?)+", re.I)


def read(source: Source, document: Document) -> Iterator[Item]:
    return message.items(parse(source.data), source, document)


def parse(data: bytes) -> Message:
    if b"\n" not in data:  # The parser would keep the line ends of an old Mac in the headers.
        data = data.replace(b"\r", b"\n")
    # The default policy is several times slower, and raises on some malformed headers.
    return _message(email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip()))


def _message(root: Part) -> Message:
    charset = next(filter(None, root.get_charsets()), None)
    headers: dict[str, list[str]] = {}
    for name, value in root.raw_items():
        headers.setdefault(name.lower(), []).append(_raw(value, charset))
    found = Message(_decoded(headers.get("subject", [""])[0]))
    for header in ("From", "To", "Cc", "Bcc"):
        values = headers.get(header.lower(), [])
        people = (
            message.person(_decoded(name), _decoded(to)) for name, to in email.utils.getaddresses(values)
        )
        found.people[header] = list(filter(None, people)) or [message.person(_decoded(v), "") for v in values]
    with suppress(KeyError, ValueError, OverflowError):
        found.date = email.utils.parsedate_to_datetime(headers["date"][0])
    _collect(root, found)
    shown = b"".join(body.data for forms in found.bodies for body in forms)
    found.encrypted |= shown.lstrip().startswith(b"-----BEGIN PGP MESSAGE-----")
    if found.encrypted:
        found.bodies.clear()
    return found


def _collect(part: Part, found: Message, related: bool = False) -> None:
    kind = part.get_content_type()
    if _ENCRYPTED.fullmatch(kind):
        found.encrypted = True
    elif kind in ("message/rfc822", "message/global") and part.is_multipart():
        name = _name(part) or "attached message"
        found.attachments.append(AttachedMessage(name, partial(_attached, part)))
    elif kind.startswith("message/") and part.is_multipart():
        # A delivery report, which is a list of headers.
        lines = (f"{name}: {value}" for child in _children(part) for name, value in child.items())
        found.bodies.append([Body("text", "\n".join(lines).encode(errors="replace"), "utf-8")])
    elif kind == "multipart/alternative" and part.is_multipart():
        _alternatives(part, found)
    elif part.is_multipart():
        for child in _children(part):
            _collect(child, found, related or kind == "multipart/related")
    elif not _NO_TEXT.fullmatch(kind):
        _leaf(part, found, related)


def _alternatives(part: Part, found: Message) -> None:
    """The last alternative is the richest. It may be several texts with attachments between them."""
    texts = []
    for child in reversed(_children(part)):
        if child.get_content_maintype() != "text" or child.get_content_type() in _BODIES:
            inner = Message(attachments=found.attachments)
            _collect(child, inner)
            texts += [inner.bodies] if inner.bodies else []
    if texts and len(texts[0]) > 1:
        found.bodies += texts[0]
    elif texts:
        found.bodies.append([body for bodies in texts for body in bodies[0]])


def _leaf(part: Part, found: Message, related: bool) -> None:
    kind, name, disposition = part.get_content_type(), _name(part), part.get_content_disposition()
    if str(part.get("content-transfer-encoding", "")).strip().lower() == "quoted-printable":
        part.set_payload(_PADDED_BREAK.sub("=", part._payload))  # type: ignore[attr-defined]
    data = part.get_payload(decode=True)
    data = data if isinstance(data, bytes) else b""
    if kind.startswith("multipart/"):  # Its boundary is missing.
        kind = "text/plain"
    if kind in _BODIES and not name and disposition != "attachment":
        found.bodies.append([Body(_BODIES[kind], data, _codec(part.get_content_charset(), data))])
        return
    content_id = str(part.get("content-id", "")).strip("<> ")
    embedded = related or bool(content_id and disposition != "attachment")
    name = name or f"attachment{mimetypes.guess_extension(kind) or ''}"
    if (
        _NO_OWN_ENCODING.fullmatch(kind)
        and (codec := _codec(part.get_content_charset(), data))
        and codec != "utf-8"
    ):
        data = data.decode(codec).encode("utf-8-sig", "replace") if not data.isascii() else data
    found.attachments.append(Attachment(name, data, embedded, disposition != "attachment", content_id))


def _attached(part: Part) -> Message:
    inner = _children(part)[0]
    if str(part.get("content-transfer-encoding", "")).strip().lower() == "base64" and not inner.keys():
        return parse(base64.b64decode(f"{inner.get_payload()}=="))  # The parser does not undo this.
    return _message(inner)


def _children(part: Part) -> list[Part]:
    return [child for child in part.get_payload() if isinstance(child, Part)]


def _name(part: Part) -> str:
    decoded = Part()  # `get_filename` would replace each byte that is not ASCII.
    for name, value in part.raw_items():
        if name.lower() in ("content-type", "content-disposition"):
            decoded[name] = _raw(value, None)
    with suppress(ValueError, TypeError):
        return _decoded(decoded.get_filename() or "").strip()
    return ""


def _raw(value: str, charset: str | None) -> str:
    """A header on one line. Bytes that are not ASCII are UTF-8, or else in the body's character set."""
    data = re.sub(r"\r?\n", "", value).encode(errors="surrogateescape")
    return data.decode(_codec("utf-8", data) or _codec(charset, data) or "cp1252", "replace")


def _decoded(value: str) -> str:
    def decode(words: re.Match[str]) -> str:
        try:
            pieces = email.header.decode_header(words[0])
        except (HeaderParseError, ValueError):
            return words[0]
        return "".join(
            data.decode(_codec(charset, data) or "utf-8", "replace") if isinstance(data, bytes) else data
            for data, charset in pieces
        )

    return _ENCODED_WORDS.sub(decode, value)


def _codec(charset: str | None, data: bytes) -> str | None:
    """The codec for a stated character set. None if it is unknown or does not fit the data."""
    with suppress(LookupError, ValueError):
        name = codecs.lookup((charset or "ascii").partition("*")[0].removesuffix("-i")).name
        data.decode(name := _SUPERSETS.get(name, name))
        return name
    return None
