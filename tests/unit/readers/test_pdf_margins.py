"""Running headers and footers are kept once."""

import re

import pytest

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from tests.integration.judging import has
from tests.unit.readers.test_pdf_headings import BOLD, page, prose


def pages_with(blocks, text):
    return [block.page for block in blocks if text in (block.shown.text if block.shown else block.text)]


def statement(pdf, accounts, size=10):
    def one(number, account):
        margins = [
            (72, 770, f"Account {account}", size),
            (72, 30, "Prices exclude VAT"),
            (500, 30, str(number)),
        ]
        return [*margins, *page(("Fees", BOLD), prose(f"n{number}"))]

    return pdf(*(one(*each) for each in enumerate(accounts, 1)))


@pytest.mark.parametrize("size", [10, 18])
def test_a_header_and_a_footer_are_kept_once_under_no_heading(read, pdf, size):
    blocks = read(statement(pdf, "AAAAAA", size), "a.pdf").blocks
    kept = [(b.kind, b.text, b.page, b.headings) for b in blocks if b.headings != ("Fees",)]
    assert kept == [("line", "Account A", 1, ()), ("line", "Prices exclude VAT", 6, ())]


@pytest.mark.parametrize(
    ("accounts", "expected"), [("AAABBBAAA", [1, 4, 7]), ("ABABABAB", [1, 2]), ("123456", [1, 2, 3, 4, 5, 6])]
)
def test_a_header_is_kept_where_it_changes_wherever_a_job_starts(pdf, accounts, expected):
    data = statement(pdf, accounts)
    whole, rest = (list(readers.read(data, "a.pdf", ReaderSettings(), start).blocks) for start in (1, 5))
    assert pages_with(whole, "Account") == expected
    assert rest == [block for block in whole if block.page >= 5]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Report of {} March 2025", [1, 2, 3]),
        ("0{}/03/2025", [1, 2, 3]),
        ("55019{}", [1, 2, 3]),
        ("2025", [1]),
    ],
)
def test_a_date_or_a_code_is_no_page_number(read, pdf, header, expected):
    data = pdf(*([(72, 770, header.format(n)), *page(prose("day"))] for n in (1, 2, 3)))
    assert pages_with(read(data, "a.pdf").blocks, "5") == expected


def test_a_footer_of_several_columns_is_kept_once(read, pdf):
    footer = [
        (72 + 120 * n, 30, text) for n, text in enumerate(["Hale Ltd", "Leeds", "Bank of York", "VAT 77"])
    ]
    data = pdf(*([*page(prose(f"n{n}")), *footer] for n in (1, 2, 3)))
    result = read(data, "a.pdf")
    assert pages_with(result.blocks, "Hale Ltd") == [3]
    assert re.split(" {2,}", result.shown.splitlines()[-1]) == [text for _, _, text in footer]


def test_a_header_does_not_part_a_sentence(read, pdf):
    later = [[(72, 770, "Hire terms"), *page(f"ends on page {n}.")] for n in (2, 3)]
    texts = read(pdf(page("The sentence"), *later), "a.pdf").texts
    assert texts == ["The sentence", "ends on page 2.", "Hire terms", "ends on page 3."]


def test_a_tables_column_names_and_last_row_are_no_running_lines(read, pdf):
    def one(number):
        rows = [(770, "Item", "Price"), *((745 - 14 * n, f"Bolt {number}{n}", f"{n}.50") for n in range(5))]
        return [item for y, a, b in [*rows, (40, "Postage", "4.00")] for item in ((72, y, a), (300, y, b))]

    blocks = read(pdf(*map(one, (1, 2, 3))), "a.pdf").blocks
    assert pages_with(blocks, "Price") == pages_with(blocks, "Postage") == [1, 2, 3]


def test_a_footers_values_stay_under_their_labels(read, pdf):
    footer = [(72, 42, "Telephone"), (300, 42, "Account"), (72, 30, "0113 496"), (300, 30, "55-0192")]
    data = pdf(*([*footer, *page(prose(f"n{n}"), prose("more"))] for n in range(3)))
    assert has(read(data, "a.pdf").shown, "Account: 55-0192")
