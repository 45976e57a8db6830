import pytest

from dropdex.model.content.blocks import Link
from tests.documents import report
from tests.documents.containers import zipped

WHITE, BLACK = '<color val="FFFFFF"/>', '<color val="000000"/>'
MARKER = '<highlight val="black"/>'
THEME = (
    '<themeElements><clrScheme><dk1><sysClr val="windowText" lastClr="000000"/></dk1>'
    '<lt1><srgbClr val="FFFFFF"/></lt1><accent1><srgbClr val="1F3864"/></accent1></clrScheme></themeElements>'
)
TRANSITIONAL = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def word(body, before="", relationships=TRANSITIONAL, **parts):
    """Each part's name is also its id, and without its digits its kind."""
    links = "".join(
        f'<Relationship Id="{name}" Type="{relationships}/{name.rstrip("123")}" Target="{name}.xml"/>'
        for name in parts
    )
    links += '<Relationship Id="web" Target="https://example.org/a" TargetMode="External"/>'
    return zipped(
        {
            "word/document.xml": f'<document xmlns="urn:w">{before}<body>{body}</body></document>',
            "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
            **{f"word/{name}.xml": f"<part>{content}</part>" for name, content in parts.items()},
        }
    )


def run(text, properties=""):
    return f"<r><rPr>{properties}</rPr><t>{text}</t></r>"


def paragraph(*runs, properties=""):
    return f"<p><pPr>{properties}</pPr>{''.join(each if '<' in each else run(each) for each in runs)}</p>"


def shading(fill):
    return f'<shd val="clear" fill="{fill}"/>'


def style(name, properties, more=""):
    return f'<style styleId="{name}">{more}<rPr>{properties}</rPr></style>'


def table(*rows, properties=""):
    cells = (
        "".join(f"<tc>{cell if '<p>' in cell else paragraph(cell)}</tc>" for cell in row) for row in rows
    )
    return f"<tbl><tblPr>{properties}</tblPr><tr>{'</tr><tr>'.join(cells)}</tr></tbl>"


def box(content, properties="", name=""):
    shape = f"<wsp><spPr>{properties}</spPr><txbx><txbxContent>{content}</txbxContent></txbx></wsp>"
    return f"<r><drawing><anchor><docPr {name}/>{shape}</anchor></drawing></r>"


STYLES = (
    style("Secret", "<vanish/>")
    + style("Child", "", '<basedOn val="Secret"/>')
    + style("Greek", '<rFonts ascii="Symbol" hAnsi="Symbol"/>')
    + style("Mark", '<vertAlign val="superscript"/>')
    + style("Banner", "", f'<tblStylePr type="firstRow"><tcPr>{shading("000080")}</tcPr></tblStylePr>')
)


@pytest.mark.parametrize(
    "properties",
    [
        "<vanish/>",
        '<rStyle val="Child"/>',
        '<sz val="2"/>',
        '<sz val="1pt"/>',
        WHITE,
        '<color val="000000" themeColor="background1"/>',
        '<color val="FF0000"/><highlight val="red"/>',
        '<color val="1F3864"/><shd val="clear" themeFill="accent1"/>',
    ],
)
def test_text_that_is_not_seen_is_left_out(read, properties):
    data = word(paragraph("Pay ", run("at most 60 ", properties), "50"), styles=STYLES, theme=THEME)
    result = read(data, "a.docx")
    assert (result.texts, result.left_out) == (["Pay 50"], {"HIDDEN_TEXT": 1})
    assert read(data, "a.docx", include=("hidden",)).texts == ["Pay 50", "Hidden text: at most 60"]


@pytest.mark.parametrize(
    "properties",
    [MARKER, BLACK + MARKER, BLACK + shading("000000"), BLACK + '<shd val="solid" color="auto"/>'],
)
def test_black_on_black_reads_redacted(read, properties):
    data = word(paragraph("Fee ", run("90", properties), run("000 ", properties), "net"))
    assert read(data, "a.docx").texts == ["Fee [redacted] net"]
    assert read(data, "a.docx", include=("hidden",)).texts[1] == "Redacted text: 90000"


@pytest.mark.parametrize(
    ("body", "before"),
    [
        (paragraph(run("Seen", '<rStyle val="Secret"/><vanish val="0"/>')), ""),
        (paragraph(run("Seen", '<rStyle val="Secret"/>'), properties='<pStyle val="Secret"/>'), ""),
        (paragraph(run("Seen", "<webHidden/>"), properties="<rPr><vanish/></rPr>"), ""),
        (paragraph(run("Seen", "<rPrChange><rPr><vanish/></rPr></rPrChange>")), ""),
        (paragraph(run("Seen", shading("000000"))), ""),
        (paragraph(run("Seen", WHITE + MARKER)), ""),
        (paragraph(run("Seen", WHITE + "<outline/>")), ""),
        (paragraph(run("Seen", WHITE + '<shd val="pct50" fill="FFFFFF"/>')), ""),
        (paragraph(run("Seen", WHITE), properties=shading("000080")), ""),
        (table([f"<tcPr>{shading('000080')}</tcPr>{paragraph(run('Seen', WHITE))}"]), ""),
        (table([run("Seen", WHITE)], properties='<tblStyle val="Banner"/>'), ""),
        (paragraph(box(paragraph(run("Seen", WHITE)), "<noFill/>")), ""),
        (paragraph(run("Seen", WHITE)) + paragraph('<r><drawing><anchor behindDoc="1"/></drawing></r>'), ""),
        (paragraph(run("Seen", WHITE)), '<background color="000000"/>'),
    ],
)
def test_text_that_may_be_seen_is_kept(read, body, before):
    result = read(word(body, before, styles=STYLES), "a.docx")
    assert (result.texts, result.left_out) == (["Seen"], {})


