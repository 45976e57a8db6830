"""One report, written in every format, gives the same headings, rows, unit and links."""

import pytest

from dropdex.model.content.blocks import Link
from tests.documents import report

# What a format cannot hold, or the library that writes or reads it does not carry.
NO_TABLE = {"txt", "png", "ics"}
RECORDS = {"json", "xml"}
SHEETS = {"csv", "xlsx", "xls", "xlsb", "ods"}
NO_LINKS = {"csv", "xls", "xlsb"}

TABLES = sorted(set(report.WRITERS) - NO_TABLE)
STRUCTURED = sorted(set(TABLES) - RECORDS)


@pytest.fixture
def blocks(read, extension):
    return read(report.written(extension), f"report.{extension}").blocks


def rows_of(blocks):
    return [block for block in blocks if block.table]


@pytest.mark.parametrize("extension", TABLES)
def test_the_rows_are_the_same(blocks):
    names, *body = report.ROWS
    assert [row.cells for row in rows_of(blocks)] == [tuple(zip(names, row, strict=True)) for row in body]
    assert [(row.table.columns, row.values) for row in rows_of(blocks)] == [
        (tuple(names), tuple(row)) for row in body
    ]


@pytest.mark.parametrize("extension", STRUCTURED)
def test_each_row_has_the_heading_and_the_unit(blocks, extension):
    """A sheet's title is no heading of the file's own, so it is read and not cited."""
    for row in rows_of(blocks):
        assert (row.table.unit, report.UNIT in row.shown.lead) == (report.UNIT.strip("()"), True)
        assert row.headings == (() if extension in SHEETS else (report.HEADING,))
        assert extension not in SHEETS or row.shown.lead.startswith(report.HEADING)


@pytest.mark.parametrize("extension", sorted(set(STRUCTURED) - NO_LINKS))
def test_a_cells_link_stays_with_its_row(blocks):
    assert [row.links for row in rows_of(blocks)] == [(Link(report.LINKED, report.CELL_URL),), (), ()]


@pytest.mark.parametrize("extension", sorted(set(STRUCTURED) - SHEETS))
def test_the_sentence_has_its_heading_and_its_link(blocks):
    found = [(block.headings, block.links) for block in blocks if block.text == report.SENTENCE]
    assert found == [((report.HEADING,), (Link(report.LINK, report.URL),))]


@pytest.mark.parametrize("extension", TABLES)
def test_nothing_is_left_out(read, extension):
    result = read(report.written(extension), f"report.{extension}")
    assert (result.left_out, result.warnings) == ({}, [])
