"""Damaged mail, archives and XML give text or a named problem. DROPDEX_FUZZ_ROUNDS makes the run longer."""

import os
import random
import zipfile

import pytest

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from dropdex.errors import Unreadable
from tests.unit.readers.test_mail import mail

ROUNDS = int(os.environ.get("DROPDEX_FUZZ_ROUNDS", "150"))
CODES = {"corrupt", "too_large", "unsupported", "empty", "needs_password", "needs_ocr"}
PIECES = [
    b"\0",
    b"\xff" * 4,
    b"\n\n",
    b"=?utf-8?b?",
    b"?=",
    b"&x;",
    b"<a>",
    b"]]>",
    b"; name*=x''%ff",
    b"\nFrom ",
]
XML = b"""<?xml version="1.0"?><!DOCTYPE a [<!ENTITY e "text">]><a><r id="1"><b>&e;</b></r><r id="2"/>
<p>One <i>two</i> <![CDATA[<b>three</b>]]></p></a>"""


@pytest.fixture(scope="module")
def samples(zipped):
    message = mail("Größe")
    message.add_alternative("<p>Rich</p>", subtype="html")
    message.add_attachment(zipped({"a.txt": "Text"}), "application", "zip", filename="a.zip")
    message.add_attachment(mail("Earlier"))
    for number, part in enumerate(message.walk()):
        if part.get_content_maintype() == "multipart":
            part.set_boundary(f"boundary{number}")
    members = {
        "a.eml": bytes(message),
        "b.xml": XML,
        "c.zip": zipped({"d.csv": "a,b\n1,2"}, zipfile.ZIP_LZMA),
    }
    box = (b"From a Mon Mar  2 10:00:00 2026\n" + bytes(message) + b"\n") * 2
    return {"eml": bytes(message), "mbox": box, "xml": XML, "zip": zipped(members, zipfile.ZIP_STORED)}


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 6)):
        at, other = chance.randrange(len(data) + 1), chance.randrange(len(data) + 1)
        piece = chance.choice([*PIECES, b"", chance.randbytes(2), data[other : other + 80]])
        data[at : at + chance.choice([0, len(piece), len(piece), 30])] = piece
    return bytes(data)


@pytest.mark.parametrize("format", ["eml", "mbox", "zip", "xml"])
def test_damage_gives_text_or_a_named_problem(samples, format):
    outcomes = set()
    for seed in range(ROUNDS):
        try:
            document = readers.read(
                damaged(samples[format], random.Random(seed)), f"a.{format}", ReaderSettings()
            )
            for block in document.blocks:
                assert repr(block).isprintable() and f"{block.text}{block.part}{block.headings}.".encode(), (
                    seed
                )
            outcomes.add("read")
        except Unreadable as error:
            assert error.problem.code in CODES and error.problem.remedy, seed
            # These would be mistakes in a reader, reported as damage to the file.
            assert not isinstance(error.__cause__, AttributeError | TypeError | LookupError), seed
    assert "read" in outcomes
