"""One short report, written in every format with as much of its structure as the format can hold.

No Python library writes DOC or PPT. Those two files were made from the DOCX and the PPTX below, by
`soffice --convert-to`, and are stored compressed beside this module.
"""

import datetime
import io
import json
import lzma
import struct
from email.message import EmailMessage
from functools import cache
from pathlib import Path

from tests.documents.containers import compound, saved, zipped

HEADING = "Annual results"
BEFORE, LINK, AFTER = "The figures follow the ", "audit report", " of March."
URL, CELL_URL = "https://example.org/audit", "https://example.org/north"
UNIT = "(in millions)"
ROWS = [
    ["Region", "Revenue", "Costs"],
    ["North", "SEK 1,210", "SEK 830"],
    ["South", "SEK 2,045", "SEK 1,377"],
    ["West", "SEK 960", "SEK 412"],
]
LINKED = "North"
SENTENCE = BEFORE + LINK + AFTER
_SAVED_AT = datetime.datetime(2026, 3, 2)
_ODF = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        **{same: same for same in ("office", "text", "table", "presentation")},
        "draw": "drawing",
        "svg": "svg-compatible",
    }.items()
)


def _cells(link, cell="{}".format):
    """The rows, with each cell's text written by `cell`, after `link` for the one that has an address."""
    return [[cell(link(text, CELL_URL) if text == LINKED else text) for text in row] for row in ROWS]


def _text():
    return "\n\n".join([HEADING, SENTENCE, UNIT, "\n".join("   ".join(row) for row in ROWS)])


def _markdown():
    header, *body = (f"| {' | '.join(row)} |" for row in _cells("[{}]({})".format))
    table = "\n".join([header, "|---|---|---|", *body])
    return f"# {HEADING}\n\n{BEFORE}[{LINK}]({URL}){AFTER}\n\n{UNIT}\n\n{table}\n"


def _html():
    header, *body = ("".join(row) for row in _cells('<a href="{1}">{0}</a>'.format, "<td>{}</td>".format))
    rows = "".join(f"<tr>{row}</tr>" for row in (header.replace("td>", "th>"), *body))
    return (
        f'<html xmlns="http://www.w3.org/1999/xhtml"><body><h1>{HEADING}</h1>'
        f'<p>{BEFORE}<a href="{URL}">{LINK}</a>{AFTER}</p><p>{UNIT}</p><table>{rows}</table></body></html>'
    )


def _csv():
    return "\n".join([HEADING, UNIT, *(";".join(row) for row in ROWS)])


def _json():
    return json.dumps({HEADING: [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]})


def _xml():
    rows = ("".join(f"<{n}>{v}</{n}>" for n, v in zip(ROWS[0], row, strict=True)) for row in ROWS[1:])
    return f'<?xml version="1.0"?><report title="{HEADING}"><r>{"</r><r>".join(rows)}</r></report>'


def _ipynb():
    return json.dumps({"cells": [{"cell_type": "markdown", "source": _markdown()}], "nbformat": 4})


def _rtf():
    def link(text, url):
        return rf'{{\field{{\*\fldinst HYPERLINK "{url}"}}{{\fldrslt {text}}}}}'

    edges = r"\trowd\cellx2000\cellx4000\cellx6000"
    rows = "".join(rf"{edges}{''.join(row)}\row" for row in _cells(link, r"\pard\intbl {}\cell".format))
    return (
        rf"{{\rtf1\ansi{{\stylesheet{{\s1\outlinelevel0 heading 1;}}}}\pard\s1\outlinelevel0 {HEADING}\par"
        rf"\pard {BEFORE}{link(LINK, URL)}{AFTER}\par\pard {UNIT}\par{rows}}}"
    )


def _epub():
    container = (
        '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container" version="1.0"><rootfiles>'
        '<rootfile full-path="book.opf" media-type="application/oebps-package+xml"/></rootfiles></container>'
    )
    book = (
        '<package xmlns="http://www.idpf.org/2007/opf" version="3.0"><metadata/><manifest><item id="a" '
        'href="a.xhtml" media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine></package>'
    )
    files = {"META-INF/container.xml": container, "book.opf": book, "a.xhtml": _html()}
    return zipped({"mimetype": "application/epub+zip", **files})


