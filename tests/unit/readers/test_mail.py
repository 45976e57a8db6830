import base64
import struct
from email.message import EmailMessage

import compressed_rtf
import pytest
from asn1crypto import cms

from dropdex import readers
from dropdex.readers.formats.mail import packed_rtf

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


def outlook(compound, numbers=(), **streams):
    """An MSG file. A keyword such as x0037 is a property: text, or bytes. Any other names a storage."""
    return compound(storage(32, numbers, **streams))


def storage(header, numbers=(), **streams):
    table = b"".join(struct.pack("<HH4xQ", 3, key, value) for key, value in dict(numbers).items())
    found = {"__properties_version1.0": bytes(header) + table}
    for key, value in streams.items():
        if isinstance(value, dict):
            found[f"__{key}_version1.0"] = value
        elif isinstance(value, str):
            found[f"__substg1.0_{key[1:]}001F"] = value.encode("utf-16-le")
        else:
            found[f"__substg1.0_{key[1:]}0102"] = value
    return found


def plain(body, parameters):
    return f"Content-Type: text/plain; {parameters}\n\n".encode() + body


def test_bcc_is_neither_text_nor_metadata_unless_it_is_included(read):
    data = b"Bcc: Lee <lee@example.com>\nResent-Bcc: kim@example.com\n" + bytes(mail())
    result = read(data, "a.eml")
    assert (result.texts, result.left_out) == (read(bytes(mail()), "a.eml").texts, {"BCC": 1})
    assert "bcc" not in dict(result.document.properties.metadata)
    included = read(data, "a.eml", include=("hidden",))
    assert "Bcc: Lee <lee@example.com>, kim@example.com" in included.texts
    assert ("bcc", "Lee") in included.document.properties.metadata


@pytest.mark.parametrize("kind", ["message/rfc822", "text/rfc822-headers", "message/global-headers"])
def test_bcc_is_left_out_of_an_attached_message_and_of_a_delivery_report(read, kind):
    inner = "To: bo@example.com\nBcc: lee@example.com,\n kim@example.com\nSubject: Offer\n"
    data = f"Content-Type: multipart/report; boundary=b\n\n--b\nContent-Type: {kind}\n\n{inner}\n--b--\n"
    result = read(data, "a.eml")
    text = " ".join(result.texts)
    assert ("bo@" in text, "lee@" in text, "kim@" in text, result.left_out) == (
        True,
        False,
        False,
        {"BCC": 1},
    )


def test_bcc_is_left_out_of_an_outlook_message(read, compound):
    data = outlook(compound, x0E04="Bo", recip=storage(8, {0x0C15: 3}, x3001="Lee"), x1000="Hello.")
    assert read(data, "a.msg").texts == ["To: Bo", "Hello."]
    assert "Bcc: Lee" in read(data, "a.msg", include=("hidden",)).texts


def mailbox(headers):
    flagged = mail("Gone")
    flagged.add_attachment("Salaries", filename="pay.txt")
    separator = b"From - Mon Mar  2 10:00:00 2026\n"
    return separator + f"{headers}\n".encode() + bytes(flagged) + b"\n" + separator + bytes(mail("Kept"))


@pytest.mark.parametrize(
    ("headers", "what"),
    [
        ("X-Mozilla-Status: 0009", "DELETED_MAIL"),
        ("X-Mozilla-Status2: 10200000", "DELETED_MAIL"),
        ("X-Status: AD", "DELETED_MAIL"),
        ("X-Gmail-Labels: Opened,\n Trash", "DELETED_MAIL"),
        ("X-Gmail-Labels: =?UTF-8?Q?Ge=C3=B6ffnet,Papierkorb?=", "DELETED_MAIL"),
        ("X-Evolution: 0000002a-0012", "DELETED_MAIL"),
        ("X-Evolution: 0000002a-0090", "SPAM"),
        ("X-Gmail-Labels: Spam,Unread", "SPAM"),
        ("X-Spam-Flag: YES", "SPAM"),
        ("X-Spam-Status: Yes, score=9.1", "SPAM"),
        ("X-Mozilla-Keys: $label1 junk   ", "SPAM"),
        ("X-Keywords: $Junk", "SPAM"),
        ("X-MS-Exchange-Organization-SCL: 9", "SPAM"),
    ],
)
def test_a_flagged_message_is_left_out_with_its_attachments_and_keeps_its_number(read, headers, what):
    result = read(mailbox(headers), "a.mbox")
    assert ({block.part for block in result.blocks}, result.left_out) == ({"message 2"}, {what: 1})


