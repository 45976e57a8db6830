import io
import struct
import zipfile

import pytest
import xlsxwriter
import xlwt

from dropdex.readers.formats.office.cell_values import cell_text

PRICES = [["Item", "Our cost", "Price"], ["Lamp", 60, 100], ["Desk", 70, 200], ["Sofa", 80, 300]]
HIDDEN = {"hidden": True}
URL = "https://example.org/lamp"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def xlsx(rows, change=lambda sheet, book: None, **options):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True, **options}) as book:
        sheet = book.add_worksheet("Main")
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        change(sheet, book)
    return buffer.getvalue()


def hiding(rows, numbers=(), columns=()):
    def change(sheet, _):
        for number in numbers:
            sheet.set_row(number - 1, options=HIDDEN)
        for column in columns:
            sheet.set_column(column, column, options=HIDDEN)

    return xlsx(rows, change)


def relationships(*pairs):
    links = (
        f'<Relationship Id="rId{at}" Type="{RELATIONS}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for at, (kind, target) in enumerate(pairs, 1)
    )
    return f"<Relationships>{''.join(links)}</Relationships>"


@pytest.fixture
def edited(zipped):
    def edited(data, old, new, **added):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        assert any(old.encode() in part for part in parts.values())
        return zipped(
            {name: part.replace(old.encode(), new.encode()) for name, part in parts.items()} | added
        )

    return edited


def _xlsx_twin(saved, zipped):
    def change(sheet, book):
        sheet.set_column("B:B", options=HIDDEN)
        sheet.set_row(2, options=HIDDEN)
        sheet.set_row(4, options=HIDDEN | {"level": 1})
        sheet.write_url("A2", URL, string="Lamp")
        sheet.write("C4", 300, book.add_format({"font_color": "white"}))
        book.add_worksheet("Pay").write("A1", "Salaries")
        book.worksheets()[1].very_hidden()
        book.add_worksheet("Empty").hide()

    return xlsx([*PRICES, ["Rug", 90, 400]], change)


def _xls_twin(saved, zipped):
    sheet = (book := xlwt.Workbook()).add_sheet("Main")
    for number, row in enumerate([*PRICES, ["Rug", 90, 400]]):
        for column, value in enumerate(row):
            sheet.write(number, column, value, xlwt.easyxf("font: colour white" if value == 300 else ""))
    sheet.col(1).hidden = sheet.row(2).hidden = sheet.row(4).hidden = True
    sheet.row(4).level = 1
    (pay := book.add_sheet("Pay")).write(0, 0, "Salaries")
    pay.visibility = 2
    return saved(book)


def record(kind, data=b""):
    return (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])) + bytes([len(data)]) + data


def wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def _xlsb_twin(saved, zipped, more=b""):
    def cell(at, value):
        start = struct.pack("<II", at, value == 300)
        if isinstance(value, str):
            return record(6, start + wide(value))
        return record(2, start + struct.pack("<i", value << 2 | 2))

    def rows(rows, flags):
        return b"".join(
            record(0, struct.pack("<IIHxB5x", number, 0, 300, flags.get(number, 0)))
            + b"".join(map(cell, range(9), row))
            for number, row in enumerate(rows)
        )

    def font(colour):
        return record(43, struct.pack("<4H4x", 220, 0, 400, 0) + b"\5\0\0\0" + colour + b"\xff\0" + wide("A"))

    styles = font(b"\0\0\0") + font(b"\xff\xff\xff") + record(45, bytes(20)) + record(617)
    styles += b"".join(record(47, struct.pack("<4H8x", 0, 0, index, 0)) for index in (0, 1))
    main = record(60, struct.pack("<4IH", 1, 1, 2000, 0, 1))
    main += rows([*PRICES, ["Rug", 90, 400]], {2: 0x10, 4: 0x11})
    main += record(494, struct.pack("<4I", 1, 1, 0, 0) + wide("rId1") + wide("")) + more
    sheets = enumerate([(0, "Main"), (2, "Pay")], 1)
    return zipped(
        {
            "[Content_Types].xml": "<Types/>",
            "xl/workbook.bin": b"".join(
                record(156, struct.pack("<II", state, at) + wide(f"rId{at}") + wide(name))
                for at, (state, name) in sheets
            ),
            "xl/_rels/workbook.bin.rels": relationships(
                ("worksheet", "a.bin"), ("worksheet", "b.bin"), ("styles", "styles.bin")
            ),
            "xl/_rels/a.bin.rels": relationships(("hyperlink", URL)),
            "xl/styles.bin": styles,
            "xl/a.bin": main,
            "xl/b.bin": rows([["Salaries"]], {}),
        }
    )