@pytest.mark.parametrize(
    "body",
    [
        paragraph("Secret", properties='<pStyle val="Child"/>'),
        table(["Secret", ""], ["", ""], properties='<tblStyle val="Secret"/>'),
        table([""], [run("Secret", WHITE)], properties='<tblStyle val="Banner"/><tblLook firstRow="1"/>'),
        paragraph(box(paragraph(run("Secret", WHITE)), '<solidFill><srgbClr val="FFFFFF"/></solidFill>')),
        paragraph(box(paragraph("Secret"), name='hidden="1"')),
        paragraph(
            f'<r><pict><shape style="visibility: hidden">'
            f"<txbxContent>{paragraph('Secret')}</txbxContent></shape></pict></r>"
        ),
    ],
)
def test_a_style_or_a_shape_hides_all_that_is_in_it(read, body):
    data = word(paragraph("Seen") + body, styles=STYLES)
    assert read(data, "a.docx").texts == ["Seen"]
    assert read(data, "a.docx", include=("hidden",)).texts[1].endswith("Secret")


def test_a_hidden_item_takes_no_number(read):
    numbering = '<abstractNum abstractNumId="1"><lvl><lvlText val="%1."/></lvl></abstractNum>'
    numbering += '<num numId="1"><abstractNumId val="1"/></num>'
    item = '<numPr><numId val="1"/></numPr>'
    body = paragraph(run("Secret", "<vanish/>"), properties=f"{item}<rPr><vanish/></rPr>")
    assert read(word(body + paragraph("Ask", properties=item), numbering=numbering), "a.docx").texts == [
        "1. Ask"
    ]


def test_a_note_is_shown_only_if_its_mark_is(read):
    notes = "".join(
        f'<footnote id="{text}">{paragraph(text)}</footnote>' for text in ("Seen", "Hidden", "Deleted")
    )
    marks = (
        '<r><footnoteReference id="Seen"/></r><r><rPr><vanish/></rPr><footnoteReference id="Hidden"/></r>'
        '<del><r><footnoteReference id="Deleted"/></r></del>'
    )
    result = read(word(paragraph("240", marks) + paragraph("Next"), footnotes=notes), "a.docx")
    assert (result.texts, result.left_out) == (["240", "Footnote: Seen", "Next"], {"HIDDEN_TEXT": 2})


def test_a_comment_in_a_cell_follows_the_table(read):
    body = table(["Name", "Fee"], ["Ann", run("4") + '<r><commentReference id="1"/></r>']) + paragraph("Next")
    data = word(body, comments=f'<comment id="1">{paragraph("Too low")}</comment>')
    assert read(data, "a.docx").left_out == {"COMMENT": 1}
    assert read(data, "a.docx", include=("comments",)).texts == [
        "Name: Ann | Fee: 4",
        "Comment: Too low",
        "Next",
    ]


@pytest.mark.parametrize(
    ("sections", "settings", "shown"),
    [
        (['<headerReference type="default" id="header1"/>'], "", True),
        (['<headerReference type="first" id="header1"/>'], "", False),
        (['<headerReference type="first" id="header1"/><titlePg val="0"/>'], "", False),
        (['<headerReference type="first" id="header1"/>', "<titlePg/>"], "", True),
        (['<headerReference type="even" id="header1"/>'], "", False),
        (['<headerReference type="even" id="header1"/>'], "<evenAndOddHeaders/>", True),
        ([""], "", False),
    ],
)
def test_a_header_is_read_only_if_it_is_switched_on(read, sections, settings, shown):
    body = "".join(paragraph("Text", properties=f"<sectPr>{section}</sectPr>") for section in sections)
    result = read(word(body, header1=paragraph("Not approved"), settings=settings), "a.docx")
    assert ("Not approved" in result.texts, result.left_out) == (shown, {} if shown else {"UNUSED_HEADER": 1})


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (run("50 ") + run("m", '<rFonts ascii="Symbol"/>') + run("g"), "50 μg"),
        (run("50 ") + run("m", '<rStyle val="Greek"/>') + run("g"), "50 μg"),
        (run("mg", '<rStyle val="Greek"/><rFonts asciiTheme="minorHAnsi"/>'), "mg"),
        (run("mg", '<rFonts ascii="Segoe UI Symbol" eastAsia="Symbol"/>'), "mg"),
        (run("\uf0fc ok", '<rFonts hAnsi="Wingdings"/>'), "✓ ok"),
        ('<r><sym font="Wingdings 2" char="F052"/></r>', "☑"),
        (r"""<fldSimple instr='SYMBOL 109 \f "Symbol"'/>""", "μ"),
        (run("240") + run("1", '<rStyle val="Mark"/>') + run("2", '<rStyle val="Mark"/>'), "240¹²"),
        (run("240") + run("1", '<position val="8"/>'), "240¹"),
        (run("1", '<rStyle val="Mark"/>') + run("240"), "¹240"),
        (run("1") + run("st", '<rStyle val="Mark"/>'), "1st"),
        (run("Two") + run(" ", WHITE) + run("words"), "Two words"),
    ],
)
def test_a_run_reads_as_it_is_shown(read, runs, expected):
    assert read(word(paragraph(runs), styles=STYLES), "a.docx").texts == [expected]


