import itertools
import random

import pytest

from dropdex.api.tools import NAMES, DocumentTools
from dropdex.errors import UsageError
from dropdex.library import tables
from dropdex.library.tables import copies, sums
from tests.unit.search.indexed_project import IndexedProject, embed


@pytest.fixture
def project(tmp_path):
    return IndexedProject(tmp_path, lambda text: embed("any"))


@pytest.fixture
def query(project):
    def query(cells, sql='SELECT "V" FROM t1', **options):
        rows = "".join(f"| item {n} | {cell} |\n" for n, cell in enumerate(cells))
        project.put_file("a.md", f"| Item | V |\n|--|--|\n{rows}")
        return project.view.query("a.md", sql, **options)

    return query


@pytest.mark.parametrize(
    ("cells", "values", "warning"),
    [
        (["1.250,50 €", "3,00 €", "1.000 €"], [1250.5, 3, 1000], None),
        (["$1,250.50", "(45)", "-$3", "$ (2.5)"], [1250.5, -45, -3, -2.5], None),
        (["12%", "7.5 %", ""], [12, 7.5, None], None),
        (["1 250,5", "1'000", "45-"], [1250.5, 1000, -45], None),
        (["1,23,456.5", "0.125", "1e3"], [123456.5, 0.125, 1000], None),
        (["$1,250", "$900"], [1250, 900], None),
        (["31/01/2014", "01/02/2014"], ["2014-01-31", "2014-02-01"], None),
        (["1/31/14 2:05 PM", "2/1/14"], ["2014-01-31 14:05", "2014-02-01"], None),
        (["5/19/2006 0:00:00", "5/20/2006 12:00 AM"], ["2006-05-19", "2006-05-20"], None),
        (["3 Mar 2014", "March 4, 2014", "05.03.2014"], ["2014-03-03", "2014-03-04", "2014-03-05"], None),
        (["007", "12"], ["007", "12"], None),
        (["12345678901234567", "5"], ["12345678901234567", "5"], None),
        (["4006381333931", "4006381333932"], ["4006381333931", "4006381333932"], None),
        (["INV1001", "INV-1002"], ["INV1001", "INV-1002"], None),
        (["1,250", "3,400"], [1250, 3400], "ambiguous_column"),
        (["01/02/2014", "03/04/2014"], ["01/02/2014", "03/04/2014"], "ambiguous_column"),
        (["1.5", "2,5"], ["1.5", "2,5"], "ambiguous_column"),
        (["$5", "5 €"], ["$5", "5 €"], "ambiguous_column"),
        (["£2.5m", "£0.75m"], [2.5, 0.75], None),
        (["$1.2 M", "$300 K"], ["$1.2 M", "$300 K"], "ambiguous_column"),
        (["100 million", "100 000", "500"], [None, 100000, 500], "unreadable_cells"),
        (["2 million", "3.5 million", "500"], [2, 3.5, None], "unreadable_cells"),
        (["8", "7.5", "30 min"], [8, 7.5, None], "unreadable_cells"),
        (["$8", "7.5", "31"], [8, 7.5, 31], None),
        (["**12,760.5", "*2.5", "–243†"], [12760.5, 2.5, -243], None),
        (["****1234", "****5678"], ["****1234", "****5678"], None),
        (["3.597", "847", "12"], [3597, 847, 12], "ambiguous_column"),
        (["25/04/65", "30/11/88"], ["2065-04-25", "1988-11-30"], "ambiguous_column"),
        (["10%", "0.2", "35%"], [10, 0.2, 35], "ambiguous_column"),
        (["10", "20", "30", "VAT 20%"], [10, 20, 30, None], "unreadable_cells"),
        (["10", "20", "30", "see note", "n/a"], [10, 20, 30, None, None], "unreadable_cells"),
    ],
)
def test_a_column_is_typed_only_where_its_cells_agree(query, cells, values, warning):
    result = query(cells)
    assert [value for (value,) in result.rows] == values
    assert [each.code for each in result.warnings] == [warning] * bool(warning)


