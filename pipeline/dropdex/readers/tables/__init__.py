"""The table model, which turns the tables of all formats into rows of `Column: value`.

`blocks` reads a table inside a document. `sheet_blocks` streams a sheet or a CSV file, which may hold several.
"""

from dropdex.readers.tables.embedded import Table, blocks
from dropdex.readers.tables.grid import Cell, Merge, Row, cleaned, non_empty_rows, with_merges
from dropdex.readers.tables.rows import TableLocation, form_blocks
from dropdex.readers.tables.sheets import sheet_blocks

__all__ = [
    "Cell",
    "Merge",
    "Row",
    "Table",
    "TableLocation",
    "blocks",
    "cleaned",
    "form_blocks",
    "non_empty_rows",
    "sheet_blocks",
    "with_merges",
]