@pytest.mark.parametrize(
    ("math", "expected"),
    [
        ("[3]<f><num>[1]</num><den>[2]</den></f>", "3 1/2"),
        ("<f><num>[1]</num><den>[2a]</den></f>", "1/(2a)"),
        ("<rad><deg/><e>[x+1]</e></rad>", "√(x+1)"),
        ("<rad><deg>[3]</deg><e>[8]</e></rad>", "8^(1/3)"),
        ("<sSup><e><d><e>[1+r]</e></d></e><sup>[2]</sup></sSup>[5]", "(1+r)^2 5"),
        (
            '<nary><naryPr><chr val="∑"/></naryPr><sub>[i=1]</sub><sup>[n]</sup><e>[x]</e></nary>',
            "∑_(i=1)^n x",
        ),
        ("<m><mr><e>[1]</e><e>[2]</e></mr><mr><e>[3]</e><e>[4]</e></mr></m>", "1, 2; 3, 4"),
    ],
)
def test_an_equation_keeps_its_structure(read, math, expected):
    math = math.replace("[", "<r><t>").replace("]", "</t></r>")
    assert read(word(paragraph(f"<oMath>{math}</oMath>")), "a.docx").texts == [expected]


@pytest.mark.parametrize(
    "link",
    [
        '<hyperlink id="web" anchor="b">{}</hyperlink>',
        """<fldSimple instr='HYPERLINK "https://example.org/a#b"'>{}</fldSimple>""",
        '<r><fldChar fldCharType="begin"/><instrText> HYPERLINK "https://example.</instrText></r>'
        r'<r><instrText>org/a" \l "b"</instrText><fldChar fldCharType="separate"/></r>{}'
        '<r><fldChar fldCharType="end"/></r>',
    ],
)
def test_a_link_gives_its_address_unless_it_is_redacted(read, link):
    body = paragraph("Ask ", link.format(run("Ann"))) + paragraph(link.format(run("Bo", MARKER)))
    blocks = read(word(body), "a.docx").blocks
    assert [block.links for block in blocks] == [(Link("Ann", "https://example.org/a#b"),), ()]


@pytest.mark.parametrize("extension", ["docx", "doc", "rtf", "odt", "epub"])
def test_the_report_gives_its_unit_and_both_links(read, extension):
    blocks = read(report.written(extension), f"a.{extension}").blocks
    assert [link.url for block in blocks for link in block.links] == [report.URL, report.CELL_URL]
    assert "in millions" in blocks[-1].shown.lead


@pytest.mark.parametrize("above", [True, False])
def test_a_footnote_does_not_part_a_table_from_its_caption(read, above):
    mark = '<r><footnoteReference id="1"/></r>'
    caption, rows = paragraph("Table 1: Fees", mark), table(["Name", "Fee"], ["Ann", run("4") + mark])
    data = word(
        caption + rows if above else rows + caption,
        footnotes=f'<footnote id="1">{paragraph("Net")}</footnote>',
    )
    assert [block.headings for block in read(data, "a.docx").blocks if block.table] == [("Table 1: Fees",)]


def test_a_strict_document_is_read(read):
    body = paragraph("Seen", run("Secret", '<rStyle val="Secret"/>'), run(" too", '<vanish val="false"/>'))
    data = word(body, relationships="http://purl.oclc.org/ooxml/officeDocument/relationships", styles=STYLES)
    assert read(data, "a.docx").texts == ["Seen too"]


def test_a_part_that_is_nested_too_deeply_is_refused(problem):
    assert problem(word("", styles="<a>" * 150 + "</a>" * 150), "a.docx").code == "too_large"


@pytest.mark.parametrize(("text", "kept"), [("Acme Ltd", True), ("DRAFT", True), ("Page 2 of 9", False)])
def test_a_short_header_is_read_unless_it_is_only_a_page_number(read, text, kept):
    body = paragraph("Text", properties='<sectPr><headerReference type="default" id="header1"/></sectPr>')
    assert (text in read(word(body, header1=paragraph(text)), "a.docx").texts) == kept