def test_other_columns_settle_the_decimal_mark(project):
    project.put_file("a.csv", "Item;Stock;Price\nBolt;1.250;0,50\nNut;2.000;1,25\n")
    result = project.view.query("a.csv", "SELECT sum(Stock * Price) FROM t1")
    assert (result.rows, result.warnings) == ([[3125]], [])


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["2026-01-02", "03/02/2026", "2026-05-02"], "like 03/02/2026."),
        (["02/03/2014", "31/01/2014", "01/30/2014"], "like 31/01/2014 and 01/30/2014."),
    ],
)
def test_the_doubtful_dates_are_named(query, cells, named):
    assert query(cells).warnings[0].message.endswith(named)


def test_a_row_that_is_longer_than_the_header_gives_a_warning(project):
    project.put_file("a.csv", "Name,Amount\nAcme,1,250.00\nBob,20\nCy,35\nDee,7\n")
    [warning] = project.view.query("a.csv", "SELECT sum(Amount) FROM t1").warnings
    assert "1 row longer than its header" in warning.message


@pytest.mark.parametrize("subtotals", [0, 2, 12])
@pytest.mark.parametrize("label", ["Total", "Grand total", ""])
def test_a_total_row_gives_a_warning_whose_remedy_works(project, label, subtotals):
    between = "".join(f"Subtotal {number},30\n" for number in range(subtotals))
    project.put_file("a.csv", f"Item,Cost\nBolt,10\nNut,20\n{between}Cog,5\n{label},35\n")
    [warning] = project.view.query("a.csv", "SELECT sum(Cost) FROM t1").warnings
    condition = warning.remedy.partition("WHERE")[2].rstrip(".")
    result = project.view.query("a.csv", f"SELECT sum(Cost) FROM t1 WHERE {condition}")
    assert (result.rows, result.warnings) == ([[35]], [])


@pytest.mark.parametrize(
    "sql", ["sum(V)", "avg(x) FROM (SELECT V x FROM t1) --", '"V" * 2', "CAST(V AS REAL)"]
)
def test_text_never_counts_as_zero_in_silence(query, sql):
    assert "text_as_number" in [each.code for each in query(["$5", "5 €"], f"SELECT {sql} FROM t1").warnings]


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
        "",
    ],
)
def test_anything_but_one_bounded_select_is_refused_with_the_columns_and_a_row(query, monkeypatch, sql):
    monkeypatch.setattr(tables, "SECONDS", 1)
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
    state = project.settings.state
    with project.ledger.transaction() as db:
        db.execute("DELETE FROM versions WHERE id NOT IN (SELECT live FROM files)")
        copies.prune(db, state)
    assert len(list((state / "tables").iterdir())) == 1


@pytest.mark.parametrize("label", ["Sum {}", "Week {} total"])
def test_the_remedy_for_many_totals_keeps_rows_that_only_contain_the_word(project, label):
    rows = "".join(f"Summer consumables,1\nTotalisator,2\n{label.format(n)},3\n" for n in range(12))
    project.put_file("a.csv", f"Item,Cost\n{rows}")
    [warning] = project.view.query("a.csv", "SELECT sum(Cost) FROM t1").warnings
    condition = warning.remedy.partition("WHERE")[2].rstrip(".")
    assert project.view.query("a.csv", f"SELECT sum(Cost) FROM t1 WHERE {condition}").rows == [[36]]


LEDGER = """Day,Sent,Units,In,Out,Name,Paid,Code
31/01/2014,2014-01-31 09:30,7,"£1,250.00",,ALLEN,TRUE,007
01/02/2014,2014-02-01 17:00,4,£10.00,£45.00,MÜLLER,FALSE,12
"""


