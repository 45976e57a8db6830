import random
import subprocess
import sys
import unicodedata

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex import readers
from dropdex.config.settings import FileRule, Limits, PdfSettings, ReaderSettings
from dropdex.errors import Problem, Unreadable
from dropdex.readers import Notice, conclude, formats, recipe, refusal

NOISE = random.Random(0).randbytes(4000)
SCAN = Problem("needs_ocr", "has a scan.", "Install OCR.")
DOUBT = Problem("doubtful_encoding", "is odd.", "Save it.")


def test_importing_the_readers_loads_no_parser():
    code = "import sys, dropdex.readers as r; r.ocr_installed(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"pypdfium2", "pypdf", "lxml", "openpyxl", "chardet", "numpy", "rapidocr"} & set(
        loaded.split()
    )


def test_an_install_of_ocr_is_noticed_while_running(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "rapidocr", raising=False)
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert not readers.ocr_installed()
    (tmp_path / "rapidocr.py").touch()
    assert readers.ocr_installed()


def test_notices_merge_by_code_and_name_their_pages():
    notices = [*(Notice(SCAN, page) for page in (7, 1, 2, 3, 2)), Notice(DOUBT), Notice(DOUBT)]
    notices = msgspec.json.decode(msgspec.json.encode(notices), type=list[Notice])
    assert conclude(5, notices) == (
        None,
        [Problem("needs_ocr", "has a scan (pages 1-3, 7).", SCAN.remedy), DOUBT],
    )


def test_a_long_list_of_pages_is_cut_short():
    _, [warning] = conclude(1, [Notice(SCAN, page) for page in range(1, 2000, 2)])
    assert warning.message.endswith("21, 23 and 988 more).")


def test_without_chunks_a_notice_is_the_cause():
    cause, warnings = conclude(0, [Notice(DOUBT), Notice(SCAN, 1)])
    assert (cause.message, warnings) == ("has a scan (page 1).", [DOUBT])


def test_without_chunks_or_a_cause_the_file_is_empty():
    assert conclude(0, [])[0].code == conclude(0, [Notice(DOUBT)])[0].code == "empty"


def test_size_alone_refuses_a_huge_file():
    assert refusal("a.pdf", 200_000_000, ReaderSettings()) is None
    assert refusal("a.PDF", 200_000_001, ReaderSettings()).code == "too_large"
    assert refusal("talk.mp4", 10**10, ReaderSettings()).code == "unsupported"
    assert refusal("a.pdf", 10**9, ReaderSettings(Limits(file_mb=1000))) is None


def test_the_recipe_ignores_what_cannot_change_the_result():
    plain = recipe("a/x.csv", "csv", False, ReaderSettings())
    generous = ReaderSettings(Limits(rows=5_000_000), PdfSettings(("secret",)))
    assert plain == recipe("b/y.CSV", "csv", False, generous)
    assert plain == recipe("x.csv", "csv", False, ReaderSettings(files=(FileRule("*.tsv", "cp1250"),)))


def test_the_recipe_changes_with_a_matching_rule_or_the_extension():
    plain = recipe("x.csv", "csv", False, ReaderSettings())
    assert plain != recipe("x.csv", "csv", False, ReaderSettings(files=(FileRule("*.csv", "cp1250"),)))
    assert plain != recipe("x.md", "csv", False, ReaderSettings())


def test_the_recipe_of_a_file_with_problems_changes_with_limits_and_passwords():
    generous = ReaderSettings(Limits(rows=5_000_000), PdfSettings(("secret",)))
    troubled = [ReaderSettings(), ReaderSettings(generous.limits), ReaderSettings(pdf=generous.pdf)]
    assert len({recipe("x.csv", "csv", True, reading) for reading in troubled}) == 3


def test_the_recipe_does_not_reveal_a_password():
    assert "secret" not in recipe("x.csv", "csv", True, ReaderSettings(pdf=PdfSettings(("secret",))))


def test_a_new_revision_changes_the_recipe_of_its_own_format_only(monkeypatch):
    plain = recipe("x.csv", "csv", False, ReaderSettings())
    before = recipe("x.pdf", "pdf", False, ReaderSettings())
    monkeypatch.setitem(formats.FORMATS, "csv", formats.FORMATS["csv"]._replace(revision=999))
    assert recipe("x.csv", "csv", False, ReaderSettings()) != plain
    assert recipe("x.pdf", "pdf", False, ReaderSettings()) == before


