import io
import itertools
import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import xlsxwriter

from dropdex import readers
from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import UsageError
from dropdex.library.tables import copies, querying, sums
from dropdex.library.tables.columns import TypedColumn
from tests.unit.search.indexed_project import IndexedProject, embed


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return IndexedProject(tmp_path_factory.mktemp("sql"), lambda text: embed("any"))


@pytest.fixture
def query(project):
    def query(cells, sql='SELECT "V" FROM t1', **options):
        rows = "".join(f"| item {n} | {cell} |\n" for n, cell in enumerate(cells))
        project.put_file("a.md", f"| Item | V |\n|--|--|\n{rows}")
        return project.view.query("a.md", sql, **options)

    return query


@pytest.fixture
def ask(project):
    """The rows, or the text of the refusal. In the table, " / " is a line break."""

    def ask(table, sql, name="a.csv"):
        project.put_file(name, table.replace(" / ", "\n") if isinstance(table, str) else table)
        try:
            return project.view.query(name, f"SELECT {sql}").rows
        except UsageError as error:
            assert error.problem.code == "ambiguous"
            return str(error)

    return ask


def holds(answer, expected):
    return expected in answer if isinstance(expected, str) else answer == expected


COLUMNS = [
    (["1.250,50 €", "3,00 €", "1.000 €"], [1250.5, 3, 1000]),
    (["$1,250.50", "(45)", "-$3", "$ (2.5)"], [1250.5, -45, -3, -2.5]),
    (["12%", "7.5 %", ""], [12, 7.5, None]),
    (["1 250,5", "1'000", "45-"], [1250.5, 1000, -45]),
    (["1,23,456.5", "0.125", "1e3"], [123456.5, 0.125, 1000]),
    (["$1,250", "$900"], [1250, 900]),
    (["1,250", "3,400"], [1250, 3400]),
    (["$8", "7.5", "31"], [8, 7.5, 31]),
    (["**12,760.5", "*2.5", "–243†"], [12760.5, 2.5, -243]),
    (["£2.5m", "£0.75m", "£900", "4.1"], [2_500_000, 750_000, 900, "4.1"]),
    (["$1.2 M", "$300 K"], [1_200_000, 300_000]),
    (["100 million", "100 000", "500"], [100_000_000, 100_000, 500]),
    (["5 miles", "7 miles"], [5, 7]),
    (["100.00", "40.00 CR", "$5CR"], [100, -40, -5]),
    (["100.00", "40.00 DR"], [100, -40]),
    (["9 DR", "4 Cr", "3"], [9, -4, "3"]),
    (["8", "7.5", "30 min"], [8, 7.5, "30 min"]),
    (["10", "20", "30", "see note", "n/a", "#REF!"], [10, 20, 30, "see note", None, "#REF!"]),
    (["31/01/2014", "01/02/2014"], ["2014-01-31", "2014-02-01"]),
    (["1/31/14 2:05 PM", "2/1/14"], ["2014-01-31 14:05", "2014-02-01"]),
    (["5/19/2006 0:00:00", "5/20/2006 12:00 AM"], ["2006-05-19", "2006-05-20"]),
    (["3 Mar 2014", "March 4, 2014", "05.03.2014"], ["2014-03-03", "2014-03-04", "2014-03-05"]),
    *(
        (cells, cells)
        for cells in (["007", "12"], ["12345678901234567", "5"], ["4006381333931", "4006381333932"])
    ),
    *(
        (cells, cells)
        for cells in (["INV1001", "INV-1002"], ["1.5", "2,5"], ["$5", "5 €"], ["****1234", "****5678"])
    ),
]


@pytest.mark.parametrize(("cells", "values"), COLUMNS)
def test_a_column_is_typed_only_where_its_cells_agree(cells, values):
    column = TypedColumn("V")
    column.see(cells)
    column.decide(None)
    assert column.convert(cells)[0] == values


def test_other_columns_settle_the_decimal_mark_and_the_order_of_dates(ask):
    table = "Item;Stock;Price;Made;Sold / Bolt;1.250;0,50;01/31/2014;02/03/2014 / Nut;2.000;1,25;01/05/2014;03/01/2014"
    assert ask(table, "sum(Stock * Price), max(Sold) FROM t1") == [[3125, "2014-03-01"]]


