import io
import zipfile
from functools import cache

import pptx
import pytest
from pptx.enum.dml import MSO_THEME_COLOR

from dropdex import readers
from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.model.content.blocks import Link
from tests.documents import deck
from tests.documents.deck import block, solid, text, with_slides, xml

FORMATS = ("pptx", "ppt", "odp")
PAGES = {name: page for page, name in enumerate(deck.CASES, 1)}
# LibreOffice does not write these traits to a PPT file.
NOT_IN_PPT = ("hidden_group", "without_a_fill", "black_on_a_black_highlight", "struck_price")
HIDDEN = "Hidden text: Secret"
# What each slide shows below its title, and what `include = ["hidden"]` adds.
EXPECTED = {
    "notes": ([], []),
    "comment": ([], []),
    "hidden_shape": ([], ["Hidden shape: Secret"]),
    "hidden_group": ([], ["Hidden shape: Secret", "Hidden shape: Secret too"]),
    "off_the_slide": ([], ["Hidden shape: Secret"]),
    "partly_off_the_slide": (["Shown"], []),
    "overflowing_onto_the_slide": (["Shown below"], []),
    "turned_onto_the_slide": (["Shown"], []),
    "moved_in_by_its_group": (["Shown", "too"], []),
    "moved_out_by_its_group": ([], ["Hidden shape: Secret", "Hidden shape: Secret too"]),
    "white_on_white": (["Shown"], [HIDDEN]),
    "theme_colour_of_the_background": ([], [HIDDEN]),
    "colour_of_its_own_shape": ([], [HIDDEN]),
    "white_on_a_band": (["Shown"], []),
    "white_on_a_dark_slide": (["Shown"], [HIDDEN]),
    "white_on_a_picture": (["Shown"], []),
    "white_on_a_band_of_the_layout": (["Shown"], []),
    "white_on_a_thick_line": (["Shown"], []),
    "white_in_a_placeholder": ([], [HIDDEN]),
    "without_a_fill": (["Shown"], [HIDDEN]),
    "black_on_a_black_highlight": (["Pay [redacted] now"], ["Redacted text: Secret"]),
    "tiny": (["Shown"], [HIDDEN]),
    "under_a_white_box": ([], [HIDDEN]),
    "under_a_black_box": (["[redacted]"], ["Redacted text: Secret"]),
    "partly_under_a_box": (["Shown"], []),
    "under_a_see_through_box": (["Shown"], []),
    "under_a_ring": (["Shown"], []),
    "under_an_animated_box": (["Shown"], []),
    "under_a_hidden_box": (["Shown"], []),
    "cell_under_a_black_box": (
        ["Name: Ann | Pay: [redacted]", "Name: Bob | Pay: 700"],
        ["Redacted text: 9000"],
    ),
    "symbol_font": (["50 μg"], []),
    "symbol_character": (["✓ made"], []),
    "tick_bullet": (["✗ Support"], []),
    "footnote_mark": (["240¹ CO2"], []),
    "struck_price": (["~~900~~ 750"], []),
    "nested_list": (["Fruit", "  - Pear"], []),
}


@cache
def whole_deck(extension, *include):
    reading = ReaderSettings(files=(FileRule("*", include=include),))
    document = readers.read(deck.written(extension), f"a.{extension}", reading)
    return list(document.blocks), document.left_out


def blocks(extension, case, *include):
    return [each for each in whole_deck(extension, *include)[0] if each.page == PAGES[case]]


def lines(extension, case, *include):
    """The slide's blocks below its title, each after the labels that it has."""
    return [
        ": ".join([*each.headings[:-1], each.text or " | ".join(map(": ".join, each.cells))])
        for each in blocks(extension, case, *include)
        if each.kind != "heading"
    ]


@pytest.mark.parametrize(
    ("case", "extension"),
    [(case, each) for case in EXPECTED for each in FORMATS if each != "ppt" or case not in NOT_IN_PPT],
)
def test_a_slide_gives_what_it_shows_and_the_rest_only_if_included(case, extension):
    shown, hidden = EXPECTED[case]
    assert blocks(extension, case)[0].text == case
    # The other formats tell that this picture is only one colour.
    shown = [*shown, "[picture]"] if (case, extension) == ("white_on_a_picture", "ppt") else shown
    assert lines(extension, case) == shown
    assert lines(extension, case, "hidden") == shown + hidden


