from dataclasses import astuple
from itertools import pairwise

import pypdfium2
import pytest

from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.readers.document import Source
from dropdex.readers.formats.pdf.annotations import Annotations
from dropdex.readers.formats.pdf.fallback import FallbackReader
from dropdex.readers.formats.pdf.features import Features
from dropdex.readers.formats.pdf.glyphs import WORD, Glyphs
from dropdex.readers.formats.pdf.text_layer import text_layer


def layer_of(data):
    source = Source(data, "pdf", FileRule(""), ReaderSettings(), 1)
    return text_layer(
        pypdfium2.PdfDocument(data)[0], Annotations(), Features(source, FallbackReader(source)), 1
    )


def rounded(rules):
    return [(rule.kind, *map(round, astuple(rule)[1:])) for rule in rules]


def test_a_piece_has_the_edges_of_its_words(pdf):
    [piece] = layer_of(pdf([(72, 700, "Hex nut")])).main
    assert [(word.text, round(word.left), round(word.right)) for word in piece.words] == [
        ("Hex", 72, 90),
        ("nut", 93, 106),
    ]


@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_a_line_of_prose_has_all_its_words(pdf, space):
    line = "Each of these words is made only when a later stage asks for it"
    texts = line.split()
    [piece] = layer_of(pdf([(72, 700, space.join(texts))])).main
    assert (piece.text, len(piece.words)) == (line, len(texts))
    assert [word.text for word in piece.words] == texts
    assert all(a.right < b.left for a, b in pairwise(piece.words))
    assert (piece.words[0].left, piece.words[-1].right) == (piece.left, piece.right)


@pytest.mark.parametrize(
    "text", ["", " ", "a b", "ab\x02c \ufffe\ufffed\r\n", "a\u3000\U0001f600\ud800 \x1cb\x02"]
)
def test_the_measured_words_are_those_of_the_pattern(pdf, text):
    glyphs = Glyphs(pypdfium2.PdfDocument(pdf([(72, 700, "Enough letters for each")]))[0].get_textpage())
    words = glyphs.words(text)
    assert list(zip(words.starts, words.ends, strict=True)) == [word.span() for word in WORD.finditer(text)]


def test_a_page_with_more_objects_than_one_batch_has_all_their_boxes(pdf):
    def draw(canvas):
        for at in range(1_500):
            canvas.rect(at / 4, 30, 1, 50, stroke=0, fill=1)

    assert [rule.left for rule in layer_of(pdf([(72, 700, "Text"), draw])).rules] == [
        at / 4 for at in range(1_500)
    ]


def test_lines_and_rectangles_are_rules(pdf):
    def draw(canvas):
        canvas.line(10, 20, 110, 20)
        canvas.line(10, 20, 110, 90)
        canvas.rect(10, 30, 1, 50, stroke=0, fill=1)
        canvas.rect(200, 30, 60, 50, stroke=0, fill=1)

    assert rounded(layer_of(pdf([(72, 700, "Text"), draw])).rules) == [
        ("horizontal", 10, -20, 110, -20),
        ("vertical", 10, -80, 11, -30),
        ("filled", 200, -80, 260, -30),
    ]


def test_a_rule_in_a_form_is_placed_like_the_text(pdf):
    def draw(canvas):
        canvas.beginForm("f")
        canvas.line(10, 20, 110, 20)
        canvas.endForm()
        canvas.transform(0, 1, -1, 0, 600, 0)
        canvas.drawString(72, 300, "Text")
        canvas.scale(2, 2)
        canvas.doForm("f")

    assert rounded(layer_of(pdf([draw])).rules) == [("horizontal", 20, 560, 220, 560)]


@pytest.mark.parametrize(
    "title", ["untitled", "Microsoft Word - x.doc", "plan.v2.PDF", "Document1", "scan_0042", "C:\\a\\b", "17"]
)
def test_a_placeholder_is_no_title(read, pdf, title):
    data = pdf([(72, 700, "Text"), lambda canvas: canvas.setTitle(title)])
    assert read(data, "a.pdf").document.properties.title is None


def test_the_title_and_date_come_from_the_properties(read, pdf):
    def describe(canvas):
        canvas.setTitle("Document retention policy")
        canvas.setDateFormatter(lambda *_: "D:20240229101500+01'00'")

    properties = read(pdf([(72, 700, "Text"), describe]), "a.pdf").document.properties
    assert (properties.title, properties.date) == ("Document retention policy", "2024-02-29")