@pytest.mark.parametrize(
    ("cells", "sql", "cause", "settled"),
    [
        (["3.597", "847", "12"], "sum(V)", "'3.597'", 862.597),
        (["01/02/2014", "03/04/2014"], "count(*) FILTER (WHERE V > '2014-01-15')", "'01/02/2014'", 2),
        (["02/03/2014", "31/01/2014", "01/30/2014"], "strftime('%m', max(V))", "'02/03/2014'", "03"),
        (["25/04/65", "30/11/88"], "strftime('%Y', max(V))", "'25/04/65'", "2065"),
        (["10%", "0.2", "35%"], "sum(V)", "'0.2'", 45),
        (
            ["10", "20", "500 (est.)"],
            "count(*) FILTER (WHERE V BETWEEN 400 AND 600)",
            "'500 (est.)' in row 3",
            0,
        ),
        (["10", "20", "#N/A"], "avg(V)", "'#N/A'", 15),
    ],
)
def test_a_doubt_that_changes_the_result_is_refused_with_its_cells_and_sql_that_works(
    query, cells, sql, cause, settled
):
    with pytest.raises(UsageError) as caught:
        query(cells, f"SELECT {sql} FROM t1")
    assert cause in caught.value.problem.message
    assert query(cells, caught.value.problem.remedy.partition("This works: ")[2]).rows == [[settled]]


DAYS, GUESSES = "D,V / 01/02/2014,1 / 03/04/2015,5", "Item,V / A,100 / B,n/a / C,500 (est.) / D,7"
LONG, CURRENCIES = "Item,V,Note / A,100,x / B,1,200, / C,3,z / Acme, Inc,55,k", "Item,V / A,$5 / B,5 € / C,$7"
PAYMENTS, GROUPS = (
    "Item,Amount,Currency / A,5,USD / B,8,EUR / C,7,USD",
    "Dept,Item,V / HR,Ad,11 / ,Tea,7 / IT,Pen,9",
)


@pytest.mark.parametrize(
    ("table", "sql", "expected"),
    [
        (DAYS, "* FROM t1 ORDER BY D DESC LIMIT 1", [["03/04/2015", 5]]),
        (DAYS, "V FROM t1 WHERE D = '01/02/2014'", [[1]]),
        (DAYS, "D FROM \"t1:mdy\" WHERE D > '03/01/2015'", [["2015-03-04"]]),
        (GUESSES, "sum(V), count(*) FROM t1 WHERE Item <> 'C'", [[107, 3]]),
        (GUESSES, "V FROM t1 WHERE Item = 'C'", [["500 (est.)"]]),
        (GUESSES, "Item FROM t1 ORDER BY V DESC LIMIT 1", "'500 (est.)'"),
        (GUESSES, "sum(x) FROM (SELECT V AS x FROM t1)", "'500 (est.)'"),
        (LONG, "sum(V) FROM t1", "longer than the header"),
        (LONG, "sum(V) FROM t1 WHERE Item LIKE 'A%'", [[155]]),
        (CURRENCIES, "sum(CAST(V AS REAL)) FROM t1", "different units"),
        (CURRENCIES, "sum(V) FROM t1 WHERE V LIKE '$%'", [[12]]),
        (CURRENCIES, "max(V) FROM t1", "no order"),
        (CURRENCIES, "sum(Item) FROM t1", "'A', 'B', 'C'"),
        (PAYMENTS, "sum(Amount) FROM t1", "EUR, USD"),
        (PAYMENTS, "sum(Amount) FROM t1 WHERE Item <> 'B'", [[12]]),
        (GROUPS, "sum(V) FROM t1 WHERE Dept = 'HR'", "label above"),
        (GROUPS, "sum(V) FROM \"t1:fill\" WHERE Dept = 'HR'", [[18]]),
        (GROUPS, "sum(V) FROM t1 WHERE Dept = 'IT'", [[9]]),
        ("Id,V / aB1,1 / Ab1,5", "count(DISTINCT Id) FROM t1", "differ only in case"),
        ("N,V / a,10% / b,35%", "count(*) FROM t1 WHERE V > 0.2", "'20%'"),
        ("N,Debit,Credit / a,100, / b,,40 / c,25,", "sum(Debit - Credit) FROM t1", [[85]]),
        ("N,V / Mar-25,8:15 / Apr-25,10:45 / Jan-25,9:00", "min(N), max(V) FROM t1", [["Jan-25", "10:45"]]),
        ("Line,2024,2025 / Wages,400,470 / Rent,100,110", "sum(2025) FROM t1", 'sum("2025")'),
    ],
)
def test_a_doubt_is_refused_only_where_it_can_change_the_result(ask, table, sql, expected):
    assert holds(ask(table, sql), expected)