@pytest.mark.parametrize("extension", FORMATS)
class TestEachFormat:
    def test_notes_and_comments_come_back_labelled(self, extension):
        said = ["Speaker notes: Our floor is 60.", "Speaker notes: Say 100."]
        assert lines(extension, "notes", "notes", "comments") == said
        assert lines(extension, "comment", "notes", "comments") == ["Comment: Too dear"]

    def test_a_slide_counts_once_for_its_notes_or_for_being_hidden(self, extension):
        counts = whole_deck(extension)[1]
        assert (counts["NOTES"], counts["HIDDEN_SLIDE"], counts["COMMENT"]) == (1, 1, 1)

    def test_the_notes_of_a_hidden_slide_need_both_kinds(self, extension):
        offer, said = "Hidden slide: Fallback offer", "Hidden slide: Speaker notes: Only if they leave."
        assert not blocks(extension, "hidden_slide", "notes", "comments")
        assert lines(extension, "hidden_slide", "hidden") == [offer]
        assert lines(extension, "hidden_slide", "hidden", "notes") == [offer, said]

    def test_links_keep_their_addresses(self, extension):
        assert blocks(extension, "links")[1].links == (Link("fees", deck.URL),)
        assert blocks(extension, "link_in_a_cell")[1].links == (Link("Ann", deck.URL),)


@pytest.fixture
def edited(zipped):
    def edited(data, edit):
        with zipfile.ZipFile(io.BytesIO(data)) as file:
            parts = {name: edit(name, file.read(name)) for name in file.namelist()}
        return zipped({name: content for name, content in parts.items() if content is not None})

    return edited


def test_a_modern_comment_and_its_replies_are_comments(read):
    def build(slide):
        body = "<txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></txBody>".format
        deck.relate(
            slide,
            "/ppt/comments/modernComment_1.xml",
            "http://schemas.microsoft.com/office/2018/10/relationships/comments",
            "application/vnd.ms-powerpoint.comments+xml",
            f'<cmLst xmlns:a="a"><cm><replyLst><reply>{body("No")}</reply></replyLst>{body("Cut?")}</cm></cmLst>',
        )

    data = with_slides(Plan=build)
    assert read(data, "a.pptx").left_out == {"COMMENT": 2}
    assert read(data, "a.pptx", include=("comments",)).texts == ["Plan", "Comment: Cut?", "Comment: No"]


def test_a_strict_presentation_is_read_alike(read, edited):
    def build(slide):
        deck.runs(slide, ("240", "", {}), ("1", "", {"baseline": "30%"}), ("Secret", solid("FFFFFF"), {}))
        deck.notes(slide)

    def strict(_, content):
        for name in b"presentationml", b"drawingml", b"officeDocument":
            content = content.replace(
                b"schemas.openxmlformats.org/%b/2006" % name, b"purl.oclc.org/ooxml/" + name
            )
        return content.replace(b'alpha val="100000"', b'alpha val="100%"')

    result = read(edited(with_slides(Plan=build), strict), "a.pptx")
    assert (result.texts, result.left_out) == (["Plan", "240¹"], {"HIDDEN_TEXT": 1, "NOTES": 1})


def test_a_layout_that_swaps_the_themes_colours_is_followed(read):
    def build(slide):
        mapping = slide.slide_layout._element.xpath("p:clrMapOvr")[0]
        mapping[:] = [xml('<a:overrideClrMapping bg1="dk1" tx1="lt1"/>')]
        deck.runs(slide, ("White ", solid("FFFFFF"), {}), ("Black", solid("000000"), {}))

    assert read(with_slides(Plan=build), "a.pptx").texts == ["Plan", "White"]


def test_a_darker_shade_of_the_background_is_shown(read):
    def build(slide):
        colour = text(slide.shapes, "Grey").text_frame.paragraphs[0].runs[0].font.color
        colour.theme_color, colour.brightness = MSO_THEME_COLOR.BACKGROUND_1, -0.25

    assert read(with_slides(Plan=build), "a.pptx").texts == ["Plan", "Grey"]


