import codecs

import pytest

FRENCH = "Le café ferme à midi. Les élèves préfèrent la crème brûlée, même en été."


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_unicode_reads_the_same_however_it_is_saved(read, encoding, mark, end):
    result = read(f"{mark}{FRENCH}{end}{end}東京です。{end}".encode(encoding), "a.txt")
    assert (result.texts, result.warnings) == ([FRENCH, "東京です。"], [])


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", FRENCH),
        ("cp1252", "Price: £5"),
        ("cp1252", "It’s “fine” – 5 €"),
        ("cp1252", "Zoë, Søren, François and Peña"),
        ("mac-roman", FRENCH),
        ("cp850", "Die Größe der Bücher ändert sich für Schüler häufig."),
        ("cp1250", "Žádost o dovolenou předložte vedoucímu nejpozději čtrnáct dní předem."),
        ("cp1251", "Заявление на отпуск подаётся руководителю за две недели."),
        ("cp932", "休暇の申請は二週間前までに上司へ提出してください。"),
        ("iso2022_jp", "休暇の申請は二週間前までに提出してください。"),
        ("gb18030", "请在两周之前向你的主管提交休假申请。"),
    ],
)
def test_a_legacy_encoding_is_found(read, encoding, text):
    assert read(text.encode(encoding), "a.txt").texts == [text]


def test_a_guess_is_shown_and_looks_past_a_long_plain_start(read):
    result = read(("Plain words.\n\n" * 20_000 + FRENCH).encode("cp1252"), "a.txt")
    assert (result.texts[-1], result.warnings) == (FRENCH, [])
    assert result.document.details == {"encoding": "cp1252 (guessed)"}


def test_a_doubtful_guess_is_a_warning_until_a_rule_settles_it(read):
    data = "Paraiška atostogoms teikiama vadovui prieš dvi savaites, ačiū už dėmesį".encode("cp775")
    assert read(data, "a.txt").warnings == ["doubtful_encoding"]
    settled = read(data, "a.txt", encoding="cp775")
    assert settled.texts[0].endswith("ačiū už dėmesį")
    assert settled.warnings == []


def test_a_wrong_rule_is_a_warning_and_a_mark_overrules_it(read):
    assert read(FRENCH.encode("cp1252"), "a.txt", encoding="ascii").warnings == ["doubtful_encoding"]
    assert read(codecs.BOM_UTF8 + FRENCH.encode(), "a.txt", encoding="cp1251").texts == [FRENCH]


def test_a_legacy_line_in_a_utf8_file_spoils_neither(read):
    result = read(FRENCH.encode() + "\n\nNaïve".encode("cp1252"), "a.txt")
    assert (result.texts, result.warnings) == ([FRENCH, "Naïve"], ["doubtful_encoding"])


def test_controls_are_removed_and_accents_composed(read):
    text = "The cafe\u0301 is \x1b[1mop\0en\x1b[0m\x07 all sum\xadmer long, every day.\x1a\0\0\0"
    assert read(text, "a.txt").texts == ["The café is open all summer long, every day."]


def test_stray_nuls_in_a_short_text_are_not_utf16(read):
    assert read(b"The\0 quick\0 brown\x01\x02 fox\x07.", "a.txt").texts == ["The quick brown fox."]


def test_wrapped_prose_is_joined_and_lists_and_logs_are_not(read):
    prose = "Leave is granted by the head of each team, who\nanswers within a week."
    log = "10:01 The pump in hall two started as planned\n10:02 The pump in hall two stopped"
    assert read(f"{prose}\n\n- one\n- two\n\n{log}", "a.txt").texts == [
        prose.replace("\n", " "),
        "- one",
        "- two",
        *log.split("\n"),
    ]


@pytest.mark.parametrize("unit", ["x", "A sentence. ", "漢字です。"])
def test_an_endless_line_comes_in_parts_and_loses_nothing(read, unit):
    text = unit * (900_000 // len(unit))
    parts = read(text, "a.txt").texts
    assert max(map(len, parts)) < 600_000
    assert "".join(parts).replace(" ", "") == text.replace(" ", "")


def test_markdown_keeps_its_heading_trail(read):
    text = "Guide\n=====\n\n## **Leave** ##\nAsk\nearly.\n"
    text += "#### [C#](c.md) {#c}\nDeep.\n\nPay\n---\nMonthly.\n#tag"
    assert [(block.kind, block.text, block.headings) for block in read(text, "a.md").blocks] == [
        ("heading", "Guide", ("Guide",)),
        ("heading", "Leave", ("Guide", "Leave")),
        ("paragraph", "Ask early.", ("Guide", "Leave")),
        ("heading", "C#", ("Guide", "Leave", "C#")),
        ("paragraph", "Deep.", ("Guide", "Leave", "C#")),
        ("heading", "Pay", ("Guide", "Pay")),
        ("paragraph", "Monthly. #tag", ("Guide", "Pay")),
    ]


def test_code_and_front_matter_make_no_headings(read):
    result = read("---\ntitle: Setup\n---\n````sh\n# install\n```\n  make\n````\nDone.", "a.md")
    assert result.texts == ["title: Setup", "# install", "```", "  make", "Done."]
    assert not any(block.headings for block in result.blocks)


def test_a_markdown_table_names_its_values(read):
    text = "Plans:\n| Plan | Cost | Note |\n|:--|--:|--|\n| A\\|B | 007 | |\n# Next\n"
    text += "![x](data:image/png;base64,AA==)"
    assert read(text, "a.md").texts == ["Plans:", "Plan: A|B | Cost: 007", "Note", "Next", "![x]()"]


def test_settings_are_not_joined_like_prose(read):
    lines = ["description: the main server that takes all the traffic", "host: primary.example.internal"]
    assert read("\n".join(lines), "a.yaml").texts == lines


def test_markup_stays_out_of_the_trail_and_out_of_sentences(read):
    text = '# Q&amp;A <a name="qa"></a>\n<!-- later\n# Draft\n-->\n> Ask\n> early.'
    last = read(text, "a.md").blocks[-1]
    assert (last.text, last.headings) == ("> Ask early.", ("Q&A",))


def test_a_dos_accent_is_not_taken_for_a_quotation_mark(read):
    assert read("Café".encode("cp437"), "a.txt").texts == ["Café"]
