import pytest

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"


@pytest.mark.parametrize("name", ["a.html", "a.md"])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (f"<mn>2</mn>{HALF}", "2 1/2"),
        (
            "<mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow> <mrow><mn>2</mn><mi>c</mi></mrow></mfrac>",
            "(a+b)/(2c)",
        ),
        ("<msup><mn>10</mn><mrow><mo>−</mo><mn>3</mn></mrow></msup>", "10⁻³"),
        ("<msup><mn>2</mn><mn>0.5</mn></msup>", "2^0.5"),
        ("<msubsup><mi>x</mi><mi>i</mi><mn>2</mn></msubsup>", "x_i²"),
        ("<msqrt><mn>16</mn></msqrt><mo>+</mo><mroot><mn>32</mn><mn>5</mn></mroot>", "√16+⁵√32"),
        ("<mmultiscripts><mi>C</mi><mprescripts/><mn>6</mn><mn>14</mn></mmultiscripts>", "₆¹⁴C"),
        (f"<semantics>{HALF}<annotation>frac 1 2</annotation></semantics>", "1/2"),
    ],
)
def test_a_formula_is_written_on_one_line(read, formula, expected, name):
    assert read(f"<p>Take <math>{formula}</math> now.</p>", name).texts == [f"Take {expected} now."]


def test_the_mathml_beside_a_formulas_picture_is_read(read):
    page = f'<p><span class="mwe-math-mathml-inline" style="display:none"><math>{HALF}</math></span><img>'
    assert read(page, "a.html").texts == ["1/2"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("240<sup><b><a href=#n>1</a></b></sup>", "240¹"),
        ('240<span style="vertical-align:super">1</span>', "240¹"),
        ('240<span style="font-size:7pt;position:relative;top:-3pt">1</span>', "240¹"),
        ("<sup>1</sup>240 and 101<sub>2</sub>", "¹240 and 101₂"),
        ('24<span style="vertical-align:top">0</span>', "240"),
        ('50 <font face="Symbol">m</font>g', "50 μg"),
        ('<span style="font-family:Wingdings">ü&nbsp;</span>Done', "✓ Done"),
        ("""<span style='font-family:"Segoe UI Symbol",Symbol'>mg</span>""", "mg"),
    ],
)
def test_digits_and_symbols_read_as_they_are_drawn(read, text, expected):
    assert read(f"<p>{text}", "a.html").texts == [expected]