def ods(zipped, tables, styles=""):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    content = (
        f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{tables}</office:body>"
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
        }
    )


def ods_row(values, visibility="visible", styles=None):
    cells = "".join(
        f'<table:table-cell table:style-name="{(styles or {}).get(value, "")}"><text:p>{value}</text:p>'
        "</table:table-cell>"
        for value in values
    )
    return f'<table:table-row table:visibility="{visibility}">{cells}</table:table-row>'


def ods_style(name, family, properties):
    return f'<style:style style:name="{name}" style:family="{family}"><style:{properties}/></style:style>'


def _ods_twin(saved, zipped):
    styles = ods_style("white", "table-cell", 'text-properties color="#FFFFFF"')
    styles += ods_style("off", "table", 'table-properties table:display="false"')
    tables = f"""<table:table table:name="Main">
        <table:table-column/><table:table-column table:visibility="collapse"/>{ods_row(PRICES[0])}
        {ods_row([f'<text:a href="{URL}">Lamp</text:a>', 60, 100])}{ods_row(PRICES[2], "collapse")}
        {ods_row(PRICES[3], styles={300: "white"})}
        <table:table-row-group table:display="false">{ods_row(["Rug", 90, 400], "collapse")}</table:table-row-group>
        </table:table><table:table table:name="Pay" table:style-name="off">{ods_row(["Salaries"])}</table:table>"""
    return ods(zipped, tables, styles)


TWINS = {"a.xlsx": _xlsx_twin, "a.xls": _xls_twin, "a.xlsb": _xlsb_twin, "a.ods": _ods_twin}


@pytest.mark.parametrize("name", TWINS)
def test_only_what_a_workbook_shows_is_read(read, saved, zipped, name):
    result = read(TWINS[name](saved, zipped), name)
    assert result.texts == ["Item: Lamp | Price: 100", "Item: Sofa", "Item: Rug | Price: 400"]
    assert [(block.sheet, block.row) for block in result.blocks] == [("Main", 2), ("Main", 4), ("Main", 5)]
    assert result.left_out == {"HIDDEN_SHEET": 1, "HIDDEN_ROW": 1, "HIDDEN_COLUMN": 1, "HIDDEN_TEXT": 1}
    assert result.document.details["sheets"] == "1"


@pytest.mark.parametrize("name", TWINS)
def test_included_cells_are_labelled_and_their_columns_keep_plain_names(read, saved, zipped, name):
    result = read(TWINS[name](saved, zipped), name, include=("hidden",))
    assert result.texts[:3] == [
        "Item: Lamp | [Hidden column] Our cost: 60 | Price: 100",
        "[Hidden row] Item: Desk | Our cost: 70 | Price: 200",
        "Item: Sofa | [Hidden column] Our cost: 80 | [Hidden text] Price: 300",
    ]
    assert result.blocks[0].table.columns == ("Item", "Our cost", "Price")
    assert (result.texts[-1], result.blocks[-1].headings) == ("Salaries", ("Hidden sheet",))
    assert not result.left_out


@pytest.mark.parametrize("name", ["a.xlsx", "a.xlsb", "a.ods"])
def test_a_cell_keeps_its_link(read, saved, zipped, name):
    [link] = read(TWINS[name](saved, zipped), name).blocks[0].links
    assert (link.text, link.url) == ("Lamp", URL)


def test_the_link_of_a_hidden_column_is_left_out(read):
    def change(sheet, _):
        sheet.write_url("B2", "https://example.org/private", string="Lamp")
        sheet.write_formula("A2", f'=HYPERLINK("{URL}","Lamp")', value="Lamp")
        sheet.set_column("B:B", options=HIDDEN)

    assert [link.url for link in read(xlsx(PRICES, change), "a.xlsx").blocks[0].links] == [URL]


