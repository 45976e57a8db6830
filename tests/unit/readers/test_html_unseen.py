import json

import pytest

SCRIPT = '<script src="site.js"></script>'
LINKED = '<link rel="stylesheet" href="site.css">'


def sheet(css, body="<p class=a>Word</p>"):
    return f"<style>{css}</style>{body}"


def styled(css):
    return f'<div style="{css}">Word</div>'


HIDDEN = [
    *map(
        styled,
        [
            "DISPLAY : None !important; display:block",
            "display:/* old */none",
            "visibility:collapse",
            "opacity:0.0",
            "font-size:1px",
            "font:0/0 a",
            "max-height:0;overflow:hidden",
            "width:0;overflow-x:hidden",
            "position:absolute;left:-9999px",
            "position:fixed;top:-100em",
            "margin:0 0 0 -5000px",
            "text-indent:-9999px",
            "position:absolute;clip:rect(1px,1px,1px,1px)",
            "clip-path:inset(50%)",
            "transform:scale(0)",
            "color:transparent",
            "color:rgb(0 0 0 / 0)",
            "color:#fefefe",
            "color:navy;background:#000080",
            "mso-hide:all",
            "position:absolute;left:9999px",
            "position:absolute;right:-9999px",
        ],
    ),
    "<p hidden>Word</p>",
    "<template><p>Word</p></template>",
    '<table bgcolor="336699"><tr><td><font color="#336699">Word</font></table>',
    '<div style="font-size:0"><p style="font-size:2em"><b>Word</b></p></div>',
    '<div style="opacity:0"><p style="opacity:1">Word</p></div>',
    "<p class=a>Word</p><style>.a{display:none}</style>",
    sheet("<!-- h2, p.a {display:none} -->"),
    sheet("#b > .a{display:none} div p.a{display:block}", "<div id=b><p class=a>Word</p></div>"),
    sheet(".a{display:none!important}", '<p class=a style="display:block">Word</p>'),
    sheet('[data-for~="staff"] p{display:none}', '<div data-for="all staff"><div><p>Word</div></div>'),
    sheet("hr + p:not(.b){display:none}", "<hr><p>Word</p>"),
    sheet("table > tbody > tr:nth-child(odd){display:none}", "<table><tr><td>Word</table>"),
    sheet(r"@layer base{.md\:x{display:none}}", '<p class="md:x">Word</p>'),
    sheet("div{color:red; .a{display:none}}", "<div><p class=a>Word</p></div>"),
    sheet('.b::after{content:"}"} .a{display:none} .a::before{display:block}'),
    sheet(".a{color:#fff} @media print{.b{color:#000}}"),
    sheet(".a{display:none} .show{display:block}") + SCRIPT,
    '<p id=a hidden>Word</p><script>send(document.getElementById("a").innerText)</script>',
    sheet(":root{--ink:var(--pale);--pale:#fff} .a{color:var(--ink)}"),
    sheet(":root{--shown:none}", styled("display:var(--shown, block)")),
    sheet("div > :last-child{display:none}", "<div><hr><p>Word</div>"),
    sheet("p:only-child{display:none}", "<div><p>Word</div>"),
    sheet("p:last-of-type{display:none}", "<p>Word</p><hr>"),
    '<section role="region" aria-labelledby="b" hidden>Word</section>',
    "<button>Buy</button><p hidden>Word</p>" + SCRIPT,
    "<img onclick='count(this)'><p hidden>Word</p>",
    sheet(".a{display:none}") + '<script>document.getElementById("menu").classList.toggle("a")</script>',
]
SHOWN = [
    *map(
        styled,
        [
            "display:none;display:block",
            "opacity:.3",
            "font-size:8px",
            "height:0",
            "height:0;padding-bottom:50%;overflow:hidden",
            "position:relative;left:-1200px;width:6000px",
            "left:-9999px",
            "position:absolute;left:12000px",
            "clip:rect(0,0,0,0)",
            "color:#ddd",
            "color:#fff;background:url(a.png)",
            "color:#fff;text-shadow:0 0 2px #000",
            "color:#fff;position:absolute",
            "color:transparent;background:linear-gradient(red,blue);-webkit-background-clip:text",
            "opacity:0;animation:appear 1s forwards",
            "color:var(--text)",
        ],
    ),
    '<div style="font-size:0"><div style="font-size:14px">Word</div></div>',
    '<div style="visibility:hidden"><p style="visibility:visible">Word</p></div>',
    '<table><tr><td bgcolor="#003366"><font color="white">Word</font></table>',
    '<table><tr><td style="max-width:0;overflow:hidden">Word</table>',
    '<div style="color:#fff"><a href="/a">Word</a></div>',
    '<!--[if mso]><v:rect></v:rect><![endif]--><a style="mso-hide:all">Word</a>',
    "<!--[if mso]><style>p{display:none}</style><![endif]--><p>Word</p>",
    "<noscript><style>p{display:none}</style></noscript><p>Word</p>",
    '<style media="print">p{display:none}</style><p>Word</p>',
    '<template shadowrootmode="open">Word</template>',
    LINKED + styled("color:#fff"),
    LINKED + '<div style="font-size:0"><div class="column">Word</div></div>',
    sheet(".a{display:none} p.a{display:block}"),
    sheet(".ab, .A, div .a, .a.b, .a::after{display:none}"),
    sheet(".a{display:none} @media print{.a{display:block}}"),
    sheet("@media (max-width:600px){.a{display:none}}"),
    sheet("@keyframes out{p{opacity:0}}"),
    sheet(".a{display:none} div:hover .a{display:block}", "<div><p class=a>Word</p></div>"),
    sheet(".a{display:none} .a:target{display:block}", "<p class=a id=b>Word</p>"),
    sheet(".a{display:none} :checked ~ .a{display:block}", "<input><hr><p class=a>Word</p>"),
    sheet(".a{display:none} .a.open{display:block}") + SCRIPT,
    sheet(".a{display:none}", "<button data-toggle></button><p class=a>Word</p>") + SCRIPT,
    sheet("#b{display:none}", """<img onclick="reveal('b')"><hr><p id=b>Word</p>"""),
    sheet(".a{display:none}") + '<script>document.querySelector(".a").classList.toggle("a")</script>',
    sheet(".b p{display:none}", "<div class=b><p>Word</div>") + '<script>it.classList.toggle("b")</script>',
    '<dt></dt><dd hidden>Word</dd><script>$("dt").click(function () { $(this).next().show() })</script>',
    '<p id=a hidden>Word</p><button aria-controls="a"></button>',
    '<div role="tabpanel" hidden>Word</div>',
    "<img onclick='toggle(this)'><p hidden>Word</p>",
    sheet(":root{--ink:#fff} .a{color:var(--ink)}", '<div style="--ink:#000"><p class=a>Word</div>'),
    sheet(":root{--ink:#fff} @media print{:root{--ink:#000}} .a{color:var(--ink)}"),
    sheet("p:last-child{display:none}", "<div><p>Word</p><hr></div>"),
    sheet("p:only-child{display:none}", "<div><hr><p>Word</p></div>"),
    '<i aria-hidden="true">Word</i>',
]