@pytest.mark.parametrize(
    ("sql", "warning"),
    [
        ("sum(Units) / count(*) FROM t1", "integer_division"),
        ("Day FROM t1 WHERE Units / 8 > 0", "integer_division"),
        ("1.0 * sum(Units) / count(*), sum(\"In\") / 8, 'a/b' FROM t1 /* 1/2 */", None),
        ("Units / 2 FROM t1 WHERE Units = 4", None),
        ('sum("In" - Out) FROM t1', "empty_cells"),
        ('"In" - Out FROM t1', "empty_cells"),
        ('Day FROM t1 WHERE "In" - Out > 0', "empty_cells"),
        ('"In" - Out FROM t1 WHERE Units = 4', None),
        ('sum(t1."Out" + Units) FROM t1', "empty_cells"),
        ('sum("In" - coalesce(Out, 0)), sum("In") - sum(Out), sum("In" + Units) FROM t1', None),
        ("count(*) FROM t1 WHERE Day = '31/01/2014'", "mismatched_value"),
        ("count(*) FROM t1 WHERE Day LIKE '%/01/2014'", "mismatched_value"),
        ("count(*) FROM t1 WHERE Day NOT LIKE '2014/%'", "mismatched_value"),
        ("count(*) FROM t1 WHERE Day BETWEEN '2014-01-01' AND '2014-2-1'", "mismatched_value"),
        ("count(*) FROM t1 WHERE Day IN ('2014-01-31', '1 Feb 2014')", "mismatched_value"),
        ("count(*) FROM t1 WHERE Day >= '2014' AND Day LIKE '2014-01%' AND Day LIKE '%-01-%'", None),
        ("strftime('%d/%m/%Y', Day), 'x' FROM t1 WHERE Day <= '2014-01-31' AND 'a' = 'a'", None),
        ("count(*) FROM t1 WHERE \"In\" > '£1,000'", "mismatched_value"),
        ("count(*) FROM t1 WHERE Units = '7' OR Units LIKE '4%'", None),
        ("count(*) FROM t1 WHERE Sent <= '2014-01-31'", "mismatched_value"),
        ("count(*) FROM t1 WHERE Sent >= '2014-01-31' AND Sent < '2014-02-01'", None),
        ("count(*) FROM t1 WHERE date(Sent) = '2014-01-31'", None),
        ("count(*) FROM t1 WHERE strftime('%Y', Day) = 2014", "mismatched_value"),
        ("count(*) FROM t1 WHERE strftime('%Y', Day) = '2014' AND length(substr(Day, 1, 4)) = 4", None),
        ("count(*) FROM t1 WHERE CAST(strftime('%m', Day) AS INTEGER) = 1", None),
        ("count(*) FROM t1 WHERE Day >= 2014-01-01", "mismatched_value"),
        ("count(*) FROM t1 WHERE Day <= '2014-01'", "mismatched_value"),
        ("max(Day) - min(Day) FROM t1", "mismatched_value"),
        ("julianday(max(Day)) - julianday(min(Day)), max(Out) - min(Out) FROM t1", None),
        ("Name, sum(Units) s FROM t1 GROUP BY 1 HAVING s > '5'", "mismatched_value"),
        ("Name, sum(Units) AS s FROM t1 GROUP BY 1 HAVING s > 5 AND Name = 'ALLEN'", None),
        ("count(*) FROM t1 WHERE Name = 'Allen'", "mismatched_value"),
        ("count(*) FROM t1 WHERE Name IN ('ALLEN', 'Müller')", "mismatched_value"),
        ("count(*) FROM t1 WHERE Name = 'Allen' COLLATE NOCASE OR lower(Name) = 'allen'", None),
        ("count(*) FROM t1 WHERE Name = 'Nobody' OR Code = 12 OR Paid = 'TRUE'", None),
        ("count(*) FROM t1 WHERE Paid = TRUE", "mismatched_value"),
        ("count(*) FROM t1 WHERE Paid", "mismatched_value"),
        ("count(*) FROM t1 WHERE Code = 7", "mismatched_value"),
        ("count(*) FROM t1 WHERE Code > 9", "text_as_number"),
        ("sum('Units') FROM t1", "mismatched_value"),
        ("count(*) FROM t1 WHERE strftime('%m', date(Day)) = '1'", "mismatched_value"),
        ("strftime('%b', Day) FROM t1", "mismatched_value"),
        ("count(*) FROM t1 WHERE Day <= '2014' || '-12-31' AND Code <> ''", None),
        ("count(*) FROM t1 WHERE Out <> 45", "empty_cells"),
        ("count(*) FROM t1 WHERE (Out <> 45 OR Out IS NULL) AND Units <> 7", None),
        ('Name, sum("In") - sum(Out) FROM t1 GROUP BY 1', "empty_cells"),
    ],
)
def test_sql_that_runs_and_misleads_gives_a_warning(project, sql, warning):
    project.put_file("a.csv", LEDGER)
    result = project.view.query("a.csv", f"SELECT {sql}")
    assert [each.code for each in result.warnings] == [warning] * bool(warning)