SHEET = (
    "Item,V / Pen,100 / Total Energies,55 / Office total,155 / Taxi,200 / Rail,70 / Subtotal,270 / Total,425"
)
LONG_SECTIONS = " / ".join(["Item,V", *[*(f"Item {n},{n % 7 + 1}" for n in range(301)), "Region,1204"] * 2])


@pytest.mark.parametrize(
    ("table", "sql", "expected"),
    [
        (SHEET, "sum(V), count(*), max(V) FROM t1 WHERE Item <> 'Total'", [[425, 4, 200]]),
        (SHEET, "V FROM t1 WHERE Item LIKE 'total%'", [[55], [425]]),
        (SHEET, "sum(V) - (SELECT V FROM t1 WHERE 'total' = lower(Item)) FROM t1", [[0]]),
        (SHEET, "sum(V), sum(V) FILTER (WHERE Item = 'Total') FROM t1", "would count it too"),
        (SHEET, 'count(*) FROM "t1:all"', [[7]]),
        ("Item,V / Total,61 / a,10 / b,21 / c,30", "sum(V) FROM t1", [[61]]),
        ("Item,V / a,10 / b,25 / c,8 / ,43", "sum(V) FROM t1", [[43]]),
        ("Item,V / a,10 / b,26 / Total,99", "sum(V) FROM t1", [[36]]),
        ("Item,V / a,10 / b,26 / Average,18", "sum(V) FROM t1", [[36]]),
        ("Item,V / Shell,10 / BP,25 / Total Energies,400", "sum(V) FROM t1", "'Total Energies'"),
        ("Item,V / Shell,10 / BP,25 / Total Energies,400", 'sum(V) FROM "t1:keep"', [[435]]),
        ("Item,V / a,10 / b,20 / c,30", "sum(V) FROM t1", [[60]]),
        ("Item,V / a,125437.19 / b,1.50 / c,125437.19 / d,60", "count(*) FROM t1", [[4]]),
        ("Day,Name,V / 2025-01-03,A,5 / 2025-01-04,B,7 / 2025-01-05,Total Gas,12", "sum(V) FROM t1", [[24]]),
        (
            "Land,Sex,V / A,M,10 / A,F,12 / A,Total,22 / B,M,3 / B,Total,3",
            "sum(V) FROM t1 WHERE Land = 'A'",
            [[22]],
        ),
        ("Group,Item,V / G,,30.5 / ,a,10 / ,b,20.5 / H,,9 / ,c,2 / ,d,7", "sum(V) FROM t1", [[39.5]]),
        ("Item,V / US,16961 / Abroad,20712 / Care,37673 / Tax,5", "sum(V) FROM t1", "'Care'"),
        ("Item,V / US,16961 / Abroad,20712 / Care,37673 / Tax,5", "V FROM t1 WHERE Item = 'Care'", [[37673]]),
        pytest.param(LONG_SECTIONS, "sum(V) FROM t1", "'Region'", id="long"),
        ("rowid,OID,V / 101,Bolt,14953 / 102,Nut,52563 / ,All,67516", "sum(V) FROM t1", [[67516]]),
        ("No,Name,Job / 1,Al,cook / ,,(acting) / 2,Bo,chef", "count(*) FROM t1", "'(acting)'"),
        ("Item,V / a,5 / b,7 / Total,12 / Count,2", "sum(V) FROM t1", "'Count'"),
        ("Item,V / a,5 / b,7 / Total invoiced,12 / Tax included,2", "sum(V) FROM t1", "'Tax included'"),
        ("Name,Job,V / Al,cook,5 / Bo,chef,7 / Note: in GBP, unaudited", "count(*) FROM t1", [[2]]),
        ("Name,Job,Age / Al,cook,31 / Bo,chef,42 / Dee,, / Source: payroll", "count(*) FROM t1", [[3]]),
        ("Item,V / a,10 / b,25 / of which online,5 / c,8", "sum(V) FROM t1", "'of which online'"),
        ("Id,Name,V / 1,Al,10 / 2,Bo,15 / 3,,", "count(*) FROM t1", [[3]]),
    ],
)
def test_totals_and_notes_are_left_out_unless_they_are_asked_for(ask, table, sql, expected):
    assert holds(ask(table, sql), expected)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("Dish FROM t1 WHERE Allergen = 'Milk'", [["Pie"]]),
        ("count(*) FROM t1", "may be a record, and not the header: 'Allergen'"),
        ('count(*) FROM "t1:header"', [[2]]),
        ("count(*) > 0 FROM t1", [[1]]),
    ],
)
def test_naming_a_column_confirms_the_header_of_a_table_of_words(ask, sql, expected):
    assert holds(ask("Allergen,Dish,Canteen / Nuts,Satay,North / Milk,Pie,South", sql), expected)


