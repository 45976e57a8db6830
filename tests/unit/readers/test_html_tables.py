import pytest

STATEMENT = """<p><b>Results</b><p>(in thousands)<table>
    <tr><td><td colspan=5>Year to June<td>
    <tr><td><td colspan=2>2024<td><td colspan=2>2023<td>
    <tr><td>Sales<td>$<td>1,900<td><td>$<td>20<td>
    <tr><td>Loss<td><td>(53<td>)<td><td>(9<td>)%</table>"""


@pytest.mark.parametrize("name", ["a.html", "a.md"])
def test_a_statement_ties_each_figure_to_its_year(read, name):
    texts = read(STATEMENT.replace("<table>", "\n\n<table>"), name).texts
    assert [text for text in texts if "|" in text] == [
        "Sales | Year to June 2024: $1,900 | Year to June 2023: $20",
        "Loss | Year to June 2024: (53) | Year to June 2023: (9)%",
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (STATEMENT, "a.html"),
        ("**Results**\n\n(in thousands)\n\n| Item | 2024 |\n|-|-|\n| Sales | 9 |", "a.md"),
    ],
)
def test_a_title_and_unit_above_a_table_reach_its_rows(read, text, name):
    rows = [block for block in read(text, name).blocks if block.cells]
    assert {(row.headings, *row.shown.lead.splitlines()[:2]) for row in rows} == {
        ((), "Results", "(in thousands)")
    }


def test_an_ordinary_line_above_a_table_is_not_its_title(read):
    assert read("<p>Hello<table><tr><th>Part<th>Cost<tr><td>Bell<td>4", "a.html").blocks[-1].headings == ()


def test_a_caption_names_the_table(read):
    page = "<table><caption>Fares</caption><tr><th>Route<th>Cost<tr><td>North<td>4"
    assert read(page, "a.html").blocks[-1].table.caption == "Fares"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            "<tr><th rowspan=2>Route<th colspan=2>Adult<tr><th>Peak<th>Off<tr><th>North<td>4<td>3",
            "Route: North | Adult Peak: 4 | Adult Off: 3",
        ),
        (
            "<tr><td colspan=9>Prices<tr><td>Part<td>Cost<tr><td>Bell<td>4<tr><td>Pump<td>7",
            "Part: Pump | Cost: 7",
        ),
        ("<tr><th>Part<th>Cost<tr><th colspan=2>Bikes<tr><td>Bell<td>4", "Part: Bell | Cost: 4"),
        ("<tr><th>Part<th><th>Cost<tr><td>Bell<td>£<td>4", "Part: Bell | Cost: £4"),
        ("<tr><th>Test<th>Limit<th>Unit<tr><td>Salt<td>4<td>%", "Test: Salt | Limit: 4 | Unit: %"),
        ("<tr><td>(a)<td>Keep it dry.", "(a) Keep it dry."),
    ],
    ids=["two rows", "wide title", "section", "lone sign", "named sign", "indent"],
)
def test_the_last_row_has_its_own_labels(read, rows, expected):
    assert read(f"<table>{rows}</table>", "a.html").texts[-1] == expected


@pytest.mark.parametrize(
    "figure", ["{table}<figcaption>{caption}</figcaption>", "<figcaption><p>{caption}</figcaption>{table}"]
)
def test_a_table_has_the_caption_of_its_figure(read, figure):
    table = "<table><tr><th>Grade<th>Days<tr><td>A<td>{}</table>"
    figures = (
        figure.format(table=table.format(n), caption=name) for name, n in (("Holiday", 25), ("Illness", 5))
    )
    result = read("".join(f"<figure>{each}</figure>" for each in figures) + table.format(1), "a.html")
    rows = [(block.headings, block.cells[1][1]) for block in result.blocks if block.table]
    assert rows == [(("Holiday",), "25"), (("Illness",), "5"), ((), "1")]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><td rowspan=0>N<td>1<tr><td>2<tbody><tr><td>S<td>3", ["N 1", "N 2", "S 3"]),
        ("<tbody><tr><td rowspan=9>N<td>1</tbody><tr><td>S<td>3", ["N 1", "S 3"]),
        ('<tr><td rowspan=" 2px">N<td>1<tr><td>2<tr><td colspan=0>S<td>3', ["N 1", "N 2", "S 3"]),
        ("<tfoot><tr><td>All<td>4</tfoot><tbody><tr><td>N<td>4", ["N 4", "All 4"]),
    ],
    ids=["zero", "past its group", "junk", "foot first"],
)
def test_rows_are_spanned_and_ordered_as_in_a_browser(read, rows, expected):
    blocks = read(f"<table><thead><tr><th>Area<th>Sum</thead>{rows}</table>", "a.html").blocks
    assert [" ".join(block.values) for block in blocks] == expected


def test_bold_values_above_their_labels_are_not_a_header(read):
    rows = "<tr><td><b>Nevada</b><td><b>20-814</b><tr><td>(State of incorporation)<td>(Employer number)<tr><td>A<td>B"
    assert read(f"<table>{rows}</table>", "a.html").texts[0] == "Nevada | 20-814"
