"""Unfolds a long, narrow table that is printed in several parts side by side."""

from dataclasses import replace

from dropdex.readers.formats.pdf.tables.found import FoundTable


def unfolded(table: FoundTable) -> FoundTable:
    """The table with its parts one below the other, if all of its column names repeat."""
    width = len(table.columns)
    if not table.header or table.lines or any(len(row) != width for row in (*table.header, *table.body)):
        return table
    names = [" ".join(row[at].text for row in table.header).strip() for at in range(width)]
    for size in range(2, width // 2 + 1):
        if width % size == 0 and names[size:] == names[:-size] and len(set(names)) == size:
            parts = (row[start : start + size] for start in range(0, width, size) for row in table.body)
            body = [part for part in parts if any(cell.text for cell in part)]
            return replace(table, header=[row[:size] for row in table.header], body=body)
    return table