@pytest.mark.parametrize(("criteria", "rows"), [(True, [2, 3, 4]), (False, [2, 4])])
def test_rows_that_a_filter_hides_are_data(read, criteria, rows):
    def change(sheet, _):
        sheet.autofilter("A1:C4")
        if criteria:
            sheet.filter_column(0, "x != Desk")
        sheet.set_row(2, options=HIDDEN)
        sheet.set_row(4, options=HIDDEN)

    assert [block.row for block in read(xlsx([*PRICES, ["Rug", 1, 2]], change), "a.xlsx").blocks] == rows


def test_rows_that_the_filter_of_a_table_or_another_format_hides_are_data(read, edited, saved, zipped):
    def change(sheet, _):
        sheet.add_table("A1:C4", {"columns": [{"header": name} for name in PRICES[0]]})
        sheet.set_row(2, options=HIDDEN)

    criteria = '<autoFilter ref="A1:C4"><filterColumn colId="0"><top10 val="2"/></filterColumn></autoFilter>'
    rows = ods_row(PRICES[0]) + ods_row(PRICES[1]) + ods_row(PRICES[2], "filter")
    for name, data in {
        "a.xlsx": edited(xlsx(PRICES, change), '<autoFilter ref="A1:C4"/>', criteria),
        "a.xlsb": _xlsb_twin(saved, zipped, record(161, struct.pack("<4I", 0, 3, 0, 2)) + record(165)),
        "a.ods": ods(zipped, f"<table:table>{rows}</table:table>"),
    }.items():
        assert read(data, name).texts[1].startswith("Item: Desk")


@pytest.mark.parametrize(
    ("levels", "hidden", "rows"),
    [
        ((1, 1, 0), (2, 3), [2, 3, 4]),
        ((1, 1, 1), (3,), [2, 4]),
        ((1, 1, 1), (2,), [3, 4]),
        ((1, 2, 1), (3,), [2, 3, 4]),
        ((2, 1, 0), (3,), [2, 4]),
    ],
)
def test_a_collapsed_group_is_data_and_a_row_hidden_in_an_open_one_is_not(read, levels, hidden, rows):
    def change(sheet, _):
        for number, level in enumerate(levels, 2):
            sheet.set_row(number - 1, options={"level": level, "hidden": number in hidden})

    assert [block.row for block in read(xlsx(PRICES, change), "a.xlsx").blocks] == rows


def test_the_columns_of_a_collapsed_group_are_data(read):
    data = xlsx(PRICES, lambda sheet, _: sheet.set_column("B:B", options=HIDDEN | {"level": 1}))
    assert read(data, "a.xlsx").texts[0] == "Item: Lamp | Our cost: 60 | Price: 100"


def test_a_row_or_a_column_without_size_is_hidden(read, edited):
    data = edited(hiding(PRICES, [3], [1]), 'width="0" hidden="1"', 'width="0"')
    data = edited(data, 'hidden="1"', 'ht="0" customHeight="1"')
    assert read(data, "a.xlsx").texts == ["Item: Lamp | Price: 100", "Item: Sofa | Price: 300"]


def test_hidden_rows_and_columns_do_not_part_a_table(read):
    rows = [["Name", "Team"], ["Ann", "HR"], ["Bo", "IT"], ["Office", "City"], ["Cy", "IT"]]
    assert read(hiding(rows, [3]), "a.xlsx").texts[-1] == "Name: Cy | Team: IT"
    rows = [["Item", "Qty", "x", "Town", "Km"], ["Lid", 1, "x", "York", 2], ["Cap", 3, "x", "Bath", 4]]
    assert read(hiding(rows, columns=[2]), "a.xlsx").texts[0] == "Item: Lid | Qty: 1 | Town: York | Km: 2"


