"""Turns a search into lines of the journal, without its secrets."""

import os
import re
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from dropdex.model.paths.filters import NO_FILTER
from dropdex.model.search_request import SearchRequest
from dropdex.questions.journal import Asked, Journal, Returned

if TYPE_CHECKING:
    from dropdex.search.traces import Trace

_CHARACTERS = 500  # Of a question. A whole task's description is longer, and tells no more.
_MAX_FILES = 20
_MAX_SCOPES = 1_000  # With those excluded. A line for more would take over a millisecond, and fill a file.
# Every secret has a sign or a long word. Most questions have neither, and so never wait 20 ms to import the masker.
_MAY_HOLD_SECRET = re.compile(r"[:=>]|\S{16}|KEY|Static key|(?i:authorization)")
# In a document this is knowledge, and the masker leaves it. In a question it is someone's own.
_TOLD = re.compile(
    r"(?i)\b((?:pass(?:word|code|phrase)|pwd|pin|token|secret)(?:(?: for(?: \S+){1,3}?)? (?:is|was))? )"
    r'(?:"[^"]{4,60}"|(?=\S{0,40}\d)\S{4,})'
)


def record(journal: Journal, request: SearchRequest, traces: Sequence["Trace"]) -> None:
    if request.record and len(request.scopes or ()) + len(request.filter.exclude) <= _MAX_SCOPES:
        with suppress(Exception):  # The search has its answer, whatever goes wrong here.
            call = os.urandom(5).hex()
            journal.append(*(_line(f"{call}{at}", request, trace) for at, trace in enumerate(traces)))


def masked(text: str) -> str:
    """On one line."""
    if _MAY_HOLD_SECRET.search(text):
        from dropdex.text import secrets

        text = secrets.mask(text, is_config=True)
    return _TOLD.sub(r"\1[secret]", " ".join(text.split()))


def _line(id: str, request: SearchRequest, trace: "Trace") -> Asked:
    # A secret that the cut would split is masked first.
    text = masked(query := trace.query[: 8 * _CHARACTERS])
    files = [
        # The same version may answer better once it and the question are embedded.
        Returned(
            hit.source, "" if hit.provisional or not trace.vector else hit.version, round(score, 3), weak
        )
        for hit, score, weak in trace.files[:_MAX_FILES]
    ]
    line = Asked(time.time(), id, text[:_CHARACTERS], request.scopes, files, by_keywords=not trace.vector)
    line.filter = request.filter.for_view() if request.filter else NO_FILTER
    line.task = request.record if isinstance(request.record, str) else ""
    # A checksum or a vector would tell something of a secret, which also passes for a name that no file has.
    if text.split() == query.split():
        line.names = zlib.crc32(" ".join(trace.unknown).casefold().encode())
        # To a model that does not know a language, all its sentences look alike.
        if trace.vector and trace.vector.trust == 1:
            vector = trace.vector.vector
            line.vector = (vector * (127 / max(abs(vector).max(), 1e-6))).round().astype("i1").tobytes()
            line.embedder, line.baseline = trace.embedder, round(trace.vector.baseline, 3)
    return line
