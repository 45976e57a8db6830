import lzma
from pathlib import Path

import pytest

from tests.documents import report
from tests.documents.containers import zipped

RTF_TABLES = (
    r"{\fonttbl{\f0 Arial;}{\f1\fcharset2{\*\panose 0505}Symbol;}{\f2 Wingdings 2;}}"
    r"{\colortbl;\red0\green0\blue0;\red255\green255\blue255;}{\stylesheet{\*\cs9\additive\v Secret;}"
    r"{\s8\v Note;}}"
)
PREFIXES = {same: same for same in ("office", "text", "table", "style")} | {
    "draw": "drawing",
    "fo": "xsl-fo-compatible",
}


def rtf(body):
    return rf"{{\rtf1\ansi{RTF_TABLES}\pard {body}\par}}"


def odt(body, **styles):
    """Each style is one of text and one of paragraphs, and has these properties of text."""
    names = " ".join(
        f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in PREFIXES.items()
    )
    written = "".join(
        f'<style:style style:name="{name}" style:family="{family}"><style:text-properties {properties}/></style:style>'
        for name, properties in styles.items()
        for family in ("text", "paragraph")
    )
    content = (
        f"<office:document-content {names}><office:automatic-styles>{written}</office:automatic-styles>"
        f"<office:body><office:text>{body}</office:text></office:body></office:document-content>"
    )
    return zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def epub(body, **parts):
    book = '<package><manifest><item id="a" href="text/a%20b.xhtml"/></manifest>'
    book += '<spine><itemref idref="a"/></spine></package>'
    head = '<title>Part 1</title><link href="../a.css" rel="stylesheet"/><script src="a.js"/>'
    return zipped(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
            "book.opf": book,
            "a.css": ".gone { display: none }",
            "text/a b.xhtml": f"<html><head>{head}</head><body>{body}</body></html>",
            **parts,
        }
    )


@pytest.mark.parametrize(
    "hidden",
    [
        r"{\v caf\'e9}",
        r"\v1 caf\u233?\v0 ",
        r"\v ca{\b f\'e9}\plain ",
        r"{\cs9 caf\'e9}",
        r"{\fs2 caf\'e9}",
        r"{\cf2 caf\'e9}",
        r"{\v{\field{\*\fldinst HYPERLINK https://example.org}{\fldrslt caf\'e9}}}",
        r"{\v\chftn{\footnote\pard\plain caf\'e9}}",
    ],
)
def test_hidden_rtf_text_is_left_out(read, hidden):
    data = rtf(f"Pay {hidden}50")
    result = read(data, "a.rtf")
    assert (result.texts, result.left_out, result.blocks[0].links) == (["Pay 50"], {"HIDDEN_TEXT": 1}, ())
    assert read(data, "a.rtf", include=("hidden",)).texts == ["Pay 50", "Hidden text: café"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"Fee {\highlight1 900}", "Fee [redacted]"),
        (r"\cbpat1\cf1 900", "[redacted]"),
        (r"\trowd\clcbpat1\cellx9\cellx99\intbl\cf2 Seen\cell Secret\cell\row\pard", "Seen"),
        (r"\cbpat1\cf2 Seen", "Seen"),
        (r"\s8 Secret\par\pard Seen", "Seen"),
        (r"{\chcbpat1 Seen}", "Seen"),
        (r"{\*\background}\cf2 Seen", "Seen"),
        (r"\viewkind4\vertalt C:\\v \{Seen\}", r"C:\v {Seen}"),
        (r"{\pict\bin4 {\v }Seen", "Seen"),
        (r"Pay {\deleted ten}{\revised twenty}", "Pay twenty"),
        (r"Seen{\shp{\*\shpinst{\sp{\sn fHidden}{\sv 1}}{\shptxt\plain Secret}}}", "Seen"),
        (r"{\headerf{\shp{\*\shpinst{\shptxt Draft}}}}Seen", "Seen"),
        (r"50 {\f1 m}g {\f1\'b3\u-3987\'3f} {\f2 R}", "50 μg ≥μ ☑"),
        (r'50 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f1\fs24}}g', "50 μg"),
        (r"{\strike 10{\super 6}}", "~~10⁶~~"),
        (r"240{\super 1} and 17\up6 2\up0 .", "240¹ and 17²."),
    ],
)
def test_rtf_reads_as_it_is_shown(read, body, expected):
    assert read(rtf(body), "a.rtf").texts == [expected]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"\\listtable {\v Secret}", r"\listtable"),
        (r"Seen {\fs2 Secret}", "Seen"),
        (r"{\colortbl;\red255\green255\blue255;}Seen {\cf1 Secret}", "Seen"),
        (r"{\colortbl;\red0\green0\blue128;}Seen {\chcbpat1\cf1 Secret}", "Seen"),
        (r"{\stylesheet{\s8\v Note;}}Seen\par\s8 Secret", "Seen"),
        (r"{\fonttbl{\f0 Arial;}{\f1 Symbol;}}50 {\f1 m}g", "50 μg"),
        (r"Seen{\*\annotation Secret}", "Seen"),
    ],
)
def test_one_trait_is_enough_for_an_rtf_file_to_be_searched(read, body, expected):
    assert read(rf"{{\rtf1\ansi {body}\par}}", "a.rtf").texts == [expected]