def test_amounts_are_not_ranked_across_a_column_of_currencies(ask):
    table, sql = "Item,Currency,Amount / a,USD,800 / b,JPY,900", "Item FROM t1 ORDER BY Amount DESC LIMIT 1"
    assert '"Currency" gives the unit' in ask(table, sql)


@pytest.mark.parametrize("items", [1, 3])
def test_a_subtotal_that_begins_with_its_year_is_no_item(ask, items):
    amounts = {2020: [3601, 17, 240], 2019: [87024, 5, 61], 2018: [1339, 902, 33]}
    rows = ["Year,Policy,V"]
    for year, some in amounts.items():
        rows += [f"{year},P{year}-{at},{each}" for at, each in enumerate(some[:items])]
        rows.append(f"{year} Total,,{sum(some[:items])}")
    assert ask("\n".join(rows), "sum(V) FROM t1") == [[sum(sum(some[:items]) for some in amounts.values())]]


def test_a_model_is_told_which_totals_were_left_out_and_a_listing_has_them(project, ask):
    assert len(ask(SHEET, "* FROM t1")) == 7
    text = DocumentTools(project.view, NAMES).query_table("a.csv", "SELECT sum(V) FROM t1").text
    assert "Left out 3 total rows: 'Office total', 'Subtotal', 'Total'." in text


LEDGER = """Day,Sent,Units,In,Out,Name,Paid,Code,Tag
31/01/2014,2014-01-31 09:30,7,"£1,250.10",,ALLEN,TRUE,007,a
01/02/2014,2014-02-01 17:00,4,£10.20,£45.00,MÜLLER,FALSE,12,
"""
CONDITIONS = """Day = '31/01/2014'; '31 Jan 2014' >= date(Day); Day <= '2014-01'; Day IN ('2014-01')
Sent <= '2014-01-31'
Sent BETWEEN '2014-01-01' AND '2014-01-31'; Sent = '2014-01-31'; Sent <= '2014-01-31' AND Sent = Day
strftime('%m', Day) = 1 AND strftime('%Y', Day) = 2014; substr(Day, 6, 2) = '1'; "In" > '£1,000'; Units / 5 > 1
Sent = '2014-01-31 09:30:00'
Name = 'Allen'; 'müller' <> trim(Name); Name NOT LIKE '%müller%'; Paid; Paid = TRUE; Code = 7; Code < 9
"In" + 0.2 = 1250.3; Tag <> 'b' AND Out = ''; Name IN (SELECT lower(Name) FROM t1 WHERE Tag = 'A')"""


