import base64
import struct
from email.message import EmailMessage

import compressed_rtf
import pytest

from dropdex import readers

PNG = b"\x89PNG\r\n\x1a\n" + bytes(100)


def mail(subject="Offer", body="See the terms.", **options):
    message = EmailMessage()
    message["Subject"], message["From"] = subject, "Zoë Ng <zoe@example.com>"
    message["To"], message["Date"] = (
        '"Rao, Asha" <asha@example.com>, bo@example.com',
        "2 Mar 2026 23:30 -0800",
    )
    message.set_content(body, **options)
    return message


def test_headers_are_text_and_metadata_under_the_subject(read):
    result = read(bytes(mail()), "a.eml")
    assert result.texts[1:] == [
        "From: Zoë Ng <zoe@example.com>",
        "To: Rao, Asha <asha@example.com>, bo@example.com",
        "Date: 2026-03-02 23:30 -0800",
        "See the terms.",
    ]
    assert {block.headings for block in result.blocks} == {("Offer",)}
    found = result.document.properties
    assert (found.title, found.date) == ("Offer", "2026-03-02")
    assert {("from", "zoe@example.com"), ("from", "Zoë Ng"), ("to", "bo@example.com")} < set(found.metadata)


@pytest.mark.parametrize(("html", "expected"), [("<p>Rich</p>", "Rich"), ("<img src=x>", "Plain")])
def test_one_body_is_read(read, html, expected):
    message = mail(body="Plain")
    message.add_alternative(html, subtype="html")
    assert read(bytes(message), "a.eml").texts[4:] == [expected]


@pytest.mark.parametrize(
    ("stated", "real", "text"),
    [
        ("iso-2022-jp", "iso-2022-jp", "会議は月曜日です"),
        ("koi8-r", "koi8-r", "Отпуск согласован"),
        ("iso-8859-1", "cp1252", "It costs 5 € – today"),
        ("gb2312", "gbk", "會議在星期一"),
        ("us-ascii", "utf-8", "Grüße aus Köln"),
        ("x-unknown", "utf-8", "Grüße aus Köln"),
    ],
)
def test_any_character_set(read, stated, real, text):
    word = base64.b64encode(text.encode(real)).decode()
    head = f"Subject: Re: =?{stated}?B?{word}?=\nContent-Type: text/plain; charset={stated}\n\n"
    assert read(head.encode() + text.encode(real), "a.eml").texts == [f"Re: {text}", text]


def test_attachments_and_attached_messages_are_cited(read, pdf):
    inner, outer = mail("Earlier"), mail()
    inner.add_attachment(pdf([], [(50, 700, "Net 30.")]), "application", "pdf", filename="Größe.pdf")
    outer.add_attachment(inner)
    for text in ("One", "Two"):
        outer.add_attachment(text, filename="note.txt")
    result = read(bytes(outer), "a.eml")
    places = {text: (block.part, block.page) for text, block in zip(result.texts, result.blocks, strict=True)}
    assert places["Earlier"] == ("attached message", None)
    assert places["Net 30."] == ("attached message, Größe.pdf", 2)
    assert (places["One"][0], places["Two"][0]) == ("note.txt", "note (2).txt")


def test_a_logo_needs_no_ocr_but_a_scan_does(read, without_ocr):
    message = mail(body='<p>Regards</p><img src="cid:a">', subtype="html")
    message.add_related(PNG, "image", "png", cid="<a>", filename="brand.png")
    message.add_attachment(PNG, "image", "png", filename="image001.png")
    message.add_attachment(PNG, "image", "png", cid="<a>", filename="crest.png")
    assert read(bytes(message), "a.eml").warnings == []
    message.add_attachment(PNG, "image", "png", filename="scan.png")
    assert read(bytes(message), "a.eml").messages == [
        "has a part (scan.png) that has text that only OCR can read."
    ]


def test_an_encrypted_message_needs_a_password(read):
    message = mail(body=b"0\x80", maintype="application", subtype="pkcs7-mime")
    result = read(bytes(message), "a.eml")
    assert readers.conclude(len(result.blocks), result.document.notices)[0].code == "needs_password"


def test_messages_inside_messages_have_a_limit(problem):
    message = mail()
    for _ in range(4):
        message, inner = mail(), message
        message.add_attachment(inner)
    assert "container_depth" in problem(bytes(message), "a.eml", container_depth=3).remedy


def test_an_appended_message_changes_no_earlier_block(read):
    def boxed(subject, body):
        return b"From zoe@example.com Mon Mar  2 10:00:00 2026\n" + bytes(mail(subject, body)) + b"\n"

    box = boxed("One", "Hello.\n\nFrom here on we save.\nNote: soon.") + boxed("Two", ">From the start.")
    before, after = read(box, "a.mbox"), read(box + boxed("Three", "More."), "a.mbox")
    assert after.blocks[: len(before.blocks)] == before.blocks
    assert {(b.part, *b.headings) for b in before.blocks} == {("message 1", "One"), ("message 2", "Two")}
    assert before.texts[-1] == "From the start."


def test_an_outlook_message_takes_its_code_page_from_its_locale_and_may_have_only_rtf(read, compound):
    rtf = compressed_rtf.compress(rb"{\rtf1\ansi The fee is due.\par}")
    streams = {
        "__properties_version1.0": bytes(32) + struct.pack("<HH4xQ", 3, 0x3FF1, 0x0419),
        "__substg1.0_0037001E": "Отпуск".encode("cp1251"),
        "__substg1.0_10090102": rtf,
    }
    assert read(compound(streams), "a.msg").texts == ["Отпуск", "The fee is due."]


@pytest.mark.parametrize("line_end", [b"\r", b"\r\n", b"  \n"])
def test_other_line_ends(read, line_end):
    data = bytes(mail(body="Schöne Grüße " * 12, cte="quoted-printable"))
    changed = data.replace(b"=\n", b"=" + line_end) if b" " in line_end else data.replace(b"\n", line_end)
    assert changed != data and read(changed, "a.eml").texts == read(data, "a.eml").texts


def test_an_attached_table_is_read_in_its_stated_character_set(read):
    message = mail()
    message.add_attachment("Name,Town\nZoë,Liège\n", subtype="csv", charset="windows-1252", filename="a.csv")
    result = read(bytes(message), "a.eml")
    assert (result.texts[-1], result.warnings) == ("Name: Zoë | Town: Liège", [])