@pytest.mark.parametrize(
    "headers",
    [
        "X-Mozilla-Status: 0001\nX-Mozilla-Status2: 10000000",
        "Status: Delivered\nX-Status: AF",
        "X-Spam-Status: No, tests=BAYES_00\nX-Spam-Flag: NO",
        'X-Gmail-Labels: Spam policy,Work/Trash,"Eggs,Spam"',
        "X-Gmail-Labels: Inbox\nX-Spam-Flag: YES",
        "X-Mozilla-Keys: nonjunk\nX-Spam-Flag: YES",
        "X-Evolution: 00000082-0010",
        "X-MS-Exchange-Organization-SCL: -1",
    ],
)
def test_a_message_that_only_looks_flagged_is_read(read, headers):
    result = read(mailbox(headers), "a.mbox")
    assert "Salaries" in result.texts and not result.left_out


def test_an_included_spam_message_is_labelled(read):
    result = read(mailbox("X-Spam-Flag: YES"), "a.mbox", include=("hidden",))
    assert {block.headings[0] for block in result.blocks} == {"Spam", "Kept"} and "Salaries" in result.texts


@pytest.mark.parametrize(("level", "left_out"), [(7, {"SPAM": 1}), (1, {}), (0xFFFFFFFF, {})])
def test_an_outlook_message_is_spam_by_its_confidence_level(read, compound, level, left_out):
    assert read(outlook(compound, {0x4076: level}, x0037="Win"), "a.msg").left_out == left_out


HIDING = '<p style="display:none">Floor is 60</p>'


@pytest.mark.parametrize("packed", [True, False])
def test_an_rtf_body_is_unpacked_exactly(packed):
    rtf = rb"{\rtf1\ansi " + b"a" * 40 + b"".join(b"Line %d\\par " % (n % 7) for n in range(400)) + b"}"
    assert packed_rtf.unpacked(compressed_rtf.compress(rtf, packed)) == rtf


@pytest.mark.parametrize(("text", "warnings"), [("Hello.", []), ("", ["corrupt"])])
def test_a_damaged_rtf_body_is_a_warning_unless_there_is_a_plain_one(read, compound, text, warnings):
    data = outlook(compound, x1000=text, x1009=compressed_rtf.compress(rb"{\rtf1 Hello.}")[:-3])
    assert read(data, "a.msg").warnings == warnings


def test_the_plain_body_does_not_bring_back_what_the_html_hides(read):
    message = mail(body="Floor is 60")
    message.add_alternative(HIDING, subtype="html")
    result = read(bytes(message), "a.eml")
    assert (result.texts[4:], result.left_out) == ([], {"HIDDEN_TEXT": 1})
    assert "Floor is 60" in read(bytes(message), "a.eml", include=("hidden",)).texts[-1]


def test_html_that_outlook_wrapped_in_rtf_is_the_body(read, compound):
    rtf = (
        rb"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f1\fcharset204 Arial;}}{\*\htmltag64 <p>}"
        rb"\htmlrtf {\f1 only RTF\htmlrtf0 \'c4\'e0\htmlrtf }\htmlrtf0  caf\'e9 \u8364?5{\*\htmltag72 </p>}"
        rb"{\*\htmltag64 " + HIDING.encode() + b"}}"
    )
    data = outlook(compound, x1000="Floor is 60", x1009=compressed_rtf.compress(rtf))
    assert read(data, "a.msg").texts == ["Да café €5"]


