import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

TABLE = [["id", "item", "price"], ["007", "Nut, hex", "4,50"], ["008", 'Bolt 3"; long', "1.200,00"]]
ROWS = ["id: 007 | item: Nut, hex | price: 4,50", 'id: 008 | item: Bolt 3"; long | price: 1.200,00']


def written(table, **dialect):
    csv.writer(buffer := io.StringIO(), **dialect).writerows(table)
    return buffer.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_every_dialect_gives_the_values_as_typed(read, delimiter, end, quoting):
    result = read(written(TABLE, delimiter=delimiter, lineterminator=end, quoting=quoting), "a.csv")
    assert (result.texts, result.warnings) == (ROWS, [])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```csv\na,b\n1,2\n```\n", ["a: 1 | b: 2"]),
        ("week,1,2,3\nAnn,8,8,7\n", ["week: Ann | 1: 8 | 2: 8 | 3: 7"]),
        ("ask,answer\nHow?,So\nWhat?,answer\n", ["ask: How? | answer: So", "ask: What? | answer: answer"]),
        ("sep=:\na:b\n1,5:2\n", ["a: 1,5 | b: 2"]),
        ('a, b\n1, "x, y"\n', ["a: 1 | b: x, y"]),
        ("1,5;2,5\n3,5;4,5\n", ["1,5 | 2,5", "3,5 | 4,5"]),
        ("1,Ann,4.5\n2,Bo,3\n", ["1 | Ann | 4.5", "2 | Bo | 3"]),
        ("Ann,ann@example.org\nBo,bo@example.org\n", ["Ann | ann@example.org", "Bo | bo@example.org"]),
        ("Land,2023,2024\nPeru,5,6.5\n", ["Land: Peru | 2023: 5 | 2024: 6.5"]),
        (",n,n\nx,1,2\n", ["x | n: 1 | n: 2"]),
        (
            "name,city,\nAnn,Rome,new\nBo,Oslo,old\n",
            ["name: Ann | city: Rome | new", "name: Bo | city: Oslo | old"],
        ),
        ("a,b,never used\n1,2,\n", ["a: 1 | b: 2", "never used"]),
        ("name,city\n", ["name | city"]),
        ("Price\n4,50\n12,00\n", ["Price: 4,50", "Price: 12,00"]),
        ("Name\nLee, Ann\nChen, Bo\n", ["Name: Lee, Ann", "Name: Chen, Bo"]),
        ('Name\n"Lee, Ann"\nBo\n', ["Name: Lee, Ann", "Name: Bo"]),
        ("Tags\nred;blue\ngreen\ngrey\n", ["Tags: red;blue", "Tags: green", "Tags: grey"]),
        ("Stock\nitem,qty\nnut,4\n", ["Stock", "item: nut | qty: 4"]),
        ("Owner:,Ann\nitem,qty,bin\nnut,4,A\n", ["Owner: Ann", "item: nut | qty: 4 | bin: A"]),
        (
            "Owner:,Ann\n\nitem,qty\nnut,4\nbolt,5\n",
            ["Owner: Ann", "item: nut | qty: 4", "item: bolt | qty: 5"],
        ),
        (",Sales,Costs\nLand,Q1,Q2\nPeru,1,2\n", ["Land: Peru | Sales Q1: 1 | Costs Q2: 2"]),
        ("a,b\n1,2\na,b\n3,4\n", ["a: 1 | b: 2", "a: 3 | b: 4"]),
        ("item,qty\nnut,4\n\ncity,rent\nRome,9\n", ["item: nut | qty: 4", "city: Rome | rent: 9"]),
        (
            "item,qty\nnut,4\n\npin,n/a\ncog,9\n",
            ["item: nut | qty: 4", "item: pin | qty: n/a", "item: cog | qty: 9"],
        ),
        ('a,b\n="007",x\n', ["a: 007 | b: x"]),
        ('a,b\n"Big" box,"say \\"hi\\", Bo"\n', ['a: "Big" box | b: say "hi", Bo']),
    ],
)
def test_an_untidy_table_is_read_as_a_person_would(read, text, expected):
    result = read(text, "a.csv")
    assert (result.texts, result.warnings) == (expected, [])


def test_a_row_that_is_longer_than_its_header_is_kept_with_a_warning(read):
    result = read("a,b\n1\n2,3,4\n5,6\n", "a.csv")
    assert (result.texts, result.warnings) == (["a: 1", "a: 2 | b: 3 | 4", "a: 5 | b: 6"], ["long_rows"])


def test_rows_are_numbered_as_a_spreadsheet_shows_them(read):
    blocks = read('sep=,\nStock list\n\nitem,note\nnut,"two\r\nlines"\n,\nbolt,x\n', "a.csv").blocks
    assert [block.row for block in blocks] == [1, 4, 6]
    assert blocks[1].cells[1] == ("note", "two\nlines")


