"""Lists, outlines, text and query results as a model reads them. Each says how to go on.

Whatever comes from a file, including its name, is inside the fence.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import zip_longest

from dropdex.api.outline_text import outline_text
from dropdex.api.prompt import Prompt, cautions, fenced, label, link_lines, warning_text
from dropdex.errors import Problem
from dropdex.model.results.documents import Document, DocumentList, FindResult, FoundFile, Reading, Section
from dropdex.model.results.tables import QueryResult, Table, TableList, Value, quoted
from dropdex.text.phrases import counted, listed
from dropdex.text.redaction import printable

_CHECK = "Warning: allow for this in your answer:"
_TABLES_CHARACTERS, _USED_CHARACTERS = 3_000, 800
_ALIKE, _CITED_FILES = 3, 60


def listing(found: DocumentList, searched: bool, tools: Collection[str]) -> Prompt:
    if not found.documents:
        none = "No document is about that." if searched and found.total else "No document was found."
        return fenced([], found.warnings, f"{none} Leave out an argument to list more.")
    quotes = [(label(list="documents"), _lines(map(describe_document, found.documents)))]
    shown, total = len(found.documents), counted(found.total, "document")
    if searched:
        lead = [f"The {shown} nearest to the query, of {total}, best first. Some may not be about it."]
    else:
        lead = [
            f"{shown} of {total}." if shown < found.total else f"All {total}." if shown > 1 else f"{total}."
        ]
    if not searched and shown < found.total and found.folders:
        folders = (f"{folder.scope}: {folder.documents:,}" for folder in found.folders)
        quotes.append((label(list="the largest folders, with their counts"), _lines(folders)))
    if sum(not document.characters for document in found.documents) < found.unreadable < found.total:
        lead.append(f'{found.unreadable:,} could not be read: list them with where=["readable=false"].')
    if found.next:
        narrow = "" if searched else " give a scope or a query, or"
        lead.append(f"For others,{narrow} repeat the call with cursor={found.next}")
    if "read_document" in tools:
        lead.insert(1, "To read one, give its path to read_document.")
    return fenced(quotes, found.warnings, " ".join(lead) + "\n" * bool(found.next))


def found_text(found: FindResult, tools: Collection[str]) -> Prompt:
    if not found.total:
        return fenced(
            [], found.warnings, "No document that was searched has that. Try another wording.", _CHECK
        )
    lead = f"Found {counted(found.total, 'time')}, in {counted(found.total_files, 'document')}."
    lead += " Each has its count and its first places."
    if "read_document" in tools:
        lead += " To read one, give its path and start to read_document."
    if found.next:
        lead += f" For the other documents, repeat the call with cursor={found.next}\n"
    lines = []
    for file in found.files:
        lines.append(" | ".join([file.source, counted(file.count, "time"), *edition_marks(file)]))
        for match in file.matches:
            place = match.citation.removeprefix(file.source).removeprefix(", ")[:200]
            start = f"start={match.position}" * ("read_document" in tools)
            lines.append(f"  {' | '.join(filter(None, [place, start, match.text]))}")
    return fenced([(label(list="matches"), _lines(lines))], found.warnings, lead, _CHECK)


def edition_marks(file: Document | FoundFile) -> list[str]:
    return ["outdated"] * file.outdated + [f"superseded by {file.superseded_by}"] * bool(file.superseded_by)


def describe_document(document: Document) -> str:
    metadata = (
        f"{key}={value if isinstance(value, str) else ', '.join(value)}"
        for key, value in document.metadata.items()
    )
    fault = document.problem.message.removeprefix(document.source).strip() if document.problem else ""
    parts = [
        document.source,
        not document.source.endswith(document.title) and document.title,
        document.has_own_date and str(document.date),
        document.pages and counted(document.pages, "page"),
        document.characters and f"{document.characters:,} characters",
        "; ".join(metadata),
        *edition_marks(document),
        document.stale and "waits to be read again",
        not document.characters and ("could not be read" if fault else "not read yet"),
        fault,
    ]
    return " | ".join(part for part in parts if isinstance(part, str) and part)


def reading(
    found: Reading,
    document: Document | None,
    sections: Sequence[Section],
    tables: Sequence[Table],
    part: str,
    tools: Collection[str],
) -> Prompt:
    """`part` is what was asked for: the document, a page or a section. Only its first call has `sections`."""
    quotes, lead = [], ["Text of the document. Cite the source of each part that you use."]
    if document:
        quotes.append((label(about="document"), printable(describe_document(document))))
    if has_outline := found.next is not None and len({section.heading for section in sections} - {""}) > 1:
        quotes.append((label(about="outline"), outline_text(sections)))
    if tables and "query_table" in tools:
        quotes.append((label(about="tables"), _tables(tables, _TABLES_CHARACTERS)))
        if not all(table.unsure for table in tables):
            lead.append("To count, total or filter a table's rows, use query_table.")
    for passage, links in zip(found.passages, link_lines(found.passages), strict=True):
        notes = "; ".join(note for note in cautions(passage) if note != "continues")
        about = label(source=passage.citation, note=notes, superseded_by=passage.superseded_by or "")
        quotes.append((about, passage.text + links))
    if found.next is None:
        lead.append(f"This reaches the end of the {part}.")
    else:
        lead.append(f"The {part} has more: repeat the call with start={found.next} to read on")
        others = ["a heading"] * has_outline + ["a page"] * bool(document and document.pages)
        lead[-1] += f", or give {' or '.join(others)}." if others else "."
    return fenced(quotes, found.warnings, " ".join(lead), _CHECK)


def describe_table(table: Table) -> str:
    if table.unsure:
        about = f" ({', '.join(table.place)})" * bool(table.place)
        return f"{table.name}{about}: not for SQL, since its columns are unclear. Read it instead."
    size = counted(table.files, "file") if table.files > 1 else counted(table.rows, "row")
    about = ", ".join([*table.place * (table.files == 1), *filter(None, [table.unit]), size])
    about += "; the column names may be a first row of data" * table.guessed_header
    name = table.name if table.name.isalnum() else quoted(table.name)
    columns = (f"{quoted(each.name)} {each.type} {each.unit or ''}".strip() for each in table.columns)
    return f"{name} ({about}): {', '.join(columns)}".removesuffix(": ")


def _tables(tables: Sequence[Table], room: int) -> str:
    """Where there are many, the first has its columns, and the others only their places."""
    lines = [printable(describe_table(table)[: room // min(len(tables), 2) - 1]) for table in tables]
    if sum(len(line) + 1 for line in lines) > room:
        lines[1:] = [printable(describe_table(replace(table, columns=[]))) for table in tables[1:]]
        lines.insert(1, "For the columns of the others, read their page or sheet.")
    return _fitted(lines, room + 60)


def table_count(found: TableList) -> str:
    more = f" Name a folder or a file to see the other {found.total - len(found.tables):,}."
    return f"{counted(found.total, 'table')}.{more * (found.total > len(found.tables))}"


def table_listing(found: TableList) -> Prompt:
    lines = [printable(describe_table(table))[: _TABLES_CHARACTERS // 3] for table in found.tables]
    lead = f"{table_count(found)} Use a name after FROM, with its double quotes."
    return fenced(
        [(label(list="tables"), _fitted(lines, 3 * _TABLES_CHARACTERS))] * bool(lines), found.warnings, lead
    )


def headings(result: QueryResult) -> list[str]:
    """The names of the columns, each with its unit."""
    pairs = zip_longest(result.columns, result.units)
    return [f"{name} ({unit})" if unit and unit not in name else name for name, unit in pairs]


def rows(result: QueryResult, source: str) -> Prompt:
    lead = f"{counted(len(result.rows), 'row')}, after a line of column names. Cite the source."
    if result.truncated:
        lead += " There are more: use COUNT, SUM or GROUP BY, fewer columns, or LIMIT with OFFSET."
    elif len(result.rows) < 2 and not any(value for row in result.rows for value in row):
        lead += " If you expected a match, look at the values with SELECT DISTINCT, or use LIKE '%word%'."
    text = _lines([row_text(headings(result)), *map(row_text, result.rows)])
    quotes = [(label(source=citation(result, source)), text)]
    if len(result.sources) > 1:
        quotes.append(
            (label(about="files read"), printable(listed(result.sources, len(result.sources), _CITED_FILES)))
        )
    if result.notes:
        quotes.append(
            (label(about="what was done"), _fitted([*map(printable, result.notes)], 2 * _USED_CHARACTERS))
        )
    if result.tables:
        quotes.append((label(about="tables and columns used"), _tables(result.tables, _USED_CHARACTERS)))
    return fenced(quotes, condensed(result.warnings), lead, _CHECK)


def citation(result: QueryResult, source: str) -> str:
    """The files or patterns, and the place of the table if the query read only one."""
    names = (table.source or (source if table.name.isalnum() else table.name) for table in result.tables)
    source = ", ".join(dict.fromkeys(names)) or source
    return ", ".join([source, *(result.tables[0].place if len(result.tables) == 1 else ())])


def condensed(warnings: Sequence[Problem]) -> list[Problem]:
    """One for each code, with its first few messages, since a wide table has a warning for each column."""
    kept = []
    for code in dict.fromkeys(warning.code for warning in warnings):
        alike = [warning for warning in warnings if warning.code == code]
        more = [f"{len(alike) - _ALIKE:,} more of this kind are left out."] * (len(alike) > _ALIKE)
        merged = Problem(code, " ".join([*map(warning_text, alike[:_ALIKE]), *more]), "")
        kept.append(merged if len(alike) > 1 else alike[0])
    return kept


def row_text(row: Sequence[Value]) -> str:
    return " | ".join(map(cell_text, row))


def cell_text(value: Value) -> str:
    """Fifteen digits hide the rounding errors of a sum, such as 0.30000000000000004."""
    return "NULL" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)


def refusal(problem: Problem) -> Prompt:
    """An error can quote a file's names, columns or rows."""
    text = printable(str(problem), keep="\n")
    return fenced([(label(error=problem.code), text)], (), "The call failed. Correct it, and try again.")


def _fitted(lines: Sequence[str], room: int) -> str:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return "\n".join([*lines[:count], f"and {len(lines) - count:,} more"])
    return "\n".join(lines)


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(printable, lines))