@pytest.mark.parametrize(
    ("hidden", "expected"),
    [([2], ["Team: HR | Cost: 2", "Team: IT | Cost: 3"]), ([2, 3], ["Team: IT | Cost: 3"])],
)
def test_a_merged_cell_shows_while_a_part_of_it_is_visible(read, hidden, expected):
    def change(sheet, _):
        sheet.merge_range("A2:B3", "HR")
        sheet.set_column("A:A", options=HIDDEN)
        for number in hidden:
            sheet.set_row(number - 1, options=HIDDEN)

    rows = [["Key", "Team", "Cost"], [None, None, 1], [None, None, 2], ["k", "IT", 3]]
    assert read(xlsx(rows, change), "a.xlsx").texts == expected


@pytest.mark.parametrize(
    ("value", "style", "is_seen"),
    [
        ("low", {"num_format": ";;;"}, False),
        (60, {"num_format": ";;;"}, False),
        (60, {"num_format": "**;**;**;**"}, False),
        (60, {"num_format": ";;"}, False),
        ("low", {"num_format": ";;"}, True),
        (0, {"num_format": "0;-0;;@"}, True),
        (60, {"num_format": "[Red]"}, True),
        (60, {"font_color": "white"}, False),
        (60, {"font_color": "navy", "bg_color": "navy"}, False),
        (60, {"bg_color": "black"}, False),
        (60, {"font_size": 1}, False),
        (60, {"font_color": "white", "bg_color": "navy"}, True),
        (60, {"font_color": "white", "pattern": 4}, True),
        (60, {"font_color": "white", "num_format": "[Blue]0"}, True),
        (60, {"font_color": "#CCCCCC"}, True),
        (60, {"num_format": "[White]0"}, False),
        (60, {"num_format": "[White]0", "bg_color": "navy"}, True),
        (60, {"num_format": "0;[White]-0"}, True),
        (60, {"num_format": "[White][<5]0"}, True),
        ("60", {"num_format": "[White]0"}, True),
    ],
)
def test_a_cell_is_left_out_only_if_its_style_shows_nothing(read, value, style, is_seen):
    data = xlsx(PRICES, lambda sheet, book: sheet.write("B2", value, book.add_format(style)))
    assert read(data, "a.xlsx").texts[0] == f"Item: Lamp | {f'Our cost: {value} | ' * is_seen}Price: 100"


@pytest.mark.parametrize(("colour", "is_seen"), [('theme="0"', False), ('theme="0" tint="-0.5"', True)])
def test_a_colour_may_come_from_the_theme(read, edited, colour, is_seen):
    data = xlsx(PRICES, lambda sheet, book: sheet.write("B2", 60, book.add_format({"font_color": "red"})))
    assert ("60" in read(edited(data, 'rgb="FFFF0000"', colour), "a.xlsx").texts[0]) is is_seen


@pytest.mark.parametrize(
    ("text", "beside", "is_seen"),
    [("Price list for May", "navy", True), ("Price list for May", "white", False), ("May", "navy", False)],
)
def test_white_text_stays_if_it_runs_on_into_a_dark_cell(read, text, beside, is_seen):
    def change(sheet, book):
        sheet.write("A1", text, book.add_format({"font_color": "white"}))
        sheet.write_blank("B1", None, book.add_format({"bg_color": beside}))

    assert read(xlsx([[], [], ["Draft"]], change), "a.xlsx").texts == [text] * is_seen + ["Draft"]


def test_the_first_fill_hides_nothing_whatever_it_says(read, edited):
    black = '<patternFill patternType="solid"><fgColor rgb="FF000000"/></patternFill>'
    assert len(read(edited(xlsx(PRICES), '<patternFill patternType="none"/>', black), "a.xlsx").texts) == 3


@pytest.mark.parametrize("cause", ["table", "condition"])
def test_white_text_stays_where_something_else_may_colour_its_cell(read, cause):
    def change(sheet, book):
        if cause == "table":
            sheet.add_table("A1:C4", {"columns": [{"header": name} for name in PRICES[0]]})
        else:
            sheet.conditional_format("B2:B9", {"type": "2_color_scale"})
        sheet.write("B2", 60, book.add_format({"font_color": "white"}))

    assert read(xlsx(PRICES, change), "a.xlsx").texts[0] == "Item: Lamp | Our cost: 60 | Price: 100"


