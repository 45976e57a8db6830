import io
import struct
import tracemalloc
import zipfile
import zlib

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


def with_raw_names(*names, extra=b""):
    """zipfile writes only ASCII and UTF-8, so each name replaces a placeholder of its length."""
    placeholders = [chr(ord("A") + number) * len(name) for number, name in enumerate(names)]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for number, placeholder in enumerate(placeholders):
            info = zipfile.ZipInfo(placeholder)
            info.extra = extra
            archive.writestr(info, f"member {number}")
    data = buffer.getvalue()
    for placeholder, name in zip(placeholders, names, strict=True):
        data = data.replace(placeholder.encode(), name)
    return data


def parts(result):
    return [block.part for block in result.blocks]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp932", ["料金表.txt", "予定表.txt", "資料/申請.txt"]),
        ("gbk", ["报告.txt", "合同.txt"]),
        ("big5", ["成功報告.txt", "許可.txt"]),
        ("cp949", ["보고서.txt"]),
        ("cp866", ["Отчёт за март.txt", "Договор.txt"]),
        ("cp437", ["Größe.txt", "Menü.txt"]),
        ("cp1252", ["Größe.txt", "café.txt"]),
    ],
)
def test_names_in_a_code_page_are_decoded_together(read, encoding, names):
    assert parts(read(with_raw_names(*(name.encode(encoding) for name in names)), "a.zip")) == names


def test_a_wrong_guess_of_the_code_page_loses_no_member_and_the_setting_mends_it(read):
    data = with_raw_names("表.txt".encode("cp932"))
    result = read(data, "a.zip")
    assert (result.texts, result.warnings) == (["member 0"], ["doubtful_encoding"])
    assert parts(read(data, "a.zip", encoding="cp932")) == ["表.txt"]


def test_a_backslash_between_characters_parts_folders(read):
    assert parts(read(with_raw_names("資料\\料金表.txt".encode("cp932")), "a.zip")) == ["資料/料金表.txt"]


@pytest.mark.parametrize(("checked", "name"), [(b"__.txt", "表紙.txt"), (b"renamed.txt", "__.txt")])
def test_the_unicode_path_field_names_the_member_that_it_was_made_for(read, checked, name):
    field = struct.pack("<BI", 1, zlib.crc32(checked)) + "表紙.txt".encode()
    data = with_raw_names(b"__.txt", extra=struct.pack("<HH", 0x7075, len(field)) + field)
    assert parts(read(data, "a.zip")) == [name]


def test_members_of_one_name_are_told_apart(read):
    result = read(with_raw_names(b"v1.2/notes", b"v1.2/notes"), "a.zip")
    assert (parts(result), result.texts) == (["v1.2/notes", "v1.2/notes (2)"], ["member 0", "member 1"])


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
