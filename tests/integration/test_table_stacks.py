import io

import pytest
import xlsxwriter

from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import DropdexError, Problem, UsageError
from dropdex.ledger.pipeline import versions
from dropdex.library import table_names
from dropdex.model.content.blocks import Block, TableHead
from tests.unit.search.indexed_project import IndexedProject, embed

TOTAL = 'SELECT sum("Amount") FROM "sales/*"'
MONTHS = ["sales/01.csv", "sales/02.CSV", "sales/03.xlsx"]


def workbook(**sheets):
    book = xlsxwriter.Workbook(buffer := io.BytesIO())
    for name, rows in sheets.items():
        sheet = book.add_worksheet(name)
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    book.close()
    return buffer.getvalue()


@pytest.fixture
def project(tmp_path):
    project, header = IndexedProject(tmp_path, lambda text: embed("any")), "Day,Customer,Amount"
    project.put_file(MONTHS[0], f'{header}\n31/01/2019,C1,"$1,000.50"\n{header}\n02/01/2019,C2,$5')
    project.put_file(MONTHS[1], "amount;Day;Customer\n1.000,25;02/28/2019;C1\n3,00;02/01/2019;C2")
    project.put_file(MONTHS[2], workbook(March=[[*header.split(","), "Note"], ["2019-03-04", "C2", 10, "x"]]))
    project.put_file("sales/04.csv", header)
    project.put_file("sales/old/01.csv", f"{header}\n31/01/2009,C1,77")
    return project


def refusal(view, sql=TOTAL):
    with pytest.raises(DropdexError) as caught:
        view.query(None, sql)
    return f"{caught.value.problem.code}: {caught.value}"


def test_a_pattern_stacks_files_by_column_name_each_in_its_own_convention(project):
    result = project.view.query(None, 'SELECT _source, min(Day), sum(Amount) FROM "sales/*" GROUP BY 1')
    assert [row[1:] for row in result.rows] == [
        ["2019-01-02", 1005.5],
        ["2019-02-01", 1003.25],
        ["2019-03-04", 10],
    ]
    assert [row[0] for row in result.rows] == result.sources == MONTHS


def test_files_and_sheets_can_be_joined(project):
    project.put_file(
        "a #1.xlsx", workbook(Old=[["A", "B"], ["x", 1]], Names=[["Customer", "Name"], ["C1", "Ann"]])
    )
    sql = 'SELECT Name, sum(Amount) FROM "sales/**/*.csv" JOIN "a #1.xlsx#names" USING (Customer) GROUP BY 1'
    assert project.view.query(None, sql).rows == [["Ann", 2077.75]]
    assert "t2 (sheet Names)" in refusal(project.view, 'SELECT * FROM "a #1.xlsx"')


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Day,Customer,Total\n31/05/2019,C1,5", 'no column "Amount"'),
        ("Day,Customer,Amount\n31/05/2019,C1,€5", "disagree on the unit"),
        (
            "Sales (in thousands)\n\nDay,Customer,Amount\n31/05/2019,C1,5\n30/05/2019,C1,6",
            "disagree on the unit",
        ),
        ("Day,Customer,Amount\n31/05/2019,C1,pending", "'pending'"),
    ],
)
def test_a_file_that_does_not_fit_is_named_where_it_matters(project, text, cause):
    project.put_file("sales/05.csv", text)
    assert cause in (error := refusal(project.view)) and "sales/05.csv" in error
    assert project.view.query(None, 'SELECT max(Day) FROM "sales/*"').rows == [["2019-05-31"]]


def test_files_in_other_currencies_can_be_totalled_apart(project):
    project.put_file("sales/05.csv", "Day,Customer,Amount\n31/05/2019,C1,€5")
    assert project.view.query(None, f"{TOTAL} GROUP BY _source").rows == [[1005.5], [1003.25], [10], [5]]


@pytest.mark.parametrize("name", ["sales/01.csv", "sales/05.csv"])
def test_a_file_that_is_not_read_yet_is_never_missed(project, name):
    (project.settings.knowledge / name).write_text("new")
    assert refusal(project.view).startswith(
        f"not_indexed: sales/* matches files that are not read yet: {name}."
    )


