import random

import pytest

from dropdex.library.tables.columns import TypedColumn
from dropdex.readers import metadata
from dropdex.readers.layout.values import Kind, kind_of
from dropdex.readers.tables import kinds
from dropdex.text import cells, vocabulary

KINDS = {
    "figure": "SEK 1,210|1 210,50 kr|12 NOK|(US$ 5)|-₹1,23,456|CHF 1'250|R1,200.00|500円|7.5 %|£2.5m|45-|1e3",
    "year": "1999|2026",
    "measure": "12 kg|3 months|100 million",
    "date": "31/01/2014|2014-01-31T10:00Z|Jan 31, 2014|3. März 2024|3 de marzo de 2024|1er août 2024|3-mrt-24",
    "period": "2023/24|2019 – 2020|03/2024|2024-03|31/31/2014|2024-01-01 10:00 UTC",
    "numeral": "10-20|<5|9:30|240¹|1,2,3",
    "code": "14A|1st",
    "placeholder": "–|$ —|n/a|N.A.|TBD|k. A.|#DIV/0!",
    "text": "INV 1001|INV1001|CAD-101|VAT 20%|R2|12 Boxes 2020|3 jui 2024|Marketing 5, 2020|EUR|$",
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_cell_is_told_from_its_look_alikes(kind):
    texts = KINDS[kind].split("|")
    assert {text: cells.kind(text) for text in texts} == dict.fromkeys(texts, kind)


def random_cells(seed):
    """Figures and dates, of which many are spoilt by one of their parts."""
    pick = random.Random(seed).choice
    figure = [
        ["", "", "", "-", "(", "*", "<"],
        ["", "", "$", "€ ", "SEK ", "ZAR\u00a0", "kr. ", "HK$", "INV ", "VAT ", "₩"],
        ["7", "1,210", "1.210,50", "12 500", "1'000.5", ".25", "2024", "1,2,3", "10-20", "３５", "1e3"],
        ["", "", "", "%", " PLN", "€", " kg", "m", "A", "¹"],
        ["", "", "", ")", "†"],
    ]
    date = [
        ["3", "13", "31", "32", "2024", "May", "Okt."],
        ["/", "-", ".", " "],
        ["2", "02", "12", "13", "Feb", "maggio", "Box", "4,"],
        ["/", "-", ".", " "],
        ["2024", "24", "5"],
        ["", "", "", " 14:05", "T09:00:00Z", " noon"],
    ]
    return {"".join(map(pick, parts)) for parts in (figure, date) for _ in range(2_500)}


def sql_type(cell):
    """Of a column whose other cells settle the order of day and month, if the cell leaves it open."""
    for others in ([], ["31/01/2014"]):
        column = TypedColumn("V")
        column.see([cell, cell, *others])
        column.decide(None)
        if column.column.type != "text" and column.convert([cell])[0] not in (
            [None],
            [cell] * (column.column.type == "number"),
        ):
            return column.column.type
    return "text"


def test_readers_and_sql_agree_on_figures_and_dates():
    types = {"figure": "number", "year": "number", "measure": "number", "date": "date"}
    found = {cell: (cells.kind(cell), sql_type(cell)) for cell in random_cells(24)}
    assert {kind for kind, _ in found.values()} >= set(KINDS) - {"placeholder", "year"}
    for cell, (kind, in_sql) in found.items():
        assert in_sql == types.get(kind, "text"), cell
        if kind == "figure":
            assert (kinds.kind(cell), kind_of(cell) is Kind.WORDS) == ("number", False), cell
        elif kind == "date":
            assert (kinds.kind(cell), kind_of(cell) is Kind.AMOUNT) == ("date", False), cell


@pytest.mark.parametrize(
    ("line", "rest", "unit"),
    [
        ("(in millions)", "", "in millions"),
        ("Dollars in thousands, except per share", "", "Dollars in thousands, except per share"),
        ("Table 2: Costs by region (SEK million)", "Table 2: Costs by region", "SEK million"),
        ("Umsatz (in Mio. EUR)", "Umsatz", "in Mio. EUR"),
        ("(en milliers d'euros)", "", "en milliers d'euros"),
        ("Importi in migliaia di euro", "", "Importi in migliaia di euro"),
        ("Amounts in DKK", "", "Amounts in DKK"),
        ("£'000", "", "£'000"),
        ("Unit: tonnes", "", "Unit: tonnes"),
        ("Sales in USA", "Sales in USA", ""),
        ("Our costs are now counted in millions", "Our costs are now counted in millions", ""),
        ("Staff (full time)", "Staff (full time)", ""),
    ],
)
def test_a_unit_is_taken_from_its_line_without_brackets(line, rest, unit):
    assert vocabulary.split_unit(line) == (rest, unit)


def test_a_numbered_caption_is_told_from_a_sentence():
    captions = [
        "Table 1: Sales",
        "TABLE IV",
        "Tabelle 2.1 Umsatz",
        "Tableau 3 : ventes",
        "Tabela 4. custos",
        "表1",
    ]
    others = [
        "Table 2 shows sales",
        "Table 2.1 shows sales",
        "Table 2, however, differs",
        "Table of contents",
    ]
    assert list(filter(vocabulary.is_caption, captions + others)) == captions


def test_a_default_title_is_told_from_an_own_one():
    defaults = [
        "Untitled",
        "Presentazione standard di PowerPoint",
        "Microsoft Word - a",
        "Mappe1",
        "(no title)",
    ]
    own = ["Presentation skills", "Book 2024", "Title deeds", "Layout", "Node.js"]
    assert list(filter(vocabulary.is_default_title, defaults + own)) == defaults


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("3. März 2026", "2026-03-03"),
        ("31/01/2026", "2026-01-31"),
        ("03/04/2026", None),
        ("10.11.12", None),
    ],
)
def test_a_document_has_a_date_only_if_it_is_sure(text, day):
    assert metadata.properties([("date", text)]).date == day