@pytest.mark.parametrize(
    ("properties", "is_shown"),
    [
        ("<a:noFill/>", False),
        (f"<a:ln>{solid('000000')}</a:ln><a:noFill/>", True),
        (f"{solid('FFFFFF')}<a:effectLst><a:outerShdw/></a:effectLst>", True),
        (f'{solid("FFFFFF")}<a:highlight><a:srgbClr val="000080"/></a:highlight>', True),
    ],
    ids=["no fill", "outline", "shadow", "highlight"],
)
def test_letters_are_shown_by_their_outline_shadow_or_highlight(read, properties, is_shown):
    data = with_slides(Plan=lambda slide: text(slide.shapes, "Word", properties))
    assert read(data, "a.pptx").texts == ["Plan", "Word"][: 1 + is_shown]


def test_a_shape_that_is_animated_may_come_onto_the_slide(read):
    data = with_slides(Plan=lambda slide: deck.animate(slide, text(slide.shapes, "Next", box=(30, 6, 5, 2))))
    assert read(data, "a.pptx").texts == ["Plan", "Next"]


def test_a_box_behind_the_text_covers_nothing(read):
    data = with_slides(Plan=lambda slide: (block(slide.shapes, "FFFF00"), text(slide.shapes, "Front")))
    assert read(data, "a.pptx").texts == ["Plan", "Front"]


def test_a_link_on_a_shape_belongs_to_its_text(read):
    def build(slide):
        text(slide.shapes, "Fees").click_action.hyperlink.address = deck.URL

    assert read(with_slides(Plan=build), "a.pptx").blocks[1].links == (Link("Fees", deck.URL),)


def test_the_address_of_a_hidden_link_is_left_out_too(read):
    def build(slide):
        deck.runs(slide, ("Shown", "", {}), ("Secret", "", {"sz": "100"}))[1].hyperlink.address = deck.URL

    assert [(each.text, each.links) for each in read(with_slides(Plan=build), "a.pptx").blocks[1:]] == [
        ("Shown", ())
    ]


@pytest.mark.parametrize("missing", ["slideLayouts/slideLayout6.xml", "slideMaster1.xml", "theme1.xml"])
def test_white_text_is_kept_if_the_background_is_not_known(read, edited, missing):
    data = with_slides(Plan=lambda slide: text(slide.shapes, "White", solid("FFFFFF")))
    data = edited(data, lambda name, content: None if name.endswith(missing) else content)
    assert read(data, "a.pptx").texts == ["Plan", "White"]


@pytest.mark.parametrize(("display", "is_shown"), [(b"none", False), (b"printer", True), (b"screen", True)])
def test_a_layer_is_hidden_only_if_it_is_neither_shown_nor_printed(read, edited, display, is_shown):
    layer = b'<draw:layer draw:name="layout"'
    data = edited(
        deck.written("odp"), lambda _, xml: xml.replace(layer, layer + b' draw:display="%b"' % display)
    )
    assert ("Shown" in read(data, "a.odp").texts) == is_shown


@pytest.mark.parametrize(
    ("inherited", "own", "is_shown"),
    [
        ("", 'use-window-font-color="true" opacity="0%"', True),
        ('use-window-font-color="true" opacity="0%"', 'color="#000000"', True),
        ('color="#000000" opacity="0%"', "", False),
        ('font-size="20pt"', 'font-size="5%"', True),
        ('font-size="1pt"', "", False),
    ],
    ids=["automatic colour", "colour over an automatic one", "no opacity", "size in doubt", "tiny"],
)
def test_an_opendocument_style_inherits_from_its_parent(read, zipped, inherited, own, is_shown):
    styles = (
        f'<style family="text" name="a"><text-properties {inherited}/></style>'
        f'<style family="text" name="b" parent-style-name="a"><text-properties {own}/></style>'
    )
    page = '<page><frame><text-box><p>Plain <span style-name="b">styled</span></p></text-box></frame></page>'
    content = f"<content><automatic-styles>{styles}</automatic-styles><body>{page}</body></content>"
    data = zipped({"mimetype": "application/vnd.oasis.opendocument.presentation", "content.xml": content})
    assert read(data, "a.odp").texts == ["Plain styled" if is_shown else "Plain"]


def test_an_equation_on_a_slide_keeps_its_structure(read, saved):
    presentation = pptx.Presentation()
    shape = text(presentation.slides.add_slide(presentation.slide_layouts[6]).shapes, "Mean: ")
    fraction = "<f><num><r><t>a+1</t></r></num><den><r><t>2</t></r></den></f>"
    shape.text_frame.paragraphs[0]._p.append(xml(f"<m><oMath>{fraction}</oMath></m>"))
    assert read(saved(presentation), "a.pptx").texts == ["Mean: (a+1)/2"]