def test_a_later_rule_overrides_an_earlier_one_key_by_key():
    rules = FileRule("*.csv", "cp1250", ","), FileRule("bank", delimiter=";")
    document = readers.read("Částka;b,c\n1;2,5\n".encode("cp1250"), "bank/x.csv", ReaderSettings(files=rules))
    assert [block.cells for block in document.blocks] == [(("Částka", "1"), ("b,c", "2,5"))]


@pytest.mark.parametrize(
    ("content", "path", "format"),
    [
        ("a,b\n1,2\n", "DATA.CSV", "csv"),
        ("name\tqty\nbolt\t4\n", "export.xls", "csv"),
        ("name\tqty\nbolt\t4\n", "export.txt", "csv"),
        ("<table><tr><td>a<td>b</table>", "export.xls", "html"),
        ("<!DOCTYPE html><p>Hello", "page.txt", "html"),
        ('[{"a": 1}]', "records.csv", "json"),
        ('{"a": 1} is how it starts.', "notes.txt", "text"),
        ("Well, yes.\nOh, no.\nAh, well.\n", "play.txt", "text"),
        ("A PDF starts with %PDF-1.7, always.", "notes.txt", "text"),
        ("Read me first.", "README", "text"),
        ("Agreed.", "Minutes 12.03.2024", "text"),
    ],
)
def test_the_content_decides_the_format(read, content, path, format):
    result = read(content, path)
    assert (result.document.format, result.warnings) == (format, [])
    assert result.blocks


@pytest.mark.parametrize("path", ["report.txt", "report.docx", "report", "report.bin"])
def test_a_pdf_is_read_under_any_name(read, pdf, path):
    assert read(pdf([(72, 700, "Still a PDF")]), path).texts == ["Still a PDF"]


def test_a_web_page_saved_as_a_pdf_is_to_be_downloaded_again(problem):
    found = problem("<html><body>Please sign in to download this report.</body></html>", "report.pdf")
    assert found.remedy.startswith("Download it again")


@pytest.mark.parametrize(
    ("content", "path", "code"),
    [
        (b"", "a.pdf", "empty"),
        (NOISE, "a.exe", "unsupported"),
        (NOISE, "blob", "unsupported"),
        (b"-----BEGIN PRIVATE KEY-----", "server.pem", "key_file"),
        (b"GIF89a", "letter.docx", "unsupported"),
        (b"\x1f\x8b\x08\0", "a.csv", "unsupported"),
        (NOISE, "a.txt", "corrupt"),
        (NOISE, "a.docx", "corrupt"),
        (bytes(4000), "a.csv", "corrupt"),
        (b"404 Not Found", "a.pdf", "corrupt"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "a.pdf", "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_says_why(problem, content, path, code):
    assert problem(content, path).code == code


def test_an_archive_that_is_no_zip_is_to_be_unpacked(problem):
    assert problem(b"7z\xbc\xaf\x27\x1c", "all.7z").remedy.startswith("Unpack it")


_FRAGMENTS = [
    *"\n\r\t\0\x1b\x85 ,;|\"'#-=`[]{}:<>\\1aé\u0301\ufeff\xad",
    "<td>",
    "<table>",
    "<h1>",
    r'"\ud800"',
]


@pytest.mark.slow
@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.one_of(st.binary(), st.lists(st.sampled_from(_FRAGMENTS)).map(lambda parts: "".join(parts).encode())),
    st.sampled_from(["a.txt", "a.md", "a.csv", "a.html", "a.json"]),
)
def test_any_bytes_give_clean_text_or_a_problem(data, path):
    try:
        blocks = list(readers.read(data, path, ReaderSettings()).blocks)
    except Unreadable as error:
        assert error.__cause__ is None  # Named by a reader, and no accident of its own.
        return
    for block in blocks:
        assert block.text or block.cells
        for text in (block.text, *block.headings, *(part for cell in block.cells for part in cell)):
            assert unicodedata.is_normalized("NFC", text)
            assert not {"Cc", "Cs"} & {unicodedata.category(c) for c in text.replace("\n", "")}


def test_source_code_is_read_only_when_the_settings_list_it(problem):
    assert "read_as_text" in problem("print('hello')", "tools/run.py").remedy
    asked = ReaderSettings(read_as_text=("*.py",))
    assert [block.text for block in readers.read(b"print('hello')", "tools/run.py", asked).blocks] == [
        "print('hello')"
    ]
    assert readers.recipe("tools/run.py", None, True, asked) != readers.recipe(
        "tools/run.py", None, True, ReaderSettings()
    )
