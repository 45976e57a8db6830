"""Tells a server's error or sign-in page from an export, which is also text under an Office file's name."""

import re
from http import HTTPStatus

_MAX_CHARACTERS = 1 << 14  # A longer head may end inside an export's styles, before its table.
_REASONS = "|".join(re.escape(status.phrase) for status in HTTPStatus if status >= HTTPStatus.BAD_REQUEST)
_PHRASES = (
    rf"{_REASONS}|error|server error(?: in .*)?|runtime error|(?:page|file|object) not found|access denied"
    r"|file or directory not found|access is denied|(?:link|session|request) (?:has )?expired|object moved"
    r"|just a moment|attention required|(?:please )?(?:sign|log)[ -]?[io]n(?: to your account| required)?"
)
_CODE = r"(?:(?:http|status|error) ){0,3}[45]\d\d(?:\.\d+)?(?: error)?"
_FAILURE = re.compile(rf"(?:{_CODE}\W{{0,4}})?(?:{_PHRASES})|{_CODE}", re.I)
_TITLES = re.compile(r"<(?:title|h1)\b[^<>]*>([^<]{1,200})", re.I)
_TITLE_PARTS = re.compile(r" [-–—|·] |: |[()]")
_PASSWORD_FIELD = re.compile(r"""<input\b[^<>]*?\btype=["']?password""", re.I)
_XML_ERROR = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:\w+:)?error[\s>]", re.I)  # As cloud storage answers.
_FROM_OFFICE = "urn:schemas-microsoft-com:office"


def is_error_page(head: str, found: str, implied: str) -> bool:
    """`found` is the format of the text that begins with `head`, and `implied` that of its name."""
    if found == "xml":
        return bool(_XML_ERROR.match(head))
    if found == "text":
        return _says_failure(head.lstrip().partition("\n")[0])
    if found != "html" or _FROM_OFFICE in head:
        return False
    if implied in ("xls", "xlsx") and len(head) < _MAX_CHARACTERS and "<table" not in head.lower():
        return True
    return bool(_PASSWORD_FIELD.search(head)) or any(map(_says_failure, _TITLES.findall(head)))


def _says_failure(title: str) -> bool:
    """A whole part of the title must say so, because "Error rates" may head a report."""
    parts = _TITLE_PARTS.split(" ".join(title.split()))
    failures = [part for part in parts if _FAILURE.fullmatch(part.strip(" .!…"))]
    return failures == parts or any(not part.isdecimal() for part in failures)  # Not "Invoice - 404".
