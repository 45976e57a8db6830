"""Turns a file's bytes into blocks. A format's module and library are imported when a file needs them."""

from functools import lru_cache

from dropdex.config.settings import Limits, ReaderSettings
from dropdex.errors import Problem
from dropdex.model.paths.globs import depends_on
from dropdex.model.paths.scopes import is_fact
from dropdex.readers import formats
from dropdex.readers.dispatch import NO_RULE, implied_format, open_document, rule_for
from dropdex.readers.document import Notice, ParsedFile, Source, conclude, too_large
from dropdex.readers.formats import ocr_installed
from dropdex.readers.secrets import key_files

__all__ = [
    "Notice",
    "ParsedFile",
    "conclude",
    "had_other_include",
    "ocr_installed",
    "read",
    "recipe",
    "refusal",
]

_INCLUDE = ":include="


def read(data: bytes, path: str, reading: ReaderSettings, first_page: int = 1) -> ParsedFile:
    """Open a file. This call or iterating its blocks may raise `Unreadable`, whose message omits the file name."""
    if len(data) > reading.limits.file_mb * 1e6:
        raise too_large(f"is larger than {reading.limits.file_mb:g} MB", "file_mb")
    source = Source(data, implied_format(path, reading), rule_for(path, reading), reading, first_page, path)
    if is_fact(path):
        from dropdex.readers import fact

        return fact.read(source, path)
    return open_document(source)


def refusal(path: str, size: int, reading: ReaderSettings) -> Problem | None:
    """The problem that the file's name and size already show, if any."""
    if size <= reading.limits.file_mb * 1e6:
        return None
    implied = implied_format(path, reading)
    if implied not in formats.FORMATS and implied != formats.NO_EXTENSION:
        return formats.unsupported(implied).problem
    return too_large(f"is larger than {reading.limits.file_mb:g} MB", "file_mb").problem


def recipe(path: str, format: str | None, had_problems: bool, reading: ReaderSettings) -> str:
    """A fingerprint of the reader and its settings. When it changes, the file must be read again."""
    known = formats.FORMATS.get(format or "")
    parts = f"{implied_format(path, reading)}:{known.revision if known else formats.REVISION}"
    # Any reader and any rule may apply to a member. Until a file is read, it may turn out to have members.
    if format in formats.CONTAINERS or not (format or had_problems):
        patterns = [*reading.ignore, *reading.read_as_text, *(rule.glob for rule in reading.files)]
        place = path if any(depends_on(pattern, path) for pattern in patterns) else ""
        parts += (
            f":{formats.REVISION}:{_digest((reading.ignore, reading.read_as_text, reading.files, place))}"
        )
    if is_fact(path):
        from dropdex.readers import fact

        parts = fact.recipe(path)
    parts += f":{formats.SHARED_REVISION}{key_files.name_kind(path)}"
    if reading.files and (rule := rule_for(path, reading)) != NO_RULE:
        parts += f":{_digest(rule)}"
    parts += _include_mark(path, format, reading)
    return f"{parts}:{_limits_digest(reading.limits, reading.pdf.passwords)}" if had_problems else parts


def had_other_include(recipe: str, path: str, format: str | None, reading: ReaderSettings) -> bool:
    """Whether a version was read with an `include` that has changed since, and so may hold withdrawn text."""
    return _INCLUDE in recipe and not ((mark := _include_mark(path, format, reading)) and mark in recipe)


def _include_mark(path: str, format: str | None, reading: ReaderSettings) -> str:
    if not any(rule.include for rule in reading.files):
        return ""
    own = tuple(sorted(rule_for(path, reading).include or ()))
    if format not in formats.CONTAINERS:
        return f"{_INCLUDE}{_digest(own)}" if own else ""
    # Any of the rules may apply to a member.
    rules = tuple((rule.glob, rule.include) for rule in reading.files if rule.include is not None)
    place = path if any(depends_on(glob, path) for glob, _ in rules) else ""
    return f"{_INCLUDE}{_digest((own, rules, place))}"


@lru_cache(maxsize=8)
def _limits_digest(limits: Limits, passwords: tuple[str, ...]) -> str:
    # The free disk space limit does not affect how a file is read.
    values = [float(value) for key, value in vars(limits).items() if key != "free_disk_mb"]
    return _digest((*values, *sorted(passwords)))


@lru_cache(maxsize=256)
def _digest(value: object) -> str:
    import hashlib

    return hashlib.sha256(ascii(value).encode()).hexdigest()[:8]
