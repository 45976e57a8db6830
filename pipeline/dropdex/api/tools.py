"""The document tools of a model. CrewAI and MCP both take their names, descriptions and arguments from here.

CrewAI sends tools as strict. Anthropic then allows 16 nullable arguments in a request, and the model must give
every argument without seeing its default. So each default is a plain value, and the description names it.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dropdex.api import document_prompt, prompt, searches
from dropdex.api.answers import Answer, answer, fitting, lean
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.outline_text import outline_text
from dropdex.errors import Problem
from dropdex.model.content.headings import under
from dropdex.model.paths.filters import from_pairs
from dropdex.model.paths.scopes import parse_scope, within
from dropdex.model.results.documents import DEFAULT_READ_BUDGET, Bookmark, Document, Outline, Reading
from dropdex.model.results.reports import Gap, Hit, explain_empty
from dropdex.model.results.tables import Table
from dropdex.text.phrases import listed

NAMES = ("list_documents", "read_document", "query_table", "find_text")

_LISTED, _LISTED_FOR_QUERY = 40, 15
_FOUND_FILES = 25  # And as many quotes, which are about 7,000 characters.
_TABLE_LIST_CHARACTERS = 12_000
_MAX_BUDGET = 40_000
# Citations may add a tenth to a read's budget, and this many characters. They doubled it for very short sections.
_CITATION_CHARACTERS = 1_000
_NOT_READ = ("id", "version", "position", "title", "date", "score")  # They would double a short passage.
_ROWS, _ROW_CHARACTERS, _CELL_CHARACTERS = 200, 8_000, 1_000


def _as_pairs(where: object) -> object:
    """Strict function calling allows no open mapping in a schema, but a model may still send one."""
    if isinstance(where, Mapping):
        lists = {key: value if isinstance(value, list) else [value] for key, value in where.items()}
        return [f"{key}={value}" for key, values in lists.items() for value in values]
    return [where] if where and isinstance(where, str) else where or []


Query = Annotated[str, Field(description="A question, or the exact words, names or numbers to find.")]
Queries = Annotated[list[str] | str, Field(description=searches.HOW)]
Scope = Annotated[str, Field(description='Keep to this folder or file, such as hr/policies. "" for all.')]
Cursor = Annotated[str, Field(description='From the previous call, to go on. "" to begin.')]
Source = Annotated[str, Field(description="The file's path, such as hr/policy.pdf.")]
Since = Annotated[str, Field(description='Only documents dated this day or later: YYYY-MM-DD. "" for all.')]
Where = Annotated[
    Sequence[str],
    Field(
        description='Only documents with this metadata, such as ["tags=travel", "format=eml", "format=msg"]. '
        "A format is a file extension. A repeated key means either value. [] for all."
    ),
    BeforeValidator(_as_pairs),
]


def unknown_arguments(given: Iterable[str], known: Collection[str]) -> Problem | None:
    """If they were ignored, `search(path="hr")` would search everything."""
    if not (unknown := [repr(name[:40]) for name in given if name not in known]):
        return None
    message = f"The tool has no argument {listed(unknown, len(unknown))}."
    return Problem("usage", message, f"Call it again. Its arguments are: {', '.join(known)}.")


@dataclass(frozen=True)
class DocumentTools:
    view: KnowledgeBase
    tools: Collection[str]  # The names of the model's tools. An answer points to no other.

    def search(
        self,
        query: Queries,
        limit: Annotated[
            int, Field(ge=0, le=50, description="The most passages. 0 for about 4,000 characters.")
        ] = 0,
        scope: Scope = "",
        where: Where = (),
        since: Since = "",
    ) -> Answer:
        """Find passages in the documents, each with its source. Give up to five searches in one call."""
        scopes, queries = scope or None, searches.parse(query) or [""]
        result = searches.search(
            self.view, queries, limit or None, scopes=scopes, where=from_pairs(where), since=since or None
        )
        if not result.hits and (searched := self.view.reading(scopes)).readiness().empty:
            result = replace(result, warnings=explain_empty(result.warnings, searched.scopes))
        return answer(prompt.passages(result, self.tools), result, hits=[*map(_cited, result.hits)])

    def list_documents(
        self,
        scope: Scope = "",
        query: Annotated[
            str, Field(description='A subject, to list the documents about it. "" for all.')
        ] = "",
        where: Where = (),
        since: Since = "",
        cursor: Cursor = "",
    ) -> Answer:
        """List the documents in a folder or about a subject, with their titles, dates, sizes and metadata."""
        searched = bool(query.strip())
        found = self.view.documents(
            scopes_for(self.view, scope),
            query=query,
            where=from_pairs(where),
            since=since or None,
            limit=_LISTED_FOR_QUERY if searched else _LISTED,
            cursor=cursor,
        )
        shown = [_brief(each) for each in found.documents if not searched or each.score is not None]
        found = replace(
            found, documents=shown, next=found.next if len(shown) == len(found.documents) else None
        )
        found = replace(found, warnings=[self._with_nearest(gap) for gap in found.warnings])
        dated = [vars(each) | {"date": each.date if each.has_own_date else None} for each in shown]
        return answer(document_prompt.listing(found, searched, self.tools), found, "folders", documents=dated)

    def find_text(
        self,
        phrases: Annotated[
            list[str],
            BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
            Field(
                description='Any of these, such as ["force majeure"]. End one with * to match longer words.'
            ),
        ],
        scope: Scope = "",
        cursor: Cursor = "",
    ) -> Answer:
        """List every document that has an exact word, name, code or phrase, with counts and places.

        Use it for "which documents mention X?". Case, accents and line breaks do not matter.
        """
        found = self.view.find(
            phrases, scopes=scopes_for(self.view, scope), limit=_FOUND_FILES, cursor=cursor
        )
        warnings = [
            replace(self._with_nearest(gap), paths=gap.paths[:_FOUND_FILES]) for gap in found.warnings
        ]
        found = replace(found, warnings=warnings)
        quoted = max(1, _FOUND_FILES // max(1, len(found.files)))
        found = replace(found, files=[replace(each, matches=each.matches[:quoted]) for each in found.files])
        files = [vars(each) | {"matches": lean(each.matches)} for each in found.files]
        return answer(document_prompt.found_text(found, self.tools), found, files=files)

    def _with_nearest(self, gap: Gap) -> Gap:
        """The remedy may name folders outside the view, and is not shown to a model."""
        nearest = [scope for scope in gap.nearest if within(scope, self.view.scopes)]
        return replace(gap, message=f"{gap.message} Did you mean {' or '.join(nearest)}?") if nearest else gap

    def read_document(
        self,
        source: Source,
        page: Annotated[int, Field(description="Read only this page. 0 for all.")] = 0,
        heading: Annotated[str, Field(description='Read only this section or sheet. "" for all.')] = "",
        start: Annotated[
            int, Field(description="From a passage or an earlier call, to go on. 0 to begin.")
        ] = 0,
        budget: Annotated[
            int, Field(description="Characters to read: usually 8000, and at most 40000.")
        ] = DEFAULT_READ_BUDGET,
    ) -> Answer:
        """Read a document, or one page or section of it. Given only a source, it adds the outline and tables."""
        budget = min(budget or DEFAULT_READ_BUDGET, _MAX_BUDGET)
        found = self.view.read(source, page=page or None, heading=heading, start=start or None, budget=budget)
        parts = [
            {k: v for k, v in _cited(each).items() if v and k not in _NOT_READ} for each in found.passages
        ]
        parts = fitting(parts, budget + budget // 10 + _CITATION_CHARACTERS)
        if rest := found.passages[len(parts) :]:
            found = replace(found, passages=found.passages[: len(parts)], next=Bookmark.of(rest[0]).start)
        outline = self.view.outline(source)
        is_current = all(passage.version == outline.version for passage in found.passages)
        is_first = is_current and not (page or start)
        is_whole = is_first and not heading
        sections = (under(outline.sections, heading) if heading else outline.sections) if is_first else []
        tables = outline.tables if is_whole else _tables_in(found, outline) if is_current else []
        part = "section" if heading else "page" if page else "document"
        document = _brief(outline.document) if is_whole else None
        said = document_prompt.reading(found, document, sections, tables, part, self.tools)
        beside = {"outline": outline_text(sections), "sections": lean(sections), "tables": lean(tables)}
        return answer(said, found, "sections", "tables", passages=parts, **beside)

    def query_table(
        self,
        source: Annotated[
            str,
            Field(
                description="A file, whose tables are then t1, t2 and so on. Without sql, a folder or a file. "
                '"" for all.'
            ),
        ] = "",
        sql: Annotated[
            str,
            Field(
                description='One SELECT, such as SELECT sum("Amount") FROM "sales/*.csv". "" to list tables.'
            ),
        ] = "",
    ) -> Answer:
        """Count, total, sort, filter or join all the rows of tables (CSV, Excel, PDF and others), in SQLite.

        Without sql, it lists a folder's tables and columns. A table is a path in double quotes: "erp/orders.csv",
        "erp/book.xlsx#Sheet", or a pattern such as "sales/*.csv", which stacks the files and adds the column _source.
        Numbers are plain (£1,250.50 is 1250.5, 12% is 12), dates are like '2014-01-31', case is ignored,
        and total rows are left out unless you ask for one by its label.
        """
        if not sql.strip():
            found = self.view.tables(scopes_for(self.view, source))
            tables = fitting(lean(found.tables), _TABLE_LIST_CHARACTERS)
            return answer(document_prompt.table_listing(found), found, tables=tables)
        result = self.view.query(source or None, sql, limit=_ROWS)
        rows = [[_cut(v, _CELL_CHARACTERS) if isinstance(v, str) else v for v in row] for row in result.rows]
        sizes = list(accumulate(len(document_prompt.row_text(row)) for row in rows))
        rows = rows[: max(1, bisect_right(sizes, _ROW_CHARACTERS))]
        result = replace(result, rows=rows, truncated=result.truncated or len(rows) < len(sizes))
        citation = document_prompt.citation(result, source)
        said, warnings = document_prompt.rows(result, source), document_prompt.condensed(result.warnings)
        sides = "tables", "sources", "notes"
        return answer(said, result, *sides, citation=citation, warnings=warnings)


def scopes_for(view: KnowledgeBase, scope: str | None) -> str | list[str] | None:
    """What a model means by a scope. A folder that holds scopes of the view means just those."""
    if not (scope := (scope or "").strip().removeprefix("./").strip("/")) or scope in (".", "*"):
        return None
    folder = (parse_scope(scope),)
    return [each for each in view.scopes or () if within(each, folder)] or scope


def _cited(hit: Hit) -> dict[str, Any]:
    return vars(hit) | {"cautions": prompt.cautions(hit), "start": Bookmark.of(hit).start}


def _tables_in(found: Reading, outline: Outline) -> list[Table]:
    """The tables of which the passages show rows."""
    starts = [section.position for section in outline.sections]
    stop = None if found.next is None else Bookmark.parse(found.next).position
    shown: dict[str, Table] = {}
    for passage in found.passages:
        end = min([*starts[bisect_right(starts, passage.position) :][:1], *filter(None, [stop]), 10**7])
        own = [
            table for table in outline.tables if (table.sheet, table.part) == (passage.sheet, passage.part)
        ]
        earlier = [table for table in own if table.position <= passage.position] or own[:1]
        inside = [
            table for table in own if passage.position <= table.position < end and table.page == passage.page
        ]
        shown |= {table.name: table for table in (earlier[-1:] if passage.rows and not inside else inside)}
    return [*shown.values()]


def _brief(document: Document) -> Document:
    """With only short metadata that is not shown elsewhere. Nested keys and paths configure a web site."""
    pairs = ((key, _without_repeats(value)) for key, value in document.metadata.items())
    short = (
        (key, value)
        for key, value in pairs
        if key.lower() != "date" and value != document.title
        if "." not in key and not "".join(value).startswith("/")
        if len(key) + len(str(value)) <= (140 if key == "from" else 70)
    )
    return replace(document, title=_cut(document.title, 120), metadata=dict(islice(short, 4)))


def _without_repeats(value: str | list[str]) -> str | list[str]:
    """A mail header also has each name and address alone, for filters."""
    if isinstance(value, str):
        return value
    return [
        item
        for item in value[:20]
        if not any(other.startswith(f"{item} <") or f"<{item}>" in other for other in value[:20])
    ]


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