def test_an_unreadable_file_is_never_missed(project, monkeypatch):
    finish, problem = versions.finish, Problem("corrupt", "It is damaged.", "Save it again.")
    monkeypatch.setattr(versions, "finish", lambda *given: finish(*given[:-1], problem))
    project.put("sales/05.xlsx", "Cut short")
    assert refusal(project.view).startswith(
        "incomplete: sales/* matches files that could not be read: sales/05.xlsx."
    )
    assert project.view.query(None, 'SELECT sum(Amount) FROM "sales/*.csv"').rows == [[2008.75]]


def test_a_pattern_that_is_given_as_the_source_is_cited(project):
    answer = DocumentTools(project.view, NAMES).query_table(
        source="sales/*", sql="SELECT sum(Amount) FROM t1"
    )
    assert 'source="sales/*"' in answer.text


def test_a_month_without_figures_is_named(project):
    project.put_file("sales/05.csv", "Day,Customer,Amount\n2019-05-01,C1,TBC\n2019-05-02,C2,TBC")
    assert '"Amount" has no values in sales/05.csv.' in project.view.query(None, TOTAL).notes


def test_figures_in_two_currencies_have_no_largest(project):
    project.put_file("sales/05.csv", "Day,Customer,Amount\n2019-05-01,C9,¥9000")
    assert "disagree on the unit" in refusal(
        project.view, 'SELECT Customer FROM "sales/*" ORDER BY Amount DESC LIMIT 1'
    )


def test_the_other_pages_of_a_table_are_named_with_sql_that_reads_them(project):
    heads = [TableHead(("Item", name)) for name in ("Cost", "Cost", "Size")]
    rows = (
        Block("row", cells=(("", "Pen"),), page=page, table=head, values=("Pen", "4"))
        for page, head in enumerate(heads, 1)
    )
    project.put("a.pdf", [*rows])
    with pytest.raises(UsageError, match="t2 on page 2"):
        project.view.query("a.pdf", "SELECT sum(Cost) FROM t1")
    (note,) = project.view.query("a.pdf", 'SELECT sum(Cost) FROM "t1:alone"').notes
    assert "t2 on page 2." in note
    result = project.view.query("a.pdf", note.partition("This works: ")[2])
    assert (result.rows, result.notes) == ([[8]], [])


def test_a_file_without_a_table_is_never_missed(project):
    project.put_file("sales/05.md", "May was good.")
    assert refusal(project.view).startswith("incomplete: There are no tables in sales/05.md.")


def test_a_deleted_file_is_not_read(project):
    (project.settings.knowledge / MONTHS[0]).unlink()
    result = project.view.query(None, TOTAL)
    assert (result.sources, [each.code for each in result.warnings]) == (MONTHS[1:], ["deleted"])


def test_a_file_outside_the_view_does_not_exist(project):
    (project.settings.knowledge / "sales/05.csv").write_text("new")
    view = project.view.scoped(MONTHS[2])
    assert view.query(None, TOTAL).rows == [[10]]
    hidden, absent = (
        refusal(view, f'SELECT * FROM "sales/{name}.csv"').replace(name, "") for name in ("01", "09")
    )
    assert hidden == absent and "01" not in repr(view.tables())


@pytest.mark.parametrize(
    ("name", "nearest"), [('"sale/*.xlsx"', "sales/*.xlsx"), ('"03.xlsx"', "sales/03.xlsx")]
)
def test_an_unknown_table_gets_the_nearest(project, name, nearest):
    assert f"Did you mean {nearest}" in refusal(project.view, f"SELECT * FROM {name}")


def test_too_many_files_are_refused_before_any_is_read(project, monkeypatch):
    monkeypatch.setattr(table_names, "MAX_FILES", 3)
    assert (
        refusal(project.view).startswith("too_many_files")
        and not (project.settings.state / "tables").exists()
    )


def test_a_model_learns_the_tables_of_a_folder_in_one_call(project):
    for month in (10, 11, 12):
        project.put_file(f"costs/2019-{month}.csv", f"Item,Cost\nPen,{month}\nInk,1")
    tools = DocumentTools(project.view, NAMES)
    assert '"costs/2019-*.csv" (3 files): "Item" text, "Cost" number\n' in tools.query_table("costs").text
    text = tools.query_table(sql='SELECT sum(Cost) FROM "costs/2019-*.csv"').text
    assert "\n36\n" in text and "costs/2019-10.csv, costs/2019-11.csv, costs/2019-12.csv" in text