def test_an_ods_cell_whose_format_shows_nothing_is_left_out(read, zipped):
    typed = 'office:value-type="float" office:value="60"'
    cell = f'<table:table-cell table:style-name="a" {typed}><text:p/></table:table-cell>'
    style = '<style:style style:name="a" style:family="table-cell" style:data-style-name="N1"/>'
    result = read(
        ods(zipped, f"<table:table><table:table-row>{cell}</table:table-row></table:table>", style), "a.ods"
    )
    assert (result.texts, result.left_out) == ([], {"HIDDEN_TEXT": 1})


RUNS = [
    ("240", {"font_script": 1}, "1", "240¹"),
    ("Leeds", {"font_script": 1}, "2", "Leeds²"),
    ("1", {"font_script": 1}, "st", "1st"),
    ("50 ", {"font_name": "Symbol"}, "m", "50 μ"),
    ("Done ", {"font_name": "Wingdings"}, "ü", "Done ✓"),
    ("100", {"font_color": "white"}, " floor 60", "100"),
]


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize(("base", "font", "run", "expected"), RUNS)
def test_the_font_of_a_run_is_followed(read, base, font, run, expected, inline):
    def change(sheet, book):
        sheet.write_rich_string("A1", base, book.add_format(font), run)

    assert read(xlsx([], change, constant_memory=inline, in_memory=not inline), "a.xlsx").texts == [expected]


def test_xls_and_ods_keep_a_footnote_mark_apart(read, saved, zipped):
    sheet = (book := xlwt.Workbook()).add_sheet("Main")
    sheet.write_rich_text(0, 0, ["240", ("1", xlwt.easyfont("escapement superscript"))])
    row = ods_row(['240<text:span text:style-name="up">1</text:span>'])
    style = ods_style("up", "text", 'text-properties style:text-position="33% 58%"')
    assert read(saved(book), "a.xls").texts == ["240¹"]
    assert read(ods(zipped, f"<table:table>{row}</table:table>", style), "a.ods").texts == ["240¹"]


def test_a_phonetic_guide_is_no_part_of_the_text(read, edited):
    data = edited(xlsx([["東京"]]), "</si>", '<rPh sb="0" eb="2"><t>トウキョウ</t></rPh></si>')
    assert read(data, "a.xlsx").texts == ["東京"]


def test_notes_and_threads_are_counted_once_and_read_on_request(read, edited):
    def change(sheet, _):
        sheet.write_comment("A2", "Too dear")
        sheet.write_comment("A3", "[Threaded comment] Ask Bo")

    thread = '<threads><threadedComment ref="A3"><text>Ask Bo</text></threadedComment></threads>'
    link = f'<Relationship Id="t" Type="{RELATIONS}/threadedComment" Target="../thread.xml"/>'
    old = '"../comments1.xml"/>'
    data = edited(xlsx(PRICES, change), old, old + link, **{"xl/thread.xml": thread})
    assert (len(read(data, "a.xlsx").texts), read(data, "a.xlsx").left_out) == (3, {"COMMENT": 2})
    result = read(data, "a.xlsx", include=("comments",))
    assert result.texts[3:] == ["Comment: Too dear", "Comment: Ask Bo"]
    assert [block.row for block in result.blocks[3:]] == [2, 3]


@pytest.mark.parametrize("number_format", [27, 31, 57, 71, 81])
def test_east_asian_and_thai_built_in_formats_are_dates(read, edited, number_format):
    data = xlsx([], lambda sheet, book: sheet.write("A1", 45292, book.add_format({"num_format": 14})))
    assert read(edited(data, 'numFmtId="14"', f'numFmtId="{number_format}"'), "a.xlsx").texts == [
        "2024-01-01"
    ]


@pytest.mark.parametrize(
    ("number_format", "expected"),
    [
        ('[$-411]ggge"年"', "2024-01-01"),
        ("bbbb", "2024-01-01"),
        ("ว/ด/ปปปป", "2024-01-01"),
        ("mm:ss.00", "2024-01-01"),
        ("General", "45292"),
        ("G/標準", "45292"),
        ("0 kg", "45292 kg"),
        ("0.0E+00", "45292"),
    ],
)
def test_a_format_says_whether_a_number_is_a_date(number_format, expected):
    assert cell_text(45292, number_format) == expected


