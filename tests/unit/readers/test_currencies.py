import pytest

from dropdex.library.tables.columns import TypedColumn
from tests.documents import report

CODES = ["EUR", "SEK", "NOK", "PLN", "JPY", "INR", "BRL", "ZAR", "AED", "RMB"]
FORMS = [
    *(f"{currency} {{}}" for currency in [*CODES, "kr", "R", "Rs.", "€"]),
    *(f"{{}} {currency}" for currency in ["SEK", "CZK", "kr", "Ft", "€"]),
    *(f"{currency}{{}}" for currency in ["$", "R$", "HK$", "£", "¥", "DKK"]),
]


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_in_any_currency_and_format(read, monkeypatch, form):
    header, *body = report.ROWS
    body = [[label, *(form.format(cell.removeprefix("SEK ")) for cell in cells)] for label, *cells in body]
    monkeypatch.setattr(report, "ROWS", [header, *body])
    for extension in ("pdf", "html", "csv"):
        rows = [block for block in read(report.WRITERS[extension](), f"a.{extension}").blocks if block.table]
        assert [list(row.values) for row in rows] == body, extension
        assert {(row.table.columns, row.table.unit) for row in rows} == {(tuple(header), "in millions")}
    column, revenue = TypedColumn("Revenue"), [row[1] for row in body]
    column.see(revenue)
    column.decide(".")
    assert (column.convert(revenue)[0], column.column.unit) == ([1210, 2045, 960], form.format("").strip())
