"""What a query and an outline say of a workbook that hides rows and sheets."""

import io

import docx
import pytest
import xlsxwriter

from tests.documents.containers import saved
from tests.unit.search.indexed_project import IndexedProject, embed


@pytest.fixture
def project(tmp_path):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet("Stock")
        rows = [["Item", "Qty"], *([f"Part {n}", 1] for n in range(120)), [], ["Town", "Km"], ["York", 5]]
        for number, row in enumerate([*rows, ["Bath", 7]]):
            sheet.write_row(number, 0, row)
        sheet.set_row(115, options={"hidden": True})
        hidden = book.add_worksheet("Salaries")
        hidden.write("A1", "Ann")
        hidden.hide()
    project = IndexedProject(tmp_path, lambda text: embed("any"))
    project.put_file("a.xlsx", buffer.getvalue())
    return project


def test_a_query_warns_only_of_the_table_that_lost_rows(project):
    result = project.view.query("a.xlsx", 'SELECT sum("Qty") FROM t1')
    [warning] = result.warnings
    assert (result.rows, warning.code) == ([[119]], "hidden_rows")
    assert 'include = ["hidden"]' in warning.remedy
    result = project.view.query("a.xlsx", 'SELECT sum("Km") FROM t2')
    assert (result.rows, result.warnings) == ([[12]], [])


def test_an_outline_does_not_name_a_hidden_sheet(project):
    outline = repr(project.view.outline("a.xlsx"))
    assert "Stock" in outline
    assert "Salaries" not in outline


def test_tables_that_an_earlier_release_stored_still_open(project):
    with project.ledger.transaction() as db:
        for value in "true", "false":
            db.execute("UPDATE cells SET tables = replace(tables, ?, '')", (f',"lost_rows":{value}',))
    result = project.view.query("a.xlsx", "SELECT count(*) FROM t1")
    assert (result.rows, result.warnings) == ([[119]], [])


def word_table(hidden):
    document = docx.Document()
    table = document.add_table(0, 2)
    for row in (["Item", "Qty"], ["Lamp", "2"], ["Sofa", "90"], ["Desk", "3"]):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.paragraphs[0].add_run(text).font.hidden = hidden and row[0] == "Sofa"
    return saved(document)


def web_table(hidden):
    return (
        f"<table><tr><th>Item<th>Qty<tr><td>Lamp<td>2<tr {'hidden' * hidden}><td>Sofa<td>90<tr><td>Desk<td>3"
    )


@pytest.mark.parametrize(("name", "write"), [("b.docx", word_table), ("b.html", web_table)])
@pytest.mark.parametrize(("hidden", "total", "warnings"), [(True, 5, ["hidden_rows"]), (False, 95, [])])
def test_a_table_in_a_document_warns_too(project, name, write, hidden, total, warnings):
    project.put_file(name, write(hidden))
    result = project.view.query(name, 'SELECT sum("Qty") FROM t1')
    assert (result.rows, [warning.code for warning in result.warnings]) == ([[total]], warnings)
