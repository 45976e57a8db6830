import pytest

SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{full}:1.0"'
    for name, full in {"office": "office", "table": "table", "text": "text", "draw": "drawing"}.items()
)


@pytest.fixture
def opendocument(zipped):
    def opendocument(kind, body, **parts):
        content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
        content = f"<office:document-content {SPACES}>{content}</office:document-content>"
        return zipped(
            {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content, **parts}
        )

    return opendocument


def cell(shown, attributes="", inner=""):
    return f"<table:table-cell {attributes}>{inner}<text:p>{shown}</text:p></table:table-cell>"


def row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def sheet(*rows):
    return f'<table:table table:name="Fees">{"".join(rows)}</table:table>'


@pytest.mark.parametrize(
    ("kind", "value", "shown", "expected"),
    [
        ("currency", "1250.505", "1.250,51 €", "1250.505 €"),
        ("currency", "-45", "-$45.00", "-$45.00"),
        ("percentage", "0.125", "13%", "12.5%"),
        ("percentage", "0", "0.0%", "0.0%"),
        ("currency", "0", "0,00 €", "0.00 €"),
        ("float", "0.004", "0.00", "0.004"),
        ("float", "1250", "1,250", "1250"),
        ("float", "7", "007", "007"),
        ("float", "1200000", "1.2 M", "1.2 M"),
        ("date", "2026-03-04", "04/03/26", "2026-03-04"),
    ],
)
def test_a_value_keeps_its_unit_its_row_and_no_comment(read, opendocument, kind, value, shown, expected):
    typed = f'office:value-type="{kind}" office:{"date-" * (kind == "date")}value="{value}"'
    note = "<office:annotation><text:p>Check</text:p></office:annotation>"
    rows = (
        row(cell(""), repeats=4),
        row(cell("Item"), cell("Fee")),
        row(cell("Visa"), cell(shown, typed, note)),
    )
    data = opendocument("spreadsheet", sheet(*rows, row(cell(""), repeats=1_048_000)))
    result = read(data, "a.ods", include=("comments",))
    assert result.texts == [f"Item: Visa | Fee: {expected}", "Comment: Check"]
    assert {(block.sheet, block.row) for block in result.blocks} == {("Fees", 6)}


def test_a_cell_repeated_a_billion_times_is_refused(problem, opendocument):
    rows = row(cell("x", 'table:number-columns-repeated="9999"'), repeats=999_999)
    assert problem(opendocument("spreadsheet", sheet(rows)), "a.ods").code == "too_large"


def test_an_empty_slide_keeps_its_number(read, opendocument):
    def frame(text, role=""):
        return f'<draw:frame draw:class="{role}"><draw:text-box><text:p>{text}</text:p></draw:text-box></draw:frame>'

    slide = f"{frame('Body')}{frame('Plan', 'title')}{frame('2', 'page-number')}<draw:notes>{frame('Say')}</draw:notes>"
    result = read(opendocument("presentation", f"<draw:page/><draw:page>{slide}</draw:page>"), "a.odp")
    assert [(b.text, b.page, b.headings) for b in result.blocks] == [
        (t, 2, ("Plan",)) for t in ("Plan", "Body")
    ]
    assert result.left_out == {"NOTES": 1}


def test_a_text_has_headings_tables_and_notes_but_no_pages(read, opendocument):
    note = '<text:note text:id="n"><text:note-body><text:p>Since May.</text:p></text:note-body></text:note>'
    table = sheet(row(cell("Item"), cell("Fee")), row(cell("Visa"), cell("80")))
    body = f'<text:h text:outline-level="1">Fees</text:h><text:p>Due now.{note}</text:p>{table}'
    result = read(opendocument("text", body), "a.odt")
    assert result.texts == ["Fees", "Due now.", "Footnote: Since May.", "Item: Visa | Fee: 80"]
    assert {(block.headings, block.page) for block in result.blocks} == {(("Fees",), None)}


@pytest.mark.parametrize("kind", ["text", "spreadsheet", "presentation"])
def test_a_locked_file_needs_a_password(problem, opendocument, kind):
    manifest = {"META-INF/manifest.xml": "<manifest><file-entry><encryption-data/></file-entry></manifest>"}
    assert problem(opendocument(kind, "", **manifest), "a.odt").code == "needs_password"
