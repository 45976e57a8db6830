"""Asks a model for searches, reads them out of its reply, and runs them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from dropdex.api import prompt
from dropdex.api.arguments import MAX_LIMIT, MAX_QUERY_CHARACTERS
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.model import search_request
from dropdex.model.results.reports import SearchResult
from dropdex.model.search_request import MAX_QUERIES

HOW = (
    "Write one short search for each thing that is asked, usually one to three and at most five. "
    "Use the language of the documents, and the words that the passage with the answer is likely to have. "
    "Keep names, codes and years exactly. Leave out instructions, and the format of the answer."
)

_LEAD = "The documents that will be searched are listed below."
# A model's reasoning, a code fence, and our own request if the model repeats it.
_NOISE = re.compile(rf"\A.*</think(?:ing)?>|^Thought:[^\n]*|```\w*|{re.escape(_LEAD)}.*", re.S | re.M)
_MARKER = re.compile(r"(?:[-*+\u2022\u2013]|\(?\d{1,2}[.):])\s+")
_LABEL = re.compile(
    r"\**(?:(?:sure|here)\b[^:]{0,60}\b|(?:(?:rewritten|optimi[sz]ed|final|search) ){0,2})"
    r"(?:search(?:es)?|quer(?:y|ies)|answer) ?\d?\**:\**",
    re.I,
)
_ABOUT_THE_REPLY = re.compile(
    r"[:\uff1a]\**$|^(?:#+ |(?:sure|okay|certainly)[,.!]|let me know|here (?:are|is) |these (?:searches|queries))",
    re.I,
)
_QUOTED = re.compile(r""""[^"]+"|'[^']+'|[“„][^“”„]+[“”]|`[^`]+`|\*[^*]+\*""")


def request(contents: Sequence[str]) -> str:
    """What is added to CrewAI's request for a query. CrewAI ends it with a full stop."""
    quotes = [(prompt.label(list="folders and titles"), text) for text in contents if text]
    listed = prompt.fenced(quotes, (), _LEAD).pieces if quotes else []
    form = "Reply with the searches alone, one on each line, as the rewritten query"
    return "\n".join([*listed, f"{HOW} {form}"])


def is_query(text: object) -> bool:
    """Whether the text has a letter or digit. Models sometimes write `""` or `...` as a query."""
    return isinstance(text, str) and re.search(r"[^\W_]", text) is not None


class Verbatim(str):
    """One search that no model wrote, such as a task's description."""


def parse(reply: str | Sequence[str]) -> list[str]:
    """The searches of a reply, without its preamble and marks. If none is recognised, the reply is the search."""
    if not isinstance(reply, str):
        return _bounded([query for each in reply if is_query(each) for query in parse(each)])
    if isinstance(reply, Verbatim):
        return _bounded([reply])
    text = _NOISE.sub("", reply[:MAX_QUERY_CHARACTERS]).strip()
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        if text.startswith(("[", "{")):
            return _bounded([*_strings(msgspec.json.decode(text))]) or _bounded([reply])
    lines = [line.strip() for line in _without_remarks(text).splitlines() if is_query(line)]
    if listed := [line[marker.end() :] for line in lines if (marker := _MARKER.match(line))]:
        # A question beside a list is a search too. Other text around a list is about the list.
        lines = listed + [line for line in lines if line.endswith("?") and not _MARKER.match(line)]
    lines = [line[label.end() :].strip() if (label := _LABEL.match(line)) else line for line in lines]
    kept = [query for line in lines if not _ABOUT_THE_REPLY.search(line) for query in _unquoted(line)]
    return _bounded(kept) or _bounded([reply])


def _without_remarks(text: str) -> str:
    """A sentence that stands apart from several lines that are no sentences is a remark on them."""
    blocks = [block.strip() for block in re.split(r"\n[ \t\r]*\n", text)]
    plain = [block for block in blocks if not block.endswith((".", "!"))]
    return "\n".join(plain) if any("\n" in block for block in plain) else text


def _unquoted(line: str) -> list[str]:
    """The line, or the quoted texts if it has nothing else."""
    return [line] if is_query(_QUOTED.sub("", line)) else [match[0][1:-1] for match in _QUOTED.finditer(line)]


def _bounded(queries: Sequence[str]) -> list[str]:
    """As `search` takes them. Those that are too many are joined to the last, so that no word is lost."""
    kept = [*dict.fromkeys(query.strip() for query in queries if is_query(query))]
    kept[MAX_QUERIES - 1 :] = filter(None, [" ".join(kept[MAX_QUERIES - 1 :])])
    return [query[:MAX_QUERY_CHARACTERS] for query in kept]


def search(
    view: KnowledgeBase,
    queries: Sequence[str],
    limit: int | None = None,
    budget: int | None = None,
    **options: Any,
) -> SearchResult:
    """A search for a model. The model chooses the number of queries, so `limit` is for all of them together.

    The options are those of `KnowledgeBase.search`.
    """
    each, budget = search_request.bounds(limit, budget, len(queries))
    result = view.search(queries, limit=min(each, MAX_LIMIT), budget=budget, **options)
    return replace(result, hits=result.hits[:limit])


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