def test_a_condition_means_what_its_author_expects(ask):
    conditions = CONDITIONS.replace("\n", "; ").split("; ")
    (row,) = ask(
        LEDGER, ", ".join(f"(SELECT sum(Units) FROM (SELECT * FROM t1) WHERE {each})" for each in conditions)
    )
    assert dict(zip(conditions, row, strict=True)) == dict.fromkeys(conditions, 7)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("sum(Units) / count(*), sum(Units) - sum(Units) / 2 FROM t1 WHERE Tag <> 'b'", [[5.5, 5.5]]),
        ('sum("In") - sum(Out) FROM t1 GROUP BY Name', [[1250.1], [-34.8]]),
        (
            "count(*) FROM t1 WHERE Name NOT IN (SELECT Tag FROM t1) AND Units NOT IN (SELECT Out FROM t1)",
            [[2]],
        ),
        ("Units FROM t1, (SELECT '31/01/2014' AS x) WHERE Sent <= x AND Sent >= x", [[7]]),
        ("Units FROM t1 WHERE Day BETWEEN '01/02/2014' AND '28/02/2014' AND instr(Name, 'ller')", [[4]]),
        ("Units FROM t1 WHERE strftime('%d/%m/%Y', Day) <= '31/01/2014'", "order of time"),
        ("Units FROM t1 ORDER BY Out LIMIT 1", [[4]]),
        ('"In" - Out FROM t1', [[None], [-34.8]]),
        ('sum("In" - Out) FROM t1', "coalesce(Out, 0)"),
        ("Units / 5 AS band, count(*) FROM t1 GROUP BY band", "remainder"),
        ("count(*) FROM t1 WHERE Day < '02/01/2014' OR Day > '02/01/2014' AND Units = 7", [[1]]),
        ("count(*) FROM t1 WHERE Day >= '01/02/2014'", "Day and month"),
        ("count(*) FROM t1 WHERE Day LIKE '%/01/2014'", "holds dates"),
        ("count(*) FROM t1 WHERE Day >= 2014-01-01", "holds dates"),
        ("count(*) FROM t1 WHERE \"In\" > '$5'", "holds numbers in £"),
        ("max(Day) - min(Day) FROM t1", "julianday"),
        ("substr(Day, 7, 4) FROM t1", "already holds dates"),
        ("CAST(Day AS DATE) FROM t1", "date("),
        ("strftime('%b', Day) FROM t1", "has no '%b'"),
        ("replace(replace(\"In\", ',', ''), '.', '') FROM t1", "plain numbers"),
        ("sum('Units') FROM t1", 'sum("Units")'),
    ],
)
def test_sql_that_would_mislead_is_right_or_refused(ask, sql, expected):
    assert holds(ask(LEDGER, sql), expected)


PLAIN = [("Pen", 3, 1.5, "2024-01-05"), ("Ink", 5, 20.25, "2024-02-15"), ("Pen", 7, 1.75, "2024-04-25")]


@pytest.mark.parametrize(
    "sql",
    [
        """select*from"t1"where"Item"='Pen'and"Qty">'3' -- end""",
        "SELECT Qty / 2.0, Qty % 2, 0x10, .5 * Qty, 'a/b', CAST(Price AS INTEGER), Item || Qty, Qty, Qty FROM t1;",
        "SELECT Qty / 5 * 5, (strftime('%m', Day) + 2) / 3 FROM t1 LIMIT 1 OFFSET (SELECT count(*) / 2 FROM t1)",
        "WITH RECURSIVE total(x) AS (SELECT 1 UNION SELECT x + 1 FROM total WHERE x < 2) SELECT * FROM total, t1",
        "SELECT *, sum(a.Qty) OVER (ORDER BY a.Day) FROM (t1 a JOIN main.t1 b USING (Item)) ORDER BY 2, 5",
        "SELECT Item FROM t1 WHERE upper(Item) = Item OR Item = 'pen' COLLATE BINARY",
        "WITH n(x, i) AS (SELECT 1.5, 0 UNION SELECT x * 0.5, i + 1 FROM n WHERE i < 4) SELECT x + 0 FROM n",
        "SELECT lock + cube, CAST(lock AS DOUBLE) FROM (SELECT Qty lock, Price cube FROM t1) WHERE lock > 3",
        "SELECT Item FROM t1 UNION SELECT value FROM json_each('[1]')",
    ],
)
def test_valid_sqlite_keeps_its_meaning_and_its_column_names(project, sql):
    project.put_file(
        "a.csv", "\n".join(",".join(map(str, row)) for row in [("Item", "Qty", "Price", "Day"), *PLAIN])
    )
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t1 (Item TEXT, Qty INTEGER, Price REAL, Day TEXT)")
        db.executemany("INSERT INTO t1 VALUES (?, ?, ?, ?)", PLAIN)
        cursor, result = db.execute(sql), project.view.query("a.csv", sql)
        assert (result.columns, result.rows) == (
            [each[0] for each in cursor.description],
            [*map(list, cursor)],
        )