def _opendocument(kind, body):
    content = (
        f'<office:document-content {_ODF} xmlns:xlink="http://www.w3.org/1999/xlink"><office:body>'
        f"<office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    return zipped({"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content})


_odf_link = '<text:a xlink:href="{1}">{0}</text:a>'.format
_odf_cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
_ODF_TEXT = f"<text:p>{BEFORE}{_odf_link(LINK, URL)}{AFTER}</text:p><text:p>{UNIT}</text:p>"


def _odf_table(*titles):
    rows = [*([_odf_cell(title)] for title in titles), *_cells(_odf_link, _odf_cell)]
    written = "".join(f"<table:table-row>{''.join(row)}</table:table-row>" for row in rows)
    return f'<table:table table:name="Results">{written}</table:table>'


def _odt():
    return _opendocument(
        "text", f'<text:h text:outline-level="1">{HEADING}</text:h>{_ODF_TEXT}{_odf_table()}'
    )


def _ods():
    return _opendocument("spreadsheet", _odf_table(HEADING, UNIT))


def _odp():
    def frame(top, content, role=""):
        box = f'svg:x="1cm" svg:y="{top}cm" svg:width="20cm" svg:height="2cm"'
        return f"<draw:frame {role} {box}>{content}</draw:frame>"

    title = frame(
        1, f"<draw:text-box><text:p>{HEADING}</text:p></draw:text-box>", 'presentation:class="title"'
    )
    text = frame(4, f"<draw:text-box>{_ODF_TEXT}</draw:text-box>")
    return _opendocument("presentation", f"<draw:page>{title}{text}{frame(7, _odf_table())}</draw:page>")


