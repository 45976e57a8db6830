import pytest

from dropdex.readers.symbol_fonts import is_symbol_font, symbol, translated


@pytest.mark.parametrize(
    ("font", "codes", "shown"),
    [
        ("Symbol", "50 m \xa3 \xb3 DW\xfe", "50 μ ≤ ≥ ΔΩ⎭"),
        ("ABCDEF+SymbolMT", "m", "μ"),
        ("Wingdings-Regular", "\xfc\xfb\xfe\xa8\xe0J", "✓✗☑☐→☺"),
        ("Wingdings 2", "PR\xa3", "✓☑☐"),
        ("Wingdings 3", "pq\xc6", "▲▼→"),
        ("Webdings", "ar", "✓✗"),
        ("ITC Zapf Dingbats", "38o", "✓✘☐"),
    ],
)
def test_a_code_shows_the_same_whether_plain_or_private(font, codes, shown):
    private = "".join(chr(0xF000 + ord(code)) for code in codes)
    assert translated(codes, font) == translated(private, font) == shown


@pytest.mark.parametrize(
    "font", ["Segoe UI Symbol", "OpenSymbol", "Symbola", "Noto Sans Symbols", "Arial", ""]
)
def test_a_unicode_font_changes_nothing(font):
    assert not is_symbol_font(font)
    assert (translated("5 mg", font), symbol("m", font)) == ("5 mg", None)


def test_a_character_that_is_not_a_code_stays():
    assert translated("μ≤•", "Symbol") == "μ≤•"


def test_a_code_may_be_stored_as_its_windows_letter():
    assert symbol("Ÿ", "Wingdings") == "•"