@pytest.mark.parametrize("page", HIDDEN)
def test_hidden_text_is_left_out(read, page):
    result = read(f"<h1>Title</h1>{page}", "a.html")
    assert (result.texts, result.left_out) == (["Title"], {"HIDDEN_TEXT": 1})


@pytest.mark.parametrize("page", SHOWN)
def test_text_that_a_person_can_see_is_kept(read, page):
    result = read(f"<h1>Title</h1>{page}", "a.html")
    assert (result.texts, result.left_out) == (["Title", "Word"], {})


@pytest.mark.parametrize("script", ["", SCRIPT, "<script>track('view')</script>"])
@pytest.mark.parametrize("name", ["faq-answer", "tab-pane", "collapsed", "more", "slide", "active"])
@pytest.mark.parametrize("form", ["<p class={0} hidden>", "<style>.{0}{{display:none}}</style><p class={0}>"])
def test_a_class_name_opens_nothing(read, form, name, script):
    assert read(f"<p>Text</p>{form.format(name)}Word</p>{script}", "a.html").texts == ["Text"]


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        ("<div><div><div><p ARIA>Sales in 2024</p>", ["Sales in 2024"]),
        ("<p>Only <span ARIA><b>$</b><b>12</b>.<b>50</b></span>", ["Only $12.50"]),
        ("<p>Room 25 <span ARIA>5</span>", ["Room 25 5"]),
        ("<p><span class=material-icons ARIA>home</span> Start <span ARIA>→</span>", ["Start"]),
        ("<p><span ARIA>Buy now</span> <b>Buy</b> now", ["Buy now"]),
        ("<p>Buy now</p><p ARIA>Buy now</p>", ["Buy now"]),
        ("<table><tr><th>A<th>B<tr><td>5<td ARIA>5</table>", ["A: 5 | B: 5"]),
    ],
)
def test_what_screen_readers_skip_stays_unless_it_is_an_icon_or_a_copy(read, page, expected):
    assert read(page.replace("ARIA", 'aria-hidden="true"'), "a.html").texts == expected


