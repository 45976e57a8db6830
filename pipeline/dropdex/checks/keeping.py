"""Turns a passage that a search returned into a line of checks.jsonl."""

import errno
import fcntl
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

from dropdex.checks.asking import ask
from dropdex.checks.due import checks_file
from dropdex.checks.running import MAX_CHECKS
from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.reports import Hit
from dropdex.search.evaluation import Question, Source, answers, parse_questions, pieces_found
from dropdex.search.searcher import Searcher
from dropdex.text.secrets import mask


@dataclass(frozen=True)
class Kept:
    line: int
    new: bool
    evidence: str | tuple[str, ...] | None


def keep(
    settings: Settings, searcher: Searcher, question: str, scopes: Scopes, source: str, id: str, selected: str
) -> Kept:
    """The evidence is the text that the person selected, or else the whole passage.

    A smaller part would be a guess that hides losses: the best chunk had the answer for only 34 of 74 questions.
    """
    check = Question(0, mask(question).strip(), "", None, (), scopes=scopes)
    hits = ask(settings, searcher, check).hits
    hit = next((hit for hit in hits if (hit.source, hit.id) == (source, id)), None)
    if hit is None:
        raise UsageError("bad_request", "The search no longer returns this passage.", "Search again.")
    check = replace(check, file=hit.source, evidence=_lines_in(hit, selected) or _lines_in(hit, hit.text))
    path = checks_file(settings)
    try:
        return _append(path, check, hit)
    except OSError as error:
        remedy = f"Make it writable for dropdex, or add this line yourself: {_line(check)}"
        raise UsageError("folder_read_only", f"{path} cannot be written: {error.strerror}.", remedy) from None


def _lines_in(hit: Hit, text: str) -> tuple[str, ...]:
    """The text's lines, if the passage has them all. Each is one piece, so a line may be added between them."""
    lines = tuple(dict.fromkeys(" ".join(line.split()) for line in text.splitlines() if line.strip()))
    return lines if all(pieces_found(Source(hit.source, lines, ()), [hit.text])) else ()


def _line(check: Question) -> str:
    entry = {"question": check.question, "file": check.file, "evidence": check.evidence}
    return json.dumps(entry | ({"scopes": check.scopes} if check.scopes else {}), ensure_ascii=False)


def _append(path: Path, check: Question, hit: Hit) -> Kept:
    """In place, in the file's own encoding and line ending. A file that is mounted alone cannot be replaced."""
    with path.open("a+b", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        checks, _ = parse_questions(path)
        for other in checks:
            same = other.question.casefold().split() == check.question.casefold().split()
            if same and other.scopes == check.scopes and other.evidence and answers(other, [hit]):
                return Kept(other.line, False, other.evidence)
        if len(checks) >= MAX_CHECKS:
            raise UsageError("too_large", f"{path} already has {MAX_CHECKS:,} checks.", "Delete some.")
        file.seek(0)
        data = file.read()
        encoding = json.detect_encoding(data).removesuffix("-sig")
        if encoding in ("utf-16", "utf-32"):  # Under these names, Python would write another BOM.
            encoding += "-le" if data.startswith(b"\xff") else "-be"
        text = data.decode(encoding, "replace").removeprefix("\ufeff")
        newline = "\r\n" if "\r\n" in text else "\n"
        gap = newline if text and not text.endswith(("\n", "\r")) else ""
        added = f"{gap}{_line(check)}{newline}".encode(encoding)
        if file.write(added) < len(added):
            file.truncate(len(data))
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os.fsync(file.fileno())
        return Kept(parse_questions(path)[0][-1].line, True, check.evidence)