def test_an_unclosed_quote_swallows_no_other_row(read):
    result = read('a,b\n1,"open\n2,x\n3,"y\nz"\n4,w\n', "a.csv")
    assert result.texts == ['a: 1 | b: "open', "a: 2 | b: x", "a: 3 | b: y\nz", "a: 4 | b: w"]
    assert "row 2" in result.document.notices[0].problem.message


def test_a_huge_cell_is_kept(read):
    assert read(f'a,b\n1,"{"word, " * 100_000}end"\n', "a.csv").blocks[0].cells[1][1].endswith("word, end")


def test_rules_fix_the_delimiter_and_the_header(read):
    assert read("Ann~Rome\nBo~Oslo\n", "a.txt", delimiter="~", header=False).texts == [
        "Ann | Rome",
        "Bo | Oslo",
    ]
    assert read("1,2\n3,4\n", "a.csv", header=True).texts == ["1: 3 | 2: 4"]


def test_the_row_limit_counts_filled_rows_and_not_lines(read, problem):
    assert len(read("a,b\n" + '1,"x\ny"\n\n' * 5, "a.csv", rows=5).blocks) == 5
    assert problem("a,b\n" + "1,2\n" * 6, "a.csv", rows=5).code == "too_large"


@pytest.mark.slow
@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.lists(st.text('ab1 ,;"\n', max_size=5), max_size=5), min_size=1, max_size=8))
def test_no_cell_is_dropped(table):
    from dropdex import readers
    from dropdex.config.settings import FileRule, ReaderSettings

    data = written([["x"], *table]).encode()
    blocks = readers.read(data, "a.csv", ReaderSettings(files=(FileRule("*", delimiter=","),))).blocks
    found = "".join(block.text + "".join(name + value for name, value in block.cells) for block in blocks)
    for cell in (cell for row in table for cell in row):
        assert "".join(cell.split()) in "".join(found.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SKU-1,Nut\nSKU-2,Pin\nSKU-30,Cog\n", ["SKU-1 | Nut", "SKU-2 | Pin", "SKU-30 | Cog"]),
        ("Do you ship abroad?,Yes\nWhy?,No\n", ["Do you ship abroad? | Yes", "Why? | No"]),
        ("Name,Where do you work?\nAnn,At home.\n", ["Name: Ann | Where do you work?: At home."]),
        ("Land,2024-01,02/2024\nPeru,5,6\n", ["Land: Peru | 2024-01: 5 | 02/2024: 6"]),
        (
            "Acme,,Private\n,,\nName,Team,Site\nAnn,HR,York\n",
            ["Acme Private", "Name: Ann | Team: HR | Site: York"],
        ),
        (
            "Team,Q1,,Q2,\n,Plan,Spent,Plan,Spent\nHR,1,2,3,4\n",
            ["Team: HR | Q1 Plan: 1 | Q1 Spent: 2 | Q2 Plan: 3 | Q2 Spent: 4"],
        ),
        ("Name:,Ann,Site:,York\nTeam:,HR,Boss:,Bo\n", ["Name: Ann | Site: York", "Team: HR | Boss: Bo"]),
        (",Total\nHR,4\nIT,5\n", ["HR | Total: 4", "IT | Total: 5"]),
        (",item,,qty\n,nut,,4\n", ["item: nut | qty: 4"]),
    ],
    ids=["codes", "questions", "survey", "months", "wide title", "two rows", "form", "corner", "spacers"],
)
def test_the_header_is_the_one_that_a_person_sees(read, text, expected):
    assert read(text, "a.csv").texts == expected


def test_a_header_that_nothing_confirms_is_shown_as_a_guess(read):
    assert read("Ann,Rome\nBo,Oslo\n", "a.csv").document.details["header"] == "row 1 (guessed)"


def test_a_certain_header_is_not_shown_as_a_guess(read):
    assert "header" not in read("Ann,Rome\nBo,Oslo\n", "a.csv", header=True).document.details
    assert "header" not in read("Name,Age\nBo,40\n", "a.csv").document.details


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_single_quotes_enclose_values(read, delimiter, quoting):
    table = [["name", "note"], ["Lee, Ann; Bo | Cy", 'says "hi"'], ["O'Hara", "two\nlines"]]
    result = read(written(table, delimiter=delimiter, quoting=quoting, quotechar="'"), "a.csv")
    assert [list(block.values) for block in result.blocks] == table[1:]


@pytest.mark.parametrize(
    "table",
    [
        [["id", "code"], ["'007", "'008"], ["'009", "'010"]],
        [["name", "height"], ["'t Hart", "6'"], ["Bo", "5'"], ["'s Jacob", "7"]],
        [["id", "tags"], ["1", "['a', 'b', 'c']"], ["2", "['d', 'e', 'f']"]],
        [["id", "word"], ["1", "'so'"], ["2", "no"], ["3", "yes"]],
    ],
)
def test_apostrophes_stay_in_their_values(read, table):
    assert [list(block.values) for block in read(written(table), "a.csv").blocks] == table[1:]