@pytest.mark.parametrize(
    ("parameters", "body"),
    [
        ("charset=iso-2022-jp", b"\x1b$B-!2q5D<<|b\x1b(B"),
        ("charset=us-ascii", b"\x1b$B-!2q5D<<|b\x1b(B"),
        ("charset=euc-jp", b"\xad\xa1\xb2\xf1\xb5\xc4\xbc\xbc\xfc\xe2"),
        ("charset=x-sjis", "①会議室髙".encode("cp932")),
    ],
)
def test_japanese_vendor_characters_are_read(read, parameters, body):
    result = read(plain(body, parameters), "a.eml")
    assert (result.texts, result.warnings) == (["①会議室髙"], [])


@pytest.mark.parametrize("charset", ["utf-8", "gb2312", "iso-2022-jp"])
def test_one_bad_byte_does_not_discard_the_stated_character_set(read, charset):
    result = read(plain("三月 ".encode(charset) + b"\xff .", f"charset={charset}"), "a.eml")
    assert (result.texts, result.warnings) == (["三月 \ufffd ."], ["doubtful_encoding"])


@pytest.mark.parametrize("charset", ["unknown-8bit", "utf-8", "base64"])
def test_headers_without_a_usable_character_set_share_the_guess_for_the_body(read, charset):
    body = "Заявление на отпуск подаётся руководителю за две недели."
    data = "Subject: Да\n".encode("koi8-r") + plain(body.encode("koi8-r"), f"charset={charset}")
    assert read(data, "a.eml").texts == ["Да", body]


def test_the_encoding_setting_mends_a_doubtful_message(read):
    data = b"Subject: Fee\n\n\xa3100"
    result = read(data, "a.eml")
    assert (result.texts[-1], result.warnings) == ("£100", ["doubtful_encoding"])
    assert read(data, "a.eml", encoding="cp1250").texts[-1] == "Ł100"


@pytest.mark.parametrize(
    ("parameters", "body", "texts"),
    [
        ("format=flowed; delsp=yes", "PO-20 \r\n24 is  \r\ndue", ["PO-2024 is due"]),
        ('format="Flowed"', "It is \ndue \n From May", ["It is due From May"]),
        ("format=flowed", "> It is \n> due \n>> Why?", ["> It is due", ">> Why?"]),
        ("format=flowed", "Bye \n-- \nAnn", ["Bye", "--", "Ann"]),
        ("format=fixed; delsp=yes", "One \nTwo", ["One", "Two"]),
    ],
)
def test_flowed_lines_are_joined(read, parameters, body, texts):
    assert read(plain(body.encode(), parameters), "a.eml").texts == texts


INVITATION = (
    "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20240305T140000Z\nLOCATION:Room 12\nDESCRIPTION:Agenda\n"
    "END:VEVENT\nEND:VCALENDAR\n"
)


def test_an_invitation_gives_its_time_and_place_once(read):
    message = mail(body="Agenda")
    message.add_alternative(INVITATION, subtype="calendar")
    message.add_attachment(INVITATION.encode(), "application", "ics", filename="invite.ics")
    assert read(bytes(message), "a.eml").texts[4:] == [
        "Agenda",
        "Start: 2024-03-05 14:00 UTC",
        "Location: Room 12",
    ]


def test_an_attached_calendar_is_a_part(read):
    message = mail()
    message.add_attachment(INVITATION, subtype="calendar", filename="invite.ics")
    assert [b.part for b in read(bytes(message), "a.eml").blocks if "Room 12" in b.text] == ["invite.ics"]


