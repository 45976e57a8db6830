import io
import zipfile

import pytest

from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.errors import Unreadable
from dropdex.readers import formats, sniffing
from dropdex.readers.document import ParsedFile, Source

MEMO = b"From: Ana\nTo: All staff\nDate: 3 May 2026\nSubject: Parking\n\nThe yard is closed."
MAIL = b"Message-ID: <1@example.org>\r\nReceived: by a\r\n\tfor b\r\n" + MEMO.replace(b"\n", b"\r\n")
SEPARATOR = b"From ana@example.org Sun May  3 10:00:00 2026\n"


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def identify(monkeypatch):
    for name in ("eml", "mbox", "msg", "zip", "odt", "ods", "epub", "rtf", "doc", "xml", "ipynb"):
        if name not in formats.FORMATS:
            monkeypatch.setitem(formats.FORMATS, name, formats.Format(name, 1, name, name))
            monkeypatch.setitem(formats._IMPLIED, name, name)

    def identify(data, path):
        source = Source(data, formats.implied(path), FileRule(""), ReaderSettings(), 1)
        try:
            return sniffing.identify(source, ParsedFile())
        except Unreadable as error:
            return error.problem.code

    return identify


@pytest.mark.parametrize(
    ("content", "path", "format"),
    [
        (MEMO, "memo.txt", "text"),
        (MEMO, "memo", "text"),
        (b"From here on, we walk.\nTo: be decided\n\nMore.", "notes.txt", "text"),
        (b"Message-ID: is a header\nSubject: is one too\nand so on.\n\nMore.", "notes.txt", "text"),
        (MAIL, "notes.md", "markdown"),
        (MEMO, "memo.eml", "eml"),
        (MEMO, "memo.msg", "eml"),
        (MAIL, "saved.txt", "eml"),
        (MAIL + bytes(range(32)) * 99, "cur/17.M1P2.host:2,S", "eml"),
        (MAIL, "one.mbox", "eml"),
        (SEPARATOR + MAIL, "one.eml", "eml"),
        (SEPARATOR + MAIL, "Inbox", "mbox"),
        (SEPARATOR + MEMO, "all.mbox", "mbox"),
        (SEPARATOR + MAIL, "fix.patch", "unsupported"),
        (b"Only a line of text.", "note.eml", "text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mail_is_told_from_text(identify, content, path, format):
    assert identify(content, path) == format


@pytest.mark.parametrize(
    ("content", "path", "format"),
    [
        (zipped(a="text"), "all.zip", "zip"),
        (zipped(a="text"), "download", "zip"),
        (zipped(**{"word/list.xml": "<a/>"}), "all.zip", "zip"),
        (zipped(a="text"), "tool.jar", "unsupported"),
        (zipped(a="text"), "policy.pages", "unsupported"),
        (zipped(a="text")[:-9], "all.zip", "corrupt"),
        (zipped(mimetype="application/vnd.oasis.opendocument.spreadsheet"), "a.odt", "ods"),
        (zipped(mimetype="application/vnd.oasis.opendocument.text-template"), "a.ott", "odt"),
        (zipped(a="", mimetype="application/epub+zip\n"), "book.zip", "epub"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_is_an_archive_unless_it_is_a_programs_file(identify, content, path, format):
    assert identify(content, path) == format


@pytest.mark.parametrize(
    ("content", "path", "format"),
    [
        (rb"{\rtf1 Hello}", "letter.doc", "rtf"),
        (b"<html><body>Hello", "letter.doc", "html"),
        (b"<list><item>Hello</item></list>", "list.xml", "xml"),
        (b"<?xml version='1.0'?><list/>", "export", "xml"),
        (b"<?xml version='1.0'?><key>secret</key>", "web.config", "unsupported"),
        (b'{"cells": [{"cell_type": "code"}]}', "download.json", "ipynb"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_text_format_is_found_under_another_name(identify, content, path, format):
    assert identify(content, path) == format


NOT_FOUND = "<html><head><title>404 Not Found</title></head><body><table><tr><td>nginx</table></body></html>"
DENIED = '<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>'


@pytest.mark.parametrize(
    ("content", "path"),
    [
        *(
            (NOT_FOUND, f"a.{end}")
            for end in ["pdf", "docx", "xlsx", "xls", "doc", "rtf", "png", "zip", "odt", "csv", "gif", "7z"]
        ),
        ("<html><body><p>Diese Seite gibt es leider nicht mehr.", "a.pdf"),
        ("<html><body><p>Diese Seite gibt es leider nicht mehr.", "a.xlsx"),
        ('<html><title>Portal</title><form><input name=p type="password"></form>', "a.doc"),
        ("<html><title>Sign in - Example Accounts</title><p>Welcome back.", "a.doc"),
        (DENIED, "a.pdf"),
        (DENIED, "a.xls"),
        ('{"error": {"code": 403, "message": "The caller has no permission."}}', "a.xlsx"),
        ("The link that you followed has expired. Ask for another.", "a.pdf"),
        ("403 Forbidden\nRequest forbidden by administrative rules.", "a.doc"),
    ],
)
def test_a_failed_download_is_not_indexed(problem, content, path):
    found = problem(content, path)
    assert found.code == "corrupt" and found.remedy.startswith("Download it again")


@pytest.mark.parametrize(
    ("content", "path"),
    [
        ("<html><title>Error rates</title><table><tr><td>Not Found<td>12</table>", "a.xls"),
        ("<html><h1>Invoice - 404</h1><p>Net 30.", "a.doc"),
        ('<html xmlns:w="urn:schemas-microsoft-com:office:word"><h1>Login</h1><p>Use your badge.', "a.doc"),
        (NOT_FOUND, "a.html"),
    ],
)
def test_an_export_that_mentions_errors_is_read(read, content, path):
    result = read(content, path)
    assert (result.document.format, result.warnings) == ("html", []) and result.blocks


def test_plain_text_that_word_opens_is_read_with_a_warning(read):
    assert read("The yard is closed on Monday and Tuesday.", "a.doc").warnings == ["wrong_extension"]
