import struct
import tracemalloc
import zipfile

import pytest

from dropdex import readers
from dropdex.config.settings import Limits, ReaderSettings
from dropdex.errors import Unreadable


def test_members_are_read_by_their_own_readers_and_cited(read, zipped, pdf):
    inner = zipped({"fees.csv": "Item,Fee\nVisa,80\n"})
    result = read(zipped({"docs/terms.pdf": pdf([], [(50, 700, "Net 30.")]), "old.zip": inner}), "all.zip")
    assert result.texts == ["Net 30.", "Item: Visa | Fee: 80"]
    assert [(b.part, b.page) for b in result.blocks] == [("docs/terms.pdf", 2), ("old.zip, fees.csv", None)]


def test_litter_and_ignored_members_are_left_out_in_silence(read, zipped):
    names = ["__MACOSX/._a.md", ".DS_Store", "~$a.docx", "drafts/b.md", "hr/c.md", "x.bak", "d.md"]
    data = zipped({**dict.fromkeys(names, "Text"), "empty.md": "", "folder/": ""})
    result = read(data, "in/all.zip", ignore=("drafts", "in/all.zip/hr/*", "*.bak"))
    assert ([block.part for block in result.blocks], result.warnings) == (["d.md"], [])


def test_each_unreadable_member_is_named_and_stops_no_other(read, zipped):
    members = {
        "a.pdf": "%PDF-1.4 cut",
        "key.py": "SECRET = 1",
        "b.py": "x",
        "bad.txt": "Damaged",
        "z.txt": "Last",
    }
    result = read(zipped(members, zipfile.ZIP_STORED).replace(b"Damaged", b"Changed"), "all.zip")
    assert result.texts == ["Last"]
    assert [message.partition(")")[0] for message in result.messages] == [
        "has a part (a.pdf",
        "has 2 parts (key.py, b.py",
        "has a part (bad.txt",
    ]


def test_source_code_in_an_archive_is_read_when_asked_for(read, zipped):
    assert read(zipped({"a.py": "x = 1"}), "a.zip", read_as_text=("*.py",)).texts == ["x = 1"]


def test_a_utf8_name_without_its_flag_is_kept_and_dots_are_dropped(read, zipped):
    data = zipped({"../Gr__e.txt": "Text"}).replace(b"Gr__e", "Grüe".encode())
    assert read(data, "a.zip").blocks[0].part == "Grüe.txt"


def test_a_member_over_the_file_limit_is_a_warning(read, zipped):
    result = read(zipped({"big.txt": "x " * 10_000, "a.txt": "Text"}), "a.zip", file_mb=0.01)
    assert (result.texts, result.warnings) == (["Text"], ["too_large"])


@pytest.mark.parametrize(
    ("limit", "value"), [("members", 12), ("unpacked_mb", 0.005), ("container_depth", 1)]
)
def test_limits_hold_for_the_whole_container_before_any_text_is_given(zipped, limit, value):
    inner = zipped({f"{n}.txt": "word " * 40 for n in range(5)})
    data = zipped({"first.txt": "Text", **{f"{n}.zip": inner for n in range(5)}})
    reading = ReaderSettings(Limits(**{limit: value}))
    assert list(readers.read(inner, "a.zip", reading).blocks)
    with pytest.raises(Unreadable) as caught:
        next(readers.read(data, "a.zip", reading).blocks)
    assert caught.value.problem.code == "too_large" and limit in caught.value.problem.remedy


def test_a_member_that_lies_about_its_size_is_not_unpacked_whole(read, zipped):
    size = 150_000_000
    data = zipped({"a.txt": bytes(size)}, zipfile.ZIP_BZIP2).replace(
        struct.pack("<I", size), struct.pack("<I", 9)
    )
    tracemalloc.start()
    result = read(data, "a.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.warnings == ["corrupt"] and peak < size


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_STORED])
def test_each_method_of_packing_is_read(read, zipped, method):
    lines = [f"Line {n}" for n in range(500)]
    assert read(zipped({"a.txt": "\n\n".join(lines)}, method), "a.zip").texts == lines


def test_a_container_is_read_again_when_the_patterns_change():
    def recipes(path, format):
        return {
            readers.recipe(path, format, False, ReaderSettings(ignore=each)) for each in ((), ("drafts",))
        }

    assert (len(recipes("a.zip", "zip")), len(recipes("a.md", "markdown"))) == (2, 1)