def workbook(cells, number_format="General"):
    book = xlsxwriter.Workbook(buffer := io.BytesIO())
    sheet = book.add_worksheet()
    for number, row in enumerate(
        [("Item", "Qty", "V"), *((f"Item {n}", 2, cell) for n, cell in enumerate(cells))]
    ):
        sheet.write_row(number, 0, row[:2])
        sheet.write(number, 2, row[2], book.add_format({"num_format": number_format}))
    book.close()
    return buffer.getvalue()


@pytest.mark.parametrize("number_format", ['£0.0,,"m"', "#,##0,", '0.0,,"M"'])
def test_a_figure_that_is_shown_in_millions_is_whole(ask, number_format):
    book = workbook([2_000_000, -1_260_000, 0, 2_000], number_format)
    assert ask(book, "sum(V), sum(Qty) FROM t1", "a.xlsx") == [[742_000, 8]]


def test_a_figure_that_is_merged_over_rows_is_not_counted_twice(ask):
    table = "<table><tr><th>Item<th>V<tr><td>a<td rowspan=2>50<tr><td>b<tr><td>c<td>7</table>"
    assert "merged over several rows" in ask(table, "sum(V) FROM t1", "a.html")
    assert ask(table, 'sum(V) FROM "t1:once"', "a.html") == [[57]]
    assert ask(table, "V FROM t1 WHERE Item = 'b'", "a.html") == [[50]]


def test_a_row_whose_formula_adds_up_its_column_is_a_total(ask):
    assert ask(workbook([5, 6, "=SUM(C2:C3)", 4]), "sum(V) FROM t1", "a.xlsx") == [[15]]


def test_a_formula_that_was_saved_with_zero_has_no_result(ask):
    book = workbook([5, 6, "=B4*9"])
    assert "without their results" in ask(book, "sum(V) FROM t1", "a.xlsx")
    assert ask(book, "sum(Qty) FROM t1", "a.xlsx") == [[6]]


@pytest.mark.parametrize(
    ("text", "codes"),
    [("a,b\nx,1\ny,1,200\nz,3", ["long_rows"]), ("a,b\nx,1,\ny,2,", []), ("Title\na,b\nx,1\ny,2", [])],
)
def test_a_row_that_is_longer_than_its_header_is_reported(project, text, codes):
    document = readers.read(text.encode(), "a.csv", project.settings.reading)
    assert [*document.blocks] and [notice.problem.code for notice in document.notices] == codes


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT sum("Amuont") FROM t1',
        "DELETE FROM t1",
        "WITH x AS (SELECT 1) DELETE FROM t1",
        "SELECT 1; SELECT 2",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA database_list",
        "SELECT * FROM pragma_database_list",
        "SELECT * FROM sqlite_master",
        "SELECT * FROM files",
        "SELECT load_extension('x')",
        "SELECT zeroblob(900000000) || 'x'",
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT count(*) FROM n",
        "SELECT * FROM _readings",
        "SELECT 1 FROM t1" + " JOIN t1" * 40,
        "",
    ],
)
def test_anything_but_one_bounded_select_is_refused_with_the_columns_and_a_row(query, monkeypatch, sql):
    monkeypatch.setattr(querying, "SECONDS", 1)
    with pytest.raises(UsageError) as caught:
        query(["5", "6"], sql)
    assert caught.value.problem.code == "bad_sql"
    assert '"V" number' in caught.value.problem.remedy and '["item 0", 5]' in caught.value.problem.remedy


@pytest.mark.parametrize(
    "sql", ['SELECT sum("Cost 8") FROM t1', "SELECT t.[cost 8] FROM t1 AS t", 'SELECT "Cost 8" FROM costs']
)
def test_an_error_shows_the_table_that_has_the_column(project, sql):
    project.put_file(
        "a.md", "\n".join(f"| Item | Cost {n} |\n|--|--|\n| pen | {n} |\n" for n in range(1, 10))
    )
    with pytest.raises(UsageError) as caught:
        project.view.query("a.md", sql)
    remedy = caught.value.problem.remedy
    assert 't8 has "Item" text, "Cost 8" number' in remedy and "t9 has" not in remedy
    assert ("t1 has" in remedy) == ("t1" in sql)


