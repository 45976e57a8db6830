"""A presentation with one slide for each way of hiding or formatting text. Each slide's title names its case.

No Python library writes PPT or ODP. Those two files were made from the PPTX below, by `soffice --convert-to`, and
are stored compressed beside this module. Convert it again after changing a case.
"""

import io
import lzma
from functools import cache
from pathlib import Path

import pptx
from lxml import etree
from PIL import Image
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.util import Cm, Pt

from tests.documents.containers import saved

URL = "https://example.org/fees"
_SPACES = (
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main" '
    'xmlns:p="http://schemas.openxmlformats.org/presentationml/2006/main"'
)
CASES = {}


def xml(text):
    return etree.fromstring(f"<x {_SPACES}>{text}</x>")[0]


def solid(colour, alpha=100):
    return f'<a:solidFill><a:srgbClr val="{colour}"><a:alpha val="{alpha * 1000}"/></a:srgbClr></a:solidFill>'


def add_run(paragraph, text, inner="", **attributes):
    run = paragraph.add_run()
    run.text = text
    run._r.get_or_add_rPr().attrib.update(attributes)
    run._r.rPr.extend(list(xml(f"<x>{inner}</x>")))
    return run


def text(shapes, words="", inner="", box=(2, 6, 12, 1.5), **attributes):
    shape = shapes.add_textbox(*map(Cm, box))
    shape.text_frame.word_wrap = True
    add_run(shape.text_frame.paragraphs[0], words, inner, **attributes)
    return shape


def runs(slide, *pieces):
    paragraph = text(slide.shapes).text_frame.paragraphs[0]
    return [add_run(paragraph, words, inner, **attributes) for words, inner, attributes in pieces]


def block(shapes, colour, box=(2, 6, 12, 1.5), form=MSO_SHAPE.RECTANGLE):
    shape = shapes.add_shape(form, *map(Cm, box))
    shape.fill.solid()
    shape.fill.fore_color.rgb = RGBColor.from_string(colour)
    shape.shadow.inherit = False
    return shape


def table(slide, *rows):
    made = slide.shapes.add_table(len(rows), 2, Cm(2), Cm(6), Cm(16), Cm(2 * len(rows))).table
    for row, cells in zip(rows, made.rows, strict=True):
        for words, cell in zip(row, cells.cells, strict=True):
            add_run(cell.text_frame.paragraphs[0], words, b=str(int(row is rows[0])))
    return made


def animate(slide, shape):
    """A click removes the shape."""
    step = (
        '<p:set><p:cBhvr><p:cTn id="6" dur="1" fill="hold"><p:stCondLst><p:cond delay="0"/></p:stCondLst></p:cTn>'
        f'<p:tgtEl><p:spTgt spid="{shape.shape_id}"/></p:tgtEl><p:attrNameLst><p:attrName>style.visibility'
        '</p:attrName></p:attrNameLst></p:cBhvr><p:to><p:strVal val="hidden"/></p:to></p:set>'
    )
    for number, kind in (5, 'presetID="1" presetClass="exit" nodeType="clickEffect"'), (4, ""), (3, ""):
        start = f'<p:stCondLst><p:cond delay="{"indefinite" if number == 3 else 0}"/></p:stCondLst>'
        step = f"{start}<p:childTnLst>{step}</p:childTnLst>"
        step = f'<p:par><p:cTn id="{number}" fill="hold" {kind}>{step}</p:cTn></p:par>'
    step = f'<p:seq><p:cTn id="2" nodeType="mainSeq"><p:childTnLst>{step}</p:childTnLst></p:cTn></p:seq>'
    step = f'<p:par><p:cTn id="1" nodeType="tmRoot"><p:childTnLst>{step}</p:childTnLst></p:cTn></p:par>'
    slide._element.append(xml(f"<p:timing><p:tnLst>{step}</p:tnLst></p:timing>"))


def relate(slide, name, kind, content_type, content):
    slide.part.relate_to(Part(PackURI(name), content_type, slide.part.package, content.encode()), kind)


def case(build):
    CASES[build.__name__] = build
    return build


