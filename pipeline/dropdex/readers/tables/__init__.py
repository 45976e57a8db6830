"""The table model, which turns the tables of all formats into rows of `Column: value`.

`blocks` reads a table inside a document. `sheet_blocks` streams a sheet or a CSV file, which may hold several.
"""

from dropdex.readers.tables.embedded import Table, blocks
from dropdex.readers.tables.grid import Cell, HiddenCell, Merge, Row, cleaned, non_empty_rows, with_merges
from dropdex.readers.tables.hidden import Hidden, Numbers, View
from dropdex.readers.tables.records import Field, Record, record_blocks
from dropdex.readers.tables.rows import TableLocation
from dropdex.readers.tables.sheets import sheet_blocks

__all__ = [
    "Cell",
    "Field",
    "Hidden",
    "HiddenCell",
    "Merge",
    "Numbers",
    "Record",
    "Row",
    "Table",
    "TableLocation",
    "View",
    "blocks",
    "cleaned",
    "non_empty_rows",
    "record_blocks",
    "sheet_blocks",
    "with_merges",
]