def _docx():
    import docx
    from docx.opc.constants import RELATIONSHIP_TYPE
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    def link(paragraph, text, url):
        element = OxmlElement("w:hyperlink")
        element.set(qn("r:id"), paragraph.part.relate_to(url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
        element.append(paragraph.add_run(text)._r)
        paragraph._p.append(element)

    document = docx.Document()
    document.core_properties.modified = _SAVED_AT
    document.add_heading(HEADING)
    link(paragraph := document.add_paragraph(BEFORE), LINK, URL)
    paragraph.add_run(AFTER)
    document.add_paragraph(UNIT)
    table = document.add_table(0, len(ROWS[0]))
    for row in ROWS:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            link(cell.paragraphs[0], text, CELL_URL) if text == LINKED else cell.paragraphs[0].add_run(text)
    return saved(document)


def _pptx():
    import pptx
    from pptx.util import Cm

    def add(paragraph, text, url=None):
        run = paragraph.add_run()
        run.text, run.hyperlink.address = text, url

    deck = pptx.Presentation()
    deck.core_properties.modified = _SAVED_AT
    shapes = deck.slides.add_slide(deck.slide_layouts[5]).shapes
    shapes.title.text = HEADING
    frame = shapes.add_textbox(Cm(1), Cm(5), Cm(20), Cm(2)).text_frame
    for text, url in ((BEFORE, None), (LINK, URL), (AFTER, None)):
        add(frame.paragraphs[0], text, url)
    add(frame.add_paragraph(), UNIT)
    table = shapes.add_table(len(ROWS), len(ROWS[0]), Cm(1), Cm(8), Cm(20), Cm(5)).table
    for row, cells in zip(ROWS, table.rows, strict=True):
        for text, cell in zip(row, cells.cells, strict=True):
            add(cell.text_frame.paragraphs[0], text, CELL_URL if text == LINKED else None)
    return saved(deck)


_SHEET = [[HEADING], [UNIT], *ROWS]


def _xlsx():
    import xlsxwriter

    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        book.set_properties({"created": _SAVED_AT})
        sheet = book.add_worksheet("Results")
        for number, row in enumerate(_SHEET):
            sheet.write_row(number, 0, row)
            if row[0] == LINKED:
                sheet.write_url(number, 0, CELL_URL, string=LINKED)
    return buffer.getvalue()


def _xls():
    import xlwt

    sheet = (book := xlwt.Workbook()).add_sheet("Results")
    for number, row in enumerate(_SHEET):
        for column, text in enumerate(row):
            sheet.write(number, column, text)
    return saved(book)


def _xlsb():
    def record(kind, data=b""):
        return (
            (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7]))
            + bytes([len(data)])
            + data
        )

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def relationship(kind, target):
        return (
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            '<Relationship Id="rId1" '
            f'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}" Target="{target}"/>'
            "</Relationships>"
        )

    rows = b"".join(
        record(0, struct.pack("<IIH7x", number, 0, 300))
        + b"".join(record(6, struct.pack("<II", at, 0) + wide(text)) for at, text in enumerate(row))
        for number, row in enumerate(_SHEET)
    )
    sheets = (
        record(143) + record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Results")) + record(144)
    )
    return zipped(
        {
            "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"/>',
            "_rels/.rels": relationship("officeDocument", "xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": relationship("worksheet", "worksheets/sheet1.bin"),
            "xl/workbook.bin": record(131) + sheets + record(132),
            "xl/worksheets/sheet1.bin": record(129) + record(145) + rows + record(146) + record(130),
        }
    )


def _pdf():
    from reportlab.pdfbase.pdfmetrics import stringWidth
    from reportlab.pdfgen.canvas import Canvas

    def link(x, y, text, url):
        canvas.linkURL(url, (x, y - 2, x + stringWidth(text, "Helvetica", 10), y + 9))

    canvas = Canvas(buffer := io.BytesIO(), pagesize=(600, 800), invariant=True)
    canvas.setFont("Helvetica-Bold", 18)
    canvas.drawString(72, 720, HEADING)
    canvas.setFont("Helvetica", 10)
    canvas.drawString(72, 690, SENTENCE)
    link(72 + stringWidth(BEFORE, "Helvetica", 10), 690, LINK, URL)
    canvas.drawString(72, 660, UNIT)
    for number, (label, *figures) in enumerate(ROWS):
        canvas.drawString(72, y := 640 - 15 * number, label)
        if label == LINKED:
            link(72, y, LINKED, CELL_URL)
        for column, text in enumerate(figures):
            canvas.drawRightString(280 + 120 * column, y, text)
    canvas.save()
    return buffer.getvalue()


def _png():
    from PIL import Image, ImageDraw

    ImageDraw.Draw(image := Image.new("L", (600, 200), "white")).text((20, 20), _text())
    return saved(image, "PNG")


def _eml():
    message = EmailMessage()
    message["From"], message["Subject"], message["Date"] = "ann@example.org", HEADING, _SAVED_AT
    message.set_content(_html(), "html")
    return bytes(message)


def _msg():
    subject, body = HEADING.encode("utf-16-le"), _html().encode()
    streams = {"__substg1.0_0037001F": subject, "__substg1.0_10130102": body.ljust(4096)}
    return compound({"__properties_version1.0": b"", **streams})


def _ics():
    description = _text().replace("\n", "\\n").replace(",", "\\,")
    event = f"SUMMARY:{HEADING}\nDTSTART:{_SAVED_AT:%Y%m%dT%H%M%SZ}\nDESCRIPTION:{description}\nURL:{URL}"
    return f"BEGIN:VCALENDAR\nBEGIN:VEVENT\n{event}\nEND:VEVENT\nEND:VCALENDAR\n"


def _stored(extension):
    return lzma.decompress(Path(__file__).with_name(f"report.{extension}.xz").read_bytes())


WRITERS = {
    "txt": _text,
    "md": _markdown,
    "html": _html,
    "csv": _csv,
    "json": _json,
    "xml": _xml,
    "ipynb": _ipynb,
    "rtf": _rtf,
    "epub": _epub,
    "odt": _odt,
    "ods": _ods,
    "odp": _odp,
    "docx": _docx,
    "pptx": _pptx,
    "xlsx": _xlsx,
    "doc": lambda: _stored("doc"),
    "ppt": lambda: _stored("ppt"),
    "xls": _xls,
    "xlsb": _xlsb,
    "pdf": _pdf,
    "png": _png,
    "eml": _eml,
    "msg": _msg,
    "mbox": lambda: b"From ann Mon Mar  2 10:00:00 2026\n" + _eml(),
    "ics": _ics,
    "zip": lambda: zipped({"report.md": _markdown()}),
}


@cache
def written(extension):
    data = WRITERS[extension]()
    return data.encode() if isinstance(data, str) else data