def test_the_result_is_limited(query):
    assert [query(["1", "2", "3"], limit=limit).truncated for limit in (2, 3)] == [True, False]


def test_a_query_sees_the_current_version_and_old_copies_are_deleted(project, query):
    assert [query(cells, "SELECT sum(V) FROM t1").rows for cells in (["1", "2"], ["0.1", "0.2"])] == [
        [[3]],
        [[0.3]],
    ]
    with project.ledger.transaction() as db:
        (live,) = db.execute("SELECT live FROM files WHERE path = 'a.md'").fetchone()
        db.execute("DELETE FROM versions WHERE id NOT IN (SELECT live FROM files)")
        copies.prune(db, project.settings.state)
        kept = {str(each) for (each,) in db.execute("SELECT live FROM files")}
    assert (
        {str(live)}
        <= {path.name.partition("-")[0] for path in project.settings.state.glob("tables/*")}
        <= kept
    )


@pytest.mark.parametrize(
    "damage", [lambda data: data[:5000], lambda data: data.replace(b"item 1", b"itex 1")]
)
def test_a_damaged_copy_is_made_again(project, query, damage):
    query(["5", "6"])
    for path in project.settings.state.glob("tables/*"):
        path.write_bytes(damage(path.read_bytes()))
    assert project.view.query("a.md", "SELECT V FROM t1 WHERE Item = 'item 1'").rows == [[6]]


def test_simultaneous_first_queries_make_one_copy(project, monkeypatch):
    loads, load = [], copies.load
    monkeypatch.setattr(copies, "load", lambda *given: loads.append(1) or load(*given))
    project.put_file("a.csv", "Item,V\n" + "Pen,1\n" * 300)
    with ThreadPoolExecutor(3) as pool:
        assert [len(each.tables) for each in pool.map(project.view.outline, ["a.csv"] * 3)] == [1] * 3
    assert loads == [1]


def test_a_model_is_told_which_table_it_read_and_in_which_unit(project):
    table = "<table><caption>{}</caption><tr><th>Shop<th>Sum<tr><td>Quay<td>${}<tr><td>Mill<td>$2</table>"
    project.put_file("a.html", table.format("Sales", 5) + table.format("Costs (in thousands)", 7))
    answer = DocumentTools(project.view, NAMES).query_table("a.html", 'SELECT sum("Sum") FROM t2')
    assert answer.structured["citation"].startswith("a.html, Costs")
    assert 'source="a.html, Costs' in answer.text and "Sales" not in answer.text
    assert "in thousands" in answer.text and '"Sum" number $' in answer.text


def test_a_percent_sign_on_the_first_row_only_is_the_unit_of_a_column_of_percentages(project):
    project.put_file("a.csv", "Area,Percent change\nNorth,10.9%\nSouth,(5.8)\nEast,1.5\nWest,2.5\n")
    assert project.view.query("a.csv", 'SELECT max("Percent change") FROM t1').rows == [[10.9]]


def test_random_tables_have_no_totals():
    generator = random.Random(17)
    for rows, columns, largest in itertools.product((5, 60, 200), (1, 4, 18), (50, 100_000)):
        figures = ([generator.randrange(largest) for _ in range(columns)] for _ in range(rows))
        assert sums.sum_rows([sums.FigureRow(n, row, ()) for n, row in enumerate(figures)]) == []


def test_columns_past_sqlites_limit_are_not_dropped_in_silence(project, ask):
    table = "\n".join(map(",".join, [[f"M{n}" for n in range(2_002)], *([cell] * 2_002 for cell in "159")]))
    assert "first 2,000 columns" in ask(table, "* FROM t1")
    assert project.view.query("a.csv", "SELECT sum(M1999) FROM t1").rows == [[15]]
    with pytest.raises(UsageError, match="lacks 2 more columns"):
        project.view.query("a.csv", "SELECT sum(M2001) FROM t1")