@case
def notes(slide):
    slide.notes_slide.notes_text_frame.text = "Our floor is 60.\nSay 100."


@case
def hidden_slide(slide):
    slide._element.set("show", "0")
    text(slide.shapes, "Fallback offer")
    slide.notes_slide.notes_text_frame.text = "Only if they leave."


@case
def comment(slide):
    relate(
        slide,
        "/ppt/comments/comment1.xml",
        "http://schemas.openxmlformats.org/officeDocument/2006/relationships/comments",
        "application/vnd.openxmlformats-officedocument.presentationml.comments+xml",
        f'<p:cmLst {_SPACES}><p:cm authorId="0" idx="1"><p:pos x="9" y="9"/><p:text>Too dear</p:text></p:cm></p:cmLst>',
    )


@case
def hidden_shape(slide):
    text(slide.shapes, "Secret")._element.nvSpPr.cNvPr.set("hidden", "1")


@case
def hidden_group(slide):
    text((group := slide.shapes.add_group_shape()).shapes, "Secret")
    text(group.shapes, "Secret too", box=(2, 9, 12, 1.5))
    group._element.nvGrpSpPr.cNvPr.set("hidden", "1")


@case
def off_the_slide(slide):
    text(slide.shapes, "Secret", box=(27, 6, 12, 1.5))


@case
def partly_off_the_slide(slide):
    text(slide.shapes, "Shown", box=(22, 6, 12, 1.5))


@case
def overflowing_onto_the_slide(slide):
    text(slide.shapes, box=(2, -3, 12, 1)).text_frame.text = "Shown" + "\v" * 6 + "below"


@case
def turned_onto_the_slide(slide):
    text(slide.shapes, "Shown", box=(2, -3, 12, 1.5)).rotation = 270


@case
def moved_in_by_its_group(slide):
    text((group := slide.shapes.add_group_shape()).shapes, "Shown", box=(40, 6, 12, 1.5))
    text(group.shapes, "too", box=(40, 9, 12, 1.5))
    group.left = Cm(2)


@case
def moved_out_by_its_group(slide):
    text((group := slide.shapes.add_group_shape()).shapes, "Secret")
    text(group.shapes, "Secret too", box=(2, 9, 12, 1.5))
    group.left = Cm(40)


@case
def white_on_white(slide):
    runs(slide, ("Shown ", "", {}), ("Secret", solid("FFFFFF"), {}))


@case
def theme_colour_of_the_background(slide):
    body = text(slide.shapes, "Secret").text_frame.paragraphs[0].runs[0]
    body.font.color.theme_color = MSO_THEME_COLOR.BACKGROUND_1


@case
def colour_of_its_own_shape(slide):
    add_run(block(slide.shapes, "2255AA").text_frame.paragraphs[0], "Secret", solid("2255AA"))


@case
def white_on_a_band(slide):
    block(slide.shapes, "002060", (0, 5, 25, 4))
    text(slide.shapes, "Shown", solid("FFFFFF"))


@case
def white_on_a_dark_slide(slide):
    slide.background.fill.solid()
    slide.background.fill.fore_color.rgb = RGBColor(0x80, 0x20, 0x20)
    runs(slide, ("Shown ", solid("FFFFFF"), {}), ("Secret", solid("802020"), {}))


@case
def white_on_a_picture(slide):
    picture = io.BytesIO(saved(Image.new("RGB", (4, 4), "navy"), "PNG"))
    slide.shapes.add_picture(picture, Cm(1), Cm(5), Cm(20), Cm(4))
    text(slide.shapes, "Shown", solid("FFFFFF"))


@case
def white_on_a_band_of_the_layout(slide):
    slide.slide_layout.shapes._spTree.append(block(slide.shapes, "002060", (0, 17, 25, 2))._element)
    text(slide.shapes, "Shown", solid("FFFFFF"), (2, 17.2, 12, 1.5))


@case
def white_on_a_thick_line(slide):
    slide.shapes.add_connector(1, Cm(1), Cm(6.7), Cm(20), Cm(6.7)).line.width = Pt(40)
    text(slide.shapes, "Shown", solid("FFFFFF"))