def test_an_outlook_meeting_request_gives_its_time_and_place(read, compound):
    names = {
        "__substg1.0_00020102": bytes.fromhex("0220060000000000c000000000000046"),
        "__substg1.0_00030102": struct.pack("<IHHIHH", 0x820D, 6, 0, 0x8208, 6, 1),
    }
    start = {0x8000: 133_541_208_000_000_000}
    data = outlook(compound, start, x001A="IPM.Schedule.Meeting.Request", x8001="Room 12", nameid=names)
    assert read(data, "a.msg").texts == ["Start: 2024-03-05 14:00 UTC", "Location: Room 12"]


def with_fees(cte):
    message = mail()
    message.add_attachment("Whole", filename="first.txt")
    message.add_attachment("Item,Fee\n" + "Visa,1200\n" * 20, subtype="csv", filename="fees.csv", cte=cte)
    return bytes(message)


@pytest.mark.parametrize("cte", ["base64", "7bit", "quoted-printable"])
@pytest.mark.parametrize("lost", range(100, 104))
def test_a_message_that_is_cut_short_names_the_attachment_and_gives_no_half(read, cte, lost):
    result = read(with_fees(cte)[:-lost], "a.eml")
    assert result.texts[-2:] == ["See the terms.", "Whole"]
    assert result.messages[-1] == "has a part (fees.csv) that is cut short or damaged, and was not read."


def test_an_attachment_that_is_whole_is_read_although_the_last_boundary_is_missing(read):
    result = read(with_fees("base64").rpartition(b"\n--")[0], "a.eml")
    assert (result.texts[-1], result.warnings) == ("Item: Visa | Fee: 1200", ["corrupt"])


def test_a_body_in_broken_base64_is_read_as_far_as_it_goes_with_a_warning(read):
    result = read(b"Content-Transfer-Encoding: base64\n\n" + base64.b64encode(b"Pay by May")[:9], "a.eml")
    assert (result.texts, result.warnings) == (["Pay by"], ["corrupt"])


def signed(content):
    inner = {"content_type": "data", "content": content}
    data = {"version": "v1", "digest_algorithms": [], "encap_content_info": inner, "signer_infos": []}
    return cms.ContentInfo({"content_type": "signed_data", "content": data}).dump()


SIGNED = signed(b"Content-Type: text/plain\r\n\r\nThe price is 4200.")
ENVELOPED = cms.ContentInfo({"content_type": "enveloped_data"}).dump()


@pytest.mark.parametrize(
    ("data", "texts", "warnings"),
    [
        (SIGNED, ["The price is 4200."], []),
        (SIGNED[:-9], [], ["corrupt"]),
        (ENVELOPED, [], ["needs_password"]),
        (
            signed(bytes(mail(body=ENVELOPED, maintype="application", subtype="pkcs7-mime"))),
            [],
            ["needs_password"],
        ),
    ],
    ids=["signed", "cut", "encrypted", "encrypted and then signed"],
)
def test_signed_data_is_read_and_enveloped_data_is_not(read, data, texts, warnings):
    result = read(bytes(mail(body=data, maintype="application", subtype="x-pkcs7-mime")), "a.eml")
    assert (result.texts[4:], result.warnings) == (texts, warnings)


def test_a_signed_outlook_message_is_read(read, compound):
    data = outlook(compound, x001A="IPM.Note.SMIME", attach=storage(8, x3701=SIGNED))
    assert read(data, "a.msg").texts == ["The price is 4200."]


def test_a_signed_file_is_an_attachment(read):
    message = mail()
    message.add_attachment(signed(b"Net 30."), "application", "pkcs7-mime", filename="terms.txt.p7m")
    last = read(bytes(message), "a.eml").blocks[-1]
    assert (last.part, last.text) == ("terms.txt", "Net 30.")


def test_the_frame_of_a_pgp_signature_is_removed(read):
    body = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\nAgreed.\n\n- - One\n"
    body += "-----BEGIN PGP SIGNATURE-----\n\niQEzBAEB\n-----END PGP SIGNATURE-----\n\nFooter"
    assert read(bytes(mail(body=body)), "a.eml").texts[4:] == ["Agreed.", "- One", "Footer"]