def test_rtf_comments_follow_their_paragraph(read):
    data = rtf(r"Pay{\*\atnauthor Ann}\chatn{\*\annotation\pard\plain Too\par low}{\*\annotation No} 50")
    assert read(data, "a.rtf").left_out == {"COMMENT": 2}
    assert read(data, "a.rtf", include=("comments",)).texts == ["Pay 50", "Comment: Too low", "Comment: No"]


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        ('text:display="none"', "50"),
        ('fo:font-size="1pt"', "50"),
        ('fo:color="#ffffff"', "50"),
        ('fo:color="#000000" fo:background-color="#000000"', "50[redacted]"),
        ('fo:color="#ffffff" fo:background-color="#000000"', "501m"),
        ('fo:background-color="#000000"', "501m"),
        ('style:font-name="Symbol"', "501μ"),
        ('style:text-position="super 58%"', "50¹m"),
        ('style:text-position="0% 100%"', "501m"),
    ],
)
def test_an_odt_span_reads_as_it_is_shown(read, properties, expected):
    data = odt('<text:p>50<text:span text:style-name="a">1m</text:span></text:p>', a=properties)
    assert read(data, "a.odt").texts == [expected]


@pytest.mark.parametrize(
    "hidden",
    [
        '<text:p text:style-name="a">Secret</text:p>',
        '<text:section text:display="none"><text:h>Secret</text:h></text:section>',
        '<text:section text:display="condition" text:is-hidden="true"><text:p>Secret</text:p></text:section>',
        '<text:p>Secret<text:hidden-paragraph text:condition="ooow:1"/></text:p>',
        '<text:p><text:hidden-text text:is-hidden="true">Secret</text:hidden-text></text:p>',
    ],
)
def test_hidden_parts_of_an_odt_file_are_left_out(read, hidden):
    seen = '<text:section text:display="condition" text:condition="ooow:a==1"><text:p>Seen</text:p></text:section>'
    data = odt(hidden + seen, a='text:display="none"')
    assert read(data, "a.odt").texts == ["Seen"]
    assert read(data, "a.odt", include=("hidden",)).texts == ["Hidden text: Secret", "Seen"]


def test_an_odt_comment_is_no_part_of_its_sentence(read):
    data = odt(
        "<text:p>Pay<office:annotation><text:p>Too<text:s/>low</text:p></office:annotation> 50</text:p>"
    )
    assert read(data, "a.odt").texts == ["Pay 50"]
    assert read(data, "a.odt", include=("comments",)).texts == ["Pay 50", "Comment: Too low"]


def test_odt_text_that_is_deleted_in_place_is_not_read(read):
    region = '<text:changed-region text:id="a"><text:deletion/></text:changed-region>'
    deleted = '<text:change-start text:change-id="a"/>ten<text:change-end text:change-id="a"/>'
    data = odt(f"<text:tracked-changes>{region}</text:tracked-changes><text:p>Pay {deleted}twenty</text:p>")
    assert read(data, "a.odt").texts == ["Pay twenty"]


def test_a_doc_file_reads_as_it_is_shown(read):
    """LibreOffice made the file. Each of its first lines names how the word in its middle is hidden."""
    data = lzma.decompress(Path(report.__file__).with_name("unseen.doc.xz").read_bytes())
    texts = read(data, "a.doc").texts
    assert texts[:16] == [
        *(f"{how} end" for how in ("vanish", "cstyle", "tiny", "white")),
        *(f"{how} [redacted] end" for how in ("hl", "hlb", "shb")),
        *("red end", "[redacted]", "auto on shading SEEN", "SEEN band", "SEEN hl"),
        *("Pay 20", "50 μg μg ≥☑✓", "240¹ 17²", "Commented"),
    ]
    assert texts[16] == "Name: Ann | Fee: [redacted]"  # The header is white on its cells' fill.
    assert texts[-3:] == ["Noted 5 and so", "Footnote: First", "Footnote: Third"]
    included = read(data, "a.doc", include=("hidden", "comments")).texts
    assert {"Hidden text: SECRÉT", "Comment: SECRET one SECRET two", "Footnote: SECRET note"} < set(included)


def test_black_text_on_a_black_cell_of_a_doc_file_is_redacted(read):
    """LibreOffice made the file. Bob is white on black, Cy black on yellow, and 30 automatic on black."""
    data = lzma.decompress(Path(report.__file__).with_name("cells.doc.xz").read_bytes())
    assert read(data, "a.doc").texts == [
        "Name: Ann | Fee: [redacted] | Town: Leeds",
        "Name: Bob | Fee: 20 | Town: [redacted]",
        "Name: Cy | Fee: 30 | Town: York",
    ]


def test_a_book_reads_as_it_is_shown(read):
    body = '<p><a id="x"/>240<sup>1</sup><span class="gone"> Secret</span></p>'
    body += '<p hidden="">Secret</p><footer aria-hidden="true">Ann</footer>'
    result = read(epub(body), "a.epub")
    assert (result.texts, result.left_out) == (["240¹", "Ann"], {"HIDDEN_TEXT": 2})


def test_a_book_whose_chapters_are_encrypted_says_so(problem):
    listed = '<encryption><CipherReference URI="text/a%20b.xhtml"/></encryption>'
    assert problem(epub("", **{"META-INF/encryption.xml": listed}), "a.epub").code == "needs_password"