def test_a_model_is_told_which_table_it_read_and_in_which_unit(project):
    table = "<table><caption>{}</caption><tr><th>Shop<th>Sum<tr><td>Quay<td>${}<tr><td>Mill<td>$2</table>"
    project.put_file("a.html", table.format("Sales", 5) + table.format("Costs (in thousands)", 7))
    answer = DocumentTools(project.view, NAMES).query_table("a.html", 'SELECT sum("Sum") FROM t2')
    assert answer.structured["citation"].startswith("a.html, Costs")
    assert 'source="a.html, Costs' in answer.text and "Sales" not in answer.text
    assert "in thousands" in answer.text and '"Sum" number $' in answer.text


def test_the_warnings_of_a_wide_table_take_little_of_a_prompt(project):
    rows = [[f"M{n}" for n in range(100)], *([cell] * 100 for cell in ("1", "2", "3", "missing"))]
    project.put_file("a.csv", "\n".join(",".join([f"r{'x' * n}", *row]) for n, row in enumerate(rows)))
    text = DocumentTools(project.view, NAMES).query_table("a.csv", "SELECT * FROM t1 LIMIT 1").text
    assert text.count("'missing'") == 3 and "97 more of this kind" in text


@pytest.mark.parametrize("condition", ["Name LIKE '%müller%'", "lower(Name) = 'müller'"])
def test_case_is_ignored_in_any_alphabet(project, condition):
    project.put_file("a.csv", LEDGER)
    assert project.view.query("a.csv", f"SELECT Units FROM t1 WHERE {condition}").rows == [[4]]


def test_a_percent_sign_on_the_first_row_only_is_the_unit_of_a_column_of_percentages(project):
    project.put_file("a.csv", "Area,Percent change\nNorth,10.9%\nSouth,(5.8)\nEast,1.5\nWest,2.5\n")
    assert project.view.query("a.csv", 'SELECT max("Percent change") FROM t1').rows == [[10.9]]


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        ("Health,14953 Drugs,52563 Devices,27427 Worldwide,94943", 94943),
        ("Nation,94943 Health,14953 Drugs,52563 Devices,27427", 94943),
        ("US,16961 Abroad,20712 Care,37673 US,73751 Abroad,57883 Drugs,131634 World,169307", 169307),
    ],
)
def test_a_total_is_found_by_its_figures_whatever_its_label(project, rows, total):
    project.put_file("a.csv", "\n".join(["Segment,Sales", *rows.split()]))
    [warning] = project.view.query("a.csv", "SELECT sum(Sales) FROM t1").warnings
    condition = warning.remedy.partition("WHERE")[2].rstrip(".")
    assert project.view.query("a.csv", f"SELECT sum(Sales) FROM t1 WHERE {condition}").rows == [[total]]


@pytest.mark.parametrize(
    "cells", [["10", "20", "30"], ["26718", "26718", "53436"], ["120", "45", "165", "7"]]
)
def test_a_sum_that_may_be_chance_is_no_total(query, cells):
    assert query(cells, "SELECT sum(V) FROM t1").warnings == []


@pytest.mark.parametrize(
    "cells",
    [
        ["125437.19", "1.50", "125437.19", "60"],
        ["1234.56", "500", "-500", "1234.56", "60"],
        ["48211701", "111", "48211702", "60"],
    ],
)
def test_a_figure_that_only_repeats_another_is_no_total(query, cells):
    assert query(cells, "SELECT sum(V) FROM t1").warnings == []


def test_random_tables_have_no_totals():
    generator = random.Random(17)
    for rows, columns, largest in itertools.product((5, 60, 200), (1, 4, 18), (50, 100_000)):
        figures = ([generator.randrange(largest) for _ in range(columns)] for _ in range(rows))
        assert sums.sum_rows([sums.Row(n, row, ()) for n, row in enumerate(figures)]).totals == []


@pytest.mark.parametrize(
    ("sql", "codes"),
    [
        ("sum(Age) FROM t1 WHERE Name <> 'total' COLLATE NOCASE", []),
        ("Age FROM t1 WHERE Name = 'Bo'", []),
        ("max(Age) FROM t1", ["total_row"]),
        ("count(*) FROM t1 WHERE Name <> 'Total'", ["note_row"]),
    ],
)
def test_totals_and_notes_give_a_warning_only_if_they_change_the_result(project, sql, codes):
    project.put_file(
        "a.csv", "Name,Job,Age\nAl,cook,31\nBo,chef,42\nCy,cook,27\nTotal,all,100\nAges are guessed,,\n"
    )
    assert [each.code for each in project.view.query("a.csv", f"SELECT {sql}").warnings] == codes