@case
def white_in_a_placeholder(slide):
    add_run(slide.shapes.title.text_frame.paragraphs[0], " Secret", solid("FFFFFF"))


@case
def without_a_fill(slide):
    runs(slide, ("Shown ", "", {}), ("Secret", solid("000000", 0), {}))


@case
def black_on_a_black_highlight(slide):
    highlight = '<a:highlight><a:srgbClr val="000000"/></a:highlight>'
    runs(slide, ("Pay ", "", {}), ("Secret", highlight, {}), (" now", "", {}))


@case
def tiny(slide):
    runs(slide, ("Shown ", "", {"sz": "400"}), ("Secret", "", {"sz": "100"}))


@case
def under_a_white_box(slide):
    text(slide.shapes, "Secret")
    block(slide.shapes, "FFFFFF")


@case
def under_a_black_box(slide):
    text(slide.shapes, "Secret")
    block(slide.shapes, "000000", (2, 6, 5, 1.5))


@case
def partly_under_a_box(slide):
    text(slide.shapes, "Shown")
    block(slide.shapes, "000000", (2, 6, 1, 1.5))


@case
def under_a_see_through_box(slide):
    text(slide.shapes, "Shown")
    block(slide.shapes, "FFFF00")._element.xpath("p:spPr//a:srgbClr")[0].append(xml('<a:alpha val="40000"/>'))


@case
def under_a_ring(slide):
    text(slide.shapes, "Shown", box=(10, 9, 3, 1.5))
    block(slide.shapes, "000000", (6, 5, 11, 10), MSO_SHAPE.DONUT)


@case
def under_an_animated_box(slide):
    text(slide.shapes, "Shown")
    animate(slide, block(slide.shapes, "000000"))


@case
def under_a_hidden_box(slide):
    text(slide.shapes, "Shown")
    block(slide.shapes, "000000")._element.nvSpPr.cNvPr.set("hidden", "1")


@case
def cell_under_a_black_box(slide):
    table(slide, ("Name", "Pay"), ("Ann", "9000"), ("Bob", "700"))
    block(slide.shapes, "000000", (10, 8, 8, 2))


@case
def links(slide):
    runs(slide, ("See the ", "", {}), ("fees", "", {}))[1].hyperlink.address = URL


@case
def link_in_a_cell(slide):
    cell = table(slide, ("Name", "Pay"), ("Ann", "900"), ("Bob", "700")).cell(1, 0)
    cell.text_frame.paragraphs[0].runs[0].hyperlink.address = URL


@case
def symbol_font(slide):
    runs(slide, ("50 ", "", {}), ("m", '<a:latin typeface="Symbol" charset="2"/>', {}), ("g", "", {}))


@case
def symbol_character(slide):
    runs(slide, ("\uf0fc made", '<a:sym typeface="Wingdings" charset="2"/>', {}))


@case
def tick_bullet(slide):
    properties = text(slide.shapes, "Support").text_frame.paragraphs[0]._p.get_or_add_pPr()
    properties.extend([xml('<a:buFont typeface="Wingdings" charset="2"/>'), xml('<a:buChar char="û"/>')])


@case
def footnote_mark(slide):
    runs(
        slide,
        ("240", "", {}),
        ("1", "", {"baseline": "30000"}),
        (" CO", "", {}),
        ("2", "", {"baseline": "-25000"}),
    )


@case
def struck_price(slide):
    runs(slide, ("900 ", "", {"strike": "sngStrike"}), ("750", "", {}))


@case
def nested_list(slide):
    frame = text(slide.shapes, "Fruit").text_frame
    frame.add_paragraph().text = "Pear"
    for level, paragraph in enumerate(frame.paragraphs):
        paragraph.level = level
        paragraph._p.pPr.append(xml('<a:buChar char="•"/>'))


def with_slides(**builders):
    deck = pptx.Presentation()
    for title, build in builders.items():
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
        build(slide)
    return saved(deck)


@cache
def written(extension):
    if extension == "pptx":
        return with_slides(**CASES)
    return lzma.decompress(Path(__file__).with_name(f"deck.{extension}.xz").read_bytes())
