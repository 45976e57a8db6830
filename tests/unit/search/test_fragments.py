import pytest

from dropdex.search.query.parsing import parse
from dropdex.search.ranking.fragments import containing

TEXTS = ["", "paid lea", "ve is paid leave", "休暇は 😀 日本", "pa", "a\ud800b", "leave"]


@pytest.mark.parametrize(
    "query", ["Is paid leave paid?", "leave", "pa", "休暇は 😀 日本", "a\ud800", "a long query"]
)
def test_a_fragment_is_found_in_just_the_texts_that_have_it(query):
    fragments = parse(query).fragments
    assert containing(fragments, TEXTS).tolist() == [[each in text for text in TEXTS] for each in fragments]