def test_in_a_budget_the_remedy_keeps_only_the_lowest_level(project):
    lines, total = ["Group,Item,Amount"], 0
    for group, amounts in enumerate([(43687.9, 15701.3), (1190.3, 21471.1), (7361.6, 5732.7), (81.4, 9.3)]):
        lines += [f"G{group},,{sum(amounts) + (group == 3) * 0.1:.1f}", *(f",Item {a},{a}" for a in amounts)]
        total += sum(amounts)
    project.put_file("a.csv", "\n".join(lines))
    [warning] = project.view.query("a.csv", "SELECT sum(Amount) FROM t1").warnings
    condition = warning.remedy.partition("WHERE")[2].rstrip(".")
    assert project.view.query("a.csv", f"SELECT sum(Amount) FROM t1 WHERE {condition}").rows == [
        [round(total, 1)]
    ]


@pytest.mark.parametrize(
    ("sql", "warned"), [("sum(2025)", True), ("2025 - 2024", True), ('sum("2025")', False)]
)
def test_a_year_that_names_a_column_needs_quotes(project, sql, warned):
    project.put_file(
        "a.md", "| Line | 2024 | 2025 |\n|--|--|--|\n| Wages | 400 | 470 |\n| Rent | 100 | 110 |"
    )
    assert bool(project.view.query("a.md", f"SELECT {sql} FROM t1").warnings) == warned


@pytest.mark.parametrize(
    ("cells", "warned"),
    [
        (["8:15", "10:45"], True),
        (["Mar-25", "Apr-25"], True),
        (["£85.50", "£120.00", "Due", "VAT"], True),
        (["Al", "B2"], False),
    ],
)
def test_text_that_stands_for_figures_is_not_sorted_in_silence(query, cells, warned):
    assert bool(query(cells, "SELECT Item FROM t1 ORDER BY V").warnings) == warned


@pytest.mark.parametrize("header", ["RowID,Item", "rowid,OID"])
def test_a_column_may_have_the_name_of_sqlites_row_number(project, header):
    project.put_file("a.csv", f"{header},Cost\n101,Bolt,14953\n102,Nut,52563\n103,Cog,27427\n,All,94943\n")
    [warning] = project.view.query("a.csv", "SELECT sum(Cost) FROM t1").warnings
    condition = warning.remedy.partition("WHERE")[2].rstrip(".")
    assert project.view.query("a.csv", f"SELECT sum(Cost) FROM t1 WHERE {condition}").rows == [[94943]]


def test_a_supplier_named_total_is_no_total(project):
    rows = "2025-01-03,Total Gas,1200\n2025-01-15,Staples,45\n2025-01-16,Birch,7\n,Total January,1252\n"
    project.put_file("a.csv", f"Day,Supplier,Paid\n{rows}")
    [warning] = project.view.query("a.csv", "SELECT sum(Paid) FROM t1").warnings
    assert "Total January" in warning.remedy and "Gas" not in warning.remedy


def test_a_label_on_the_first_row_of_its_group_gives_a_warning_whose_remedy_works(project):
    project.put_file("a.csv", "Dept,Item,Cost\nHR,Ads,110\n,Desks,75\n,Tea,200\nIT,Disks,90\n,Cables,31\n")
    [warning] = project.view.query("a.csv", "SELECT sum(Cost) FROM t1 WHERE Dept = 'HR'").warnings
    label = warning.remedy.removeprefix("That label is ").rstrip(".")
    assert project.view.query("a.csv", f"SELECT sum(Cost) FROM t1 WHERE {label} = 'HR'").rows == [[385]]


def test_a_table_may_have_as_many_columns_as_sqlite_allows(project):
    rows = [[f"M{n}" for n in range(2_000)], *([cell] * 2_000 for cell in ("1", "5", "9"))]
    project.put_file("a.csv", "\n".join(map(",".join, rows)))
    assert project.view.query("a.csv", "SELECT sum(M1999) FROM t1").rows == [[15]]
