import pytest

from dropdex.text.matching import Phrase, count, screened


def times(phrase, text):
    """Text that is mostly ASCII is folded in another way."""
    (found,) = {count(*screened([Phrase(phrase)], f"{text}{'.' * dots}".encode())) for dots in (0, 1_000)}
    return found


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("societe generale", "SOCIÉTÉ\u00a0Générale"),
        ("Straße", "STRASSE"),
        ("office", "oﬃce"),
        ("istanbul", "İSTANBUL"),
        ("οδός", "ΟΔΟΣ"),
        ("o'brien", "O’Brien"),
        ("force majeure", "force\n> majeure"),
        ("note: use paid leave", "**Note**: use _paid_ leave"),
        ("indemnification", "indemni-\nfication"),
        ("well-known", "well-\n  known"),
        ("policy", "policy¹"),
        ("acme", "Acme™"),
        ("co2", "CO₂"),
        ("c++", "C++17"),
        ("(a)", "x(a)y"),
        ("不可抗力", "因不可\n抗力而"),
        ("IBM", "日本IBMの"),
        ("ガス", "ｶﾞｽ"),
        ("계약", "계약을"),
        ("كتب", "كَتَبَ"),
        ("*vertrag", "Mietvertrag"),
    ],
)
def test_a_phrase_is_found_however_it_is_written(phrase, text):
    assert times(phrase, text) == 1


@pytest.mark.parametrize(
    ("phrase", "text"),
    [
        ("ford", "afford"),
        ("INV-10", "INV-100"),
        ("106", "10⁶"),
        ("resign", "re-sign"),
        ("a.c", "abc"),
        ("कम", "कमी"),
        ("\u0301", "é"),
    ],
)
def test_other_words_are_no_match(phrase, text):
    assert times(phrase, text) == 0
