import codecs
from unittest import mock

import chardet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source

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


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Price: £5"),
        ("cp1252", "It’s “fine” – 5 €"),
        ("cp1252", "BMW prices in £"),
        ("cp1251", "Plain words. " * 2_000 + "Заявление на отпуск"),
    ],
    ids=["pound", "quotes", "like a bitmap", "late"],
)
def test_a_guess_from_little_evidence_is_a_warning(read, encoding, text):
    assert read(text.encode(encoding), "a.txt").warnings == ["doubtful_encoding"]


@pytest.mark.parametrize(
    "text", ["Lamp £100", "Give ½ tablet at 25°C", "BMW prices in £", "12 m² ± 5 µm, 3×4"]
)
def test_no_match_is_windows_1252_and_names_the_setting(read, text):
    result = read(text.encode("cp1252"), "a.txt")
    assert result.texts == [text]
    assert "`encoding` under [[files]]" in result.document.notices[0].problem.remedy


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp932", "名前,年齢,住所 佐藤太郎,30,東京"), ("cp1250", "Číslo účtu 1, částka 20")],
)
def test_a_weak_guess_is_kept_for_text_that_is_not_western(read, encoding, text):
    result = read(text.encode(encoding), "a.txt")
    assert (result.texts, result.warnings) == ([text], ["doubtful_encoding"])


def test_the_encoding_of_a_file_is_detected_once(read):
    with mock.patch("chardet.detect", wraps=chardet.detect) as detect:
        read(FRENCH.encode("cp1252"), "a.csv")
    assert detect.call_count == 1


def test_a_confident_guess_is_shown_without_a_warning(read):
    result = read("Заявление на отпуск подаётся руководителю за две недели.".encode("cp1251"), "a.txt")
    assert (result.document.details, result.warnings) == ({"encoding": "cp1251 (guessed)"}, [])


def test_an_accent_after_a_long_ascii_start_is_decoded(read):
    assert read(("Plain words. " * 20_000 + "\n\n" + FRENCH).encode("cp1252"), "a.txt").texts[-1] == FRENCH


@pytest.mark.parametrize(
    "text", ["a +AGEAYgBj- b", "a ~{<:Ky2;S{#,~} b", "BMW é", "ID3 tags é", "\ufffd", "# coding: koi8-r é"]
)
def test_utf8_that_looks_like_another_format_is_read_as_utf8(read, text):
    result = read(text, "a.txt")
    assert (result.texts, result.warnings) == ([text], [])


@settings(derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\x1b\ufeff")))
def test_any_valid_utf8_is_decoded_exactly(text):
    assert decoded(text.encode()) == text


def decoded(data):
    return open_text(Source(data, "text", FileRule(""), ReaderSettings(), 1), ParsedFile()).read()


def test_a_rule_replaces_a_doubtful_guess(read):
    text = "Paraiška atostogoms teikiama vadovui prieš dvi savaites, ačiū už dėmesį"
    assert read(text.encode("cp775"), "a.txt").warnings == ["doubtful_encoding"]
    result = read(text.encode("cp775"), "a.txt", encoding="cp775")
    assert (result.texts, result.warnings) == ([text], [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_rule_need_not_give_the_byte_order(read, encoding):
    assert read(FRENCH.encode(encoding), "a.txt", encoding=encoding[:6]).texts == [FRENCH]


def test_a_wrong_rule_is_a_warning(read):
    assert read(FRENCH.encode("cp1252"), "a.txt", encoding="ascii").warnings == ["doubtful_encoding"]


def test_a_byte_order_mark_overrides_a_rule(read):
    assert read(codecs.BOM_UTF8 + FRENCH.encode(), "a.txt", encoding="cp1251").texts == [FRENCH]


def test_a_file_that_mixes_encodings_is_a_warning(read):
    assert read(FRENCH.encode() + b"\n\nNa\xefve", "a.txt").warnings == ["doubtful_encoding"]


def test_an_invalid_byte_in_a_named_encoding_loses_one_character_and_is_a_warning(read):
    result = read(FRENCH.encode() + b"\n\nNa\xefve", "a.txt", encoding="utf-8")
    assert (result.texts, result.warnings) == ([FRENCH, "Na\ufffdve"], ["doubtful_encoding"])


def test_controls_are_removed_and_accents_composed(read):
    text = "The cafe\u0301 is \x1b[1mop\0en\x1b[0m\x07 all sum\xadmer long, every day.\x1a\0\0\0"
    assert read(text, "a.txt").texts == ["The café is open all summer long, every day."]


def test_stray_control_characters_are_removed(read):
    data = b"The\0 quick brown\x01\x02 fox\x07 jumps over the lazy dog, and then it runs back to the woods."
    assert read(data, "a.txt").texts == [
        "The quick brown fox jumps over the lazy dog, and then it runs back to the woods."
    ]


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


def test_code_and_front_matter_make_no_headings_but_the_title(read):
    result = read("---\ntitle: Setup\n---\n````sh\n# install\n```\n  make\n````\nDone.", "a.md")
    assert result.texts == ["# install", "```", "  make", "Done."]
    assert {block.headings for block in result.blocks} == {(result.document.properties.title,)}


def test_a_markdown_table_names_its_values(read):
    text = "Plans:\n| Plan | Cost | Note |\n|:--|--:|--|\n| A\\|B | 007 | |\n# Next\n"
    text += "![x](data:image/png;base64,AA==)"
    assert read(text, "a.md").texts == ["Plans:", "Plan: A|B | Cost: 007", "Note", "Next", "x"]


def test_settings_are_not_joined_like_prose(read):
    lines = ["description: the main server that takes all the traffic", "host: primary.example.internal"]
    assert read("\n".join(lines), "a.yaml").texts == lines


def test_markup_stays_out_of_the_trail_and_out_of_sentences(read):
    text = '# Q&amp;A <a name="qa"></a>\n<!-- later\n# Draft\n-->\n> Ask\n> early.'
    last = read(text, "a.md").blocks[-1]
    assert (last.text, last.headings) == ("> Ask early.", ("Q&A",))


def test_one_dos_accent_needs_the_setting(read):
    assert read("Café".encode("cp437"), "a.txt").warnings == ["doubtful_encoding"]
    assert read("Café".encode("cp437"), "a.txt", encoding="cp437").texts == ["Café"]


@pytest.mark.parametrize(
    "text",
    [
        "Þór Jónsson á afmæli",
        "Größe: 3 m², Gebühr 12 €, Änderung",
        "Señor Muñoz pagó 20 € ¿qué más?",
        "Müller, José, Søren, François",
        "Perché è così più bello? Città",
    ],
)
def test_short_western_text_with_many_accents_is_windows_1252(read, text):
    assert read(text.encode("cp1252"), "a.txt").texts == [text]
