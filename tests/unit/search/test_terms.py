import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.search.query.parsing import flat, parse
from dropdex.text.terms import terms


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("Muller", "MÜLLER"),
        ("Jose\u0301", "José"),
        ("Lodz", "Łódź"),
        ("strasse", "Straße"),
        ("istanbul", "İSTANBUL'DA"),
        ("office", "oﬃces"),
        ("A17", "Ａ１７"),
        ("A17", "A-17"),
        ("2018", "FY2018"),
        ("4.2", "(v4.2)."),
        ("v4.2", "Version 4.2"),
        ("V.4.2.1", "release 4.2.1"),
        ("1250.5", "$1,250.5"),
        ("2024", "٢٠٢٤"),
        ("reset", "ERR_CONN_RESET"),
        ("cooperate", "co\u00adoperate"),
        ("кораблями", "корабли"),
        ("λιμανιού", "ΛΙΜΑΝΙ"),
        ("سفينة", "السَّفِينَةُ"),
        ("जहाजों", "जहाज"),
        ("cang", "cảng"),
        ("港口", "这个港口关了"),
        ("クレーン", "ｸﾚｰﾝが動く"),
        ("항구", "항구에서"),
        ("ท่าเรือ", "ปิดท่าเรือแล้ว"),
    ],
)
def test_a_word_is_found_however_it_is_written(typed, written):
    assert terms(typed) and terms(typed).keys() <= terms(written).keys()


@pytest.mark.parametrize(
    ("one", "other"), [("4.2", "4.1"), ("4.2", "2.4"), ("4.2", "42"), ("12", "1-2"), ("काम", "कम")]
)
def test_different_things_share_no_term(one, other):
    assert terms(one).keys().isdisjoint(terms(other))


@pytest.mark.parametrize(("one", "other"), [("C++", "C#"), ("bàn", "bán"), ("A17", "B17")])
def test_near_things_keep_a_term_of_their_own(one, other):
    assert terms(one).keys() - terms(other).keys()


@pytest.mark.parametrize(
    ("query", "telling"),
    [
        ("How did the war die down?", "war die down"),
        ("Wann war die Reise?", "Reise"),
        ("Сколько стоит билет?", "стоит билет"),
        ("港口是什么？", "港口是"),
        ("What does the WHO say of plan A?", "who say plan a"),
        ("Who was it?", "who was it"),
    ],
)
def test_small_words_of_the_querys_language_are_left_out(query, telling):
    assert {term for word in parse(query).words for term in word} == set(terms(telling))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text())
def test_any_text_gives_terms_that_the_keyword_table_keeps_whole(text):
    for term in [*terms(text), *(term for word in parse(text).words for term in word)]:
        assert term and all(not c.isascii() or c.isdigit() or c.islower() or c in ".-+#*" for c in term)


def test_wording_is_compared_without_case_accents_or_width():
    assert flat("ÉTÉ  Jose\u0301 Straße\u00a0Ａ１７ Привет МИР") == "ete jose strasse a17 привет мир"