@pytest.mark.parametrize(
    ("iso", "expected"),
    [
        ("2024-02-29T00:00:00Z", "2024-02-29"),
        ("1850-03-01", "1850-03-01"),
        ("09:29:59.9999999", "09:30"),
        ("PT36H0M0.000S", "36:00:00"),
    ],
)
def test_a_strict_workbook_writes_its_dates_out(read, edited, iso, expected):
    data = edited(xlsx([[7]]), '"><v>7</v>', f'" t="d"><v>{iso}</v>')
    for old, new in ("spreadsheetml/2006", "spreadsheetml"), ("officeDocument/2006", "officeDocument"):
        data = edited(data, f"schemas.openxmlformats.org/{old}", f"purl.oclc.org/ooxml/{new}")
    assert read(data, "a.xlsx").texts == [expected]


def test_a_row_that_is_written_in_pieces_is_one_row(read, edited):
    data = edited(xlsx(PRICES), '<c r="C2"', '</row><row r="2"><c r="C2"')
    assert read(data, "a.xlsx").texts[0] == "Item: Lamp | Our cost: 60 | Price: 100"


@pytest.mark.parametrize("name", TWINS)
def test_a_workbook_with_too_many_rows_is_refused(problem, saved, zipped, name):
    assert problem(TWINS[name](saved, zipped), name, rows=3).code == "too_large"


@pytest.mark.parametrize(
    ("hidden", "expected"),
    [(1, set()), (3, {"Item"}), (5, {"Item"}), (8, {"Town"}), (10, {"Town"}), (12, set())],
)
def test_only_the_table_that_lost_a_row_is_marked(read, hidden, expected):
    rows = [["Draft"], *PRICES, [], ["Town", "Km"], ["York", 1], ["Bath", 2], ["Hull", 3], [], ["Ask Bo"]]
    heads = {block.table for block in read(hiding(rows, [hidden]), "a.xlsx").blocks if block.table}
    assert {head.columns[0] for head in heads if head.lost_rows} == expected
    assert sum(not head.continues for head in heads) == 2


@pytest.mark.parametrize("is_merged", [True, False])
def test_years_below_an_empty_header_row_are_not_queried_without_their_groups(read, is_merged):
    def change(sheet, _):
        for cells, name in (("A1:A3", "County"), ("B1:C2", "Cereals"), ("D1:E2", "Cattle")):
            if is_merged:
                sheet.merge_range(cells, name)

    top = ["County", "Cereals", None, "Cattle"]
    rows = [top, [], [None if is_merged else "Name", "Spring", "Autumn", "Spring", "Autumn"]]
    rows += [[name, 11 + n, 25, 37, 49] for n, name in enumerate(["Kent", "Essex", "Devon"])]
    [head] = {block.table for block in read(xlsx(rows, change), "a.xlsx").blocks if block.table}
    assert head.unsure is not is_merged
    assert not is_merged or head.columns[1::2] == ("Cereals Spring", "Cattle Spring")


def test_an_earlier_value_under_a_merged_cell_is_not_read(read):
    def change(sheet, _):
        sheet.merge_range("B1:C1", "Autumn")
        sheet.write("C1", "Spring")

    rows = [["Farm"], [None, "Holdings", "Area"], ["Dairy", 10, 20], ["Mixed", 31, 42]]
    result = read(xlsx(rows, change), "a.xlsx")
    assert "Autumn" in result.shown and "Spring" not in f"{result.shown} {result.blocks}"


def test_a_figure_that_is_merged_over_two_rows_is_not_shown_as_the_second_rows_own(read):
    rows = [["Type", "Small", "Large"], ["Dairy", 10, 20], ["Mixed", 31, 42], ["Other", None, 5]]
    data = xlsx(rows, lambda sheet, _: sheet.merge_range("B3:B4", 31))
    assert "Other | Small: 31 (merged with the row above) | Large: 5" in read(data, "a.xlsx").shown