def test_a_rule_for_later_siblings_reaches_the_last_of_many(read):
    page = sheet("hr ~ p{display:none}", "<p>Text</p><hr>" + "<p>Word</p>" * 600)
    assert read(page, "a.html").texts == ["Text"]


def test_what_is_included_follows_its_paragraph_with_a_label(read):
    page = "<p>Ask <span hidden>for <b>60</b></span>now.<!-- Too low --></p><p>Next"
    assert read(page, "a.html", include=("hidden", "comments")).texts == [
        *("Ask now.", "Hidden text: for 60", "Comment: Too low", "Next")
    ]


def test_scripts_navigation_and_blank_padding_are_not_counted(read):
    page = "<nav>Home</nav><script>go()</script><div hidden>&zwnj;&nbsp;</div><!--StartFragment--><!--$--><p>Text"
    assert read(page, "a.html").left_out == {}


def test_a_sheet_may_be_longer_than_a_batch(read, monkeypatch):
    monkeypatch.setattr("dropdex.readers.formats.text.html._BATCH", 16)
    assert read(sheet(".b{color:red}\n" * 20 + ".a{display:none}") + "Text", "a.html").texts == ["Text"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("<tr><th>A<th hidden>X<th>B<tr><td>1<td hidden>x<td>2", ["A: 1 | B: 2"]),
        ("<tr><th>A<th>B<tr><td hidden>x<td>1<td>2", ["A: 1 | B: 2"]),
        ("<tr><th>A<th>B<th>C<tr><td>1<td hidden>x<td>3", ["A: 1 | C: 3", "B"]),
        ("<tr><th>A<th>B<th>C<tr><td>1<td style='opacity:0'>x<td>3", ["A: 1 | C: 3", "B"]),
        ("<tr><th>A<th>B<tr><td rowspan=2>1<td>2<tr><td hidden>x<td>3", ["A: 1 | B: 2", "A: 1 | B: 3"]),
        (
            "<tr><th>A<th>B<tr><td rowspan=2>1<td>2<tr hidden><td>x<tr><td>3<td>4",
            ["A: 1 | B: 2", "A: 3 | B: 4"],
        ),
        ("<tr><th>A<th>B<tr><td>1<table hidden><tr><td>x</table><td>2", ["A: 1 | B: 2"]),
        ("<col><col style='visibility:collapse'><tr><th>A<th>X<th>B<tr><td>1<td>x<td>2", ["A: 1 | B: 2"]),
    ],
    ids=["column", "extra", "cell", "clear", "under a span", "row in a span", "inner table", "col"],
)
def test_hidden_cells_shift_no_column(read, rows, expected):
    assert read(f"<table>{rows}</table>", "a.html").texts == expected


def test_hidden_rows_are_counted_as_rows(read):
    rows = "<tr><th>A<th>B<tr hidden><td>x<td>y<tr hidden><td>z<td>w<tr><td>1<td>2"
    result = read(f"<table>{rows}</table>", "a.html")
    assert (result.texts, result.left_out) == (["A: 1 | B: 2"], {"HIDDEN_ROW": 2})


@pytest.mark.parametrize(
    ("name", "form"), [("a.json", '{{"body": {}}}'), ("a.xml", "<a><b><![CDATA[{}]]></b></a>")]
)
def test_html_in_a_string_has_its_hidden_text_counted(read, name, form):
    page = "<p>Text</p><p hidden>Word</p>"
    result = read(form.format(json.dumps(page) if name == "a.json" else page), name)
    assert ("Word" in str(result.texts), result.left_out) == (False, {"HIDDEN_TEXT": 1})
