"""A digest of what each sample file gives, stored with the revision of its reader.

python -m tests.snapshots.snapshot          stores the digests of each reader whose revision was raised
python -m tests.snapshots.snapshot FOLDER   writes the blocks themselves there, to compare two commits with diff
"""

import dataclasses
import hashlib
import os
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from dropdex import readers
from dropdex.config.settings import ReaderSettings
from dropdex.errors import Unreadable
from dropdex.readers import formats
from tests.documents import report

STORED = Path(__file__).with_name("digests")
DATA = Path(os.environ.get("DROPDEX_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
GENERATED = "generated/"
REFUSED = "refused"  # Stands for the format of a file that no reader accepts.


def generated():
    return {f"{GENERATED}report.{extension}": report.written(extension) for extension in report.WRITERS}


def public():
    paths = sorted([*DATA.glob("*/files/**/*"), *DATA.glob("retrieval/*/docs/**/*")])
    return {path.relative_to(DATA).as_posix(): path.read_bytes() for path in paths if path.is_file()}


def revision(format):
    """Any reader may change what a container or a refused file gives, so those have the sum of all revisions."""
    is_own = format in formats.FORMATS and format not in formats.CONTAINERS
    return f"{formats.FORMATS[format].revision}.{formats.SHARED_REVISION}" if is_own else formats.REVISION


def reading(name, data):
    """The file's format, and all that it gives as text. OCR is off, since its result depends on the CPU."""
    document = readers.ParsedFile()
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "rapidocr", None)
        try:
            document = readers.read(data, name, ReaderSettings())
            found = [*document.blocks, document.properties, *document.notices]
            found += sorted(document.left_out.items())
        except Unreadable as error:
            found = [error.problem.code]
    return document.format or REFUSED, "".join(f"{_shown(each)}\n" for each in found)


def _shown(value):
    """Fields with their default value are left out, so that a new field changes no digest."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_shown, value))})"
    if not dataclasses.is_dataclass(value):
        return repr(value)
    fields = [
        field.name for field in dataclasses.fields(value) if getattr(value, field.name) != field.default
    ]
    return f"{{{', '.join(f'{name}={_shown(getattr(value, name))}' for name in fields)}}}"


def digests(files):
    """By format, and then by the file's name."""
    found = defaultdict(dict)
    for name, data in files.items():
        format, text = reading(name, data)
        found[format][name] = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
    return dict(found)


def load(format, folder=STORED):
    """The stored revision, and the digests by name."""
    path = folder / f"{format}.txt"
    first, *lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else [""]
    pairs = (line.split(" ", 1) for line in lines)
    return first.removeprefix("revision "), {name: digest for digest, name in pairs}


def changed(old, new):
    return sorted(name for name in new if old.get(name) != new[name])


def store(found, folder=STORED):
    """Returns the files that give other blocks under the same revision. Their formats are not stored."""
    refused = []
    for format, new in found.items():
        stored, old = load(format, folder)
        if stored == revision(format) and (names := [name for name in changed(old, new) if name in old]):
            refused += names
        elif old != new or (stored != revision(format) != formats.REVISION):
            lines = [f"revision {revision(format)}", *(f"{digest} {name}" for name, digest in new.items())]
            (folder / f"{format}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
            print(f"{format}, revision {revision(format)}:", *changed(old, new), sep="\n  ")
    return refused


def main(folder=None):
    if not DATA.is_dir():
        sys.exit(f"There is no test data at {DATA}. Set DROPDEX_TEST_DATA.")
    files = generated() | public()
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, data in files.items():
            Path(folder, name.replace("/", "--")).write_text(reading(name, data)[1], "utf-8", "replace")
    elif refused := store(digests(files)):
        sys.exit("\n  ".join(["These files changed. Raise the revision of their reader:", *refused]))


if __name__ == "__main__":
    main(*sys.argv[1:])
