"""A hyphen at the end of a line stays, unless the document or a dictionary shows that it only breaks a word."""

import pytest

from dropdex import readers
from dropdex.config.settings import ReaderSettings

HYPHENATED = [
    "The harbour is closed, and the whole har-",
    "bour waits for the first depart-",
    "ment to reply.",
]


def page(lines):
    return [(72, 600 - 12 * number, line) for number, line in enumerate(lines)]


@pytest.mark.parametrize(
    ("others", "head", "tail", "word"),
    [
        ([], "gas", "fired", "gas-fired"),
        ([], "re", "sign", "re-sign"),
        ([], "pay", "ment", "payment"),
        ([], "con", "tract", "contract"),
        ([], "re", "sponse", "response"),
        ([], "state", "wide", "state-wide"),
        ([], "re", "cover", "re-cover"),
        (HYPHENATED, "twenty", "five", "twenty-five"),
        (["One boiler stands here."], "boil", "er", "boiler"),
        (HYPHENATED, "boil", "er", "boiler"),
        ([*HYPHENATED, "It is gas-fired too."], "gas", "fired", "gas-fired"),
        ([*HYPHENATED, "The gas was fired up."], "gas", "fired", "gas-fired"),
        ([*HYPHENATED, "Please sign here."], "re", "sign", "re-sign"),
    ],
)
def test_the_words_of_the_pages_nearby_decide(pdf, others, head, tail, word):
    data = pdf(page(others), page([f"This line ends in {head}-", f"{tail} and goes on."]))
    for first_page in (1, 2):
        *_, block = readers.read(data, "a.pdf", ReaderSettings(), first_page).blocks
        assert block.text == f"This line ends in {word} and goes on."
