"""Reads model files from the Hugging Face hub. Import it only to download: huggingface_hub loads slowly."""

import hashlib
import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from huggingface_hub import HfFileMetadata, get_hf_file_metadata, hf_hub_url
from huggingface_hub.errors import OfflineModeIsEnabled
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from dropdex.embedders.cache import atomic_write
from dropdex.embedders.errors import mismatch, unavailable
from dropdex.embedders.pin import DEFAULT, ModelFile

TIMEOUT: Any = (4, 30)  # Seconds to connect, and to read.


def metadata(model: str, revision: str, name: str) -> HfFileMetadata | None:
    """The file's commit and ETag, or None if it is missing or private. Fails at once without a network."""
    with _hub_errors(model, name):
        try:
            return get_hf_file_metadata(hf_hub_url(model, name, revision=revision), timeout=TIMEOUT)
        except Exception as error:
            if _status(error) in (401, 403, 404):
                return None
            raise


def read(model: str, revision: str, name: str) -> bytes | None:
    content = io.BytesIO()
    return content.getvalue() if _copy(model, revision, name, content) else None


def sha256_of(model: str, revision: str, name: str) -> str | None:
    """The file's hash. The ETag of a large file is its SHA-256, so only small files are downloaded."""
    if not (found := metadata(model, revision, name)):
        return None
    if sha256 := re.search(r"\b[0-9a-f]{64}\b", found.etag or ""):
        return sha256[0]
    data = read(model, revision, name)
    return None if data is None else hashlib.sha256(data).hexdigest()


def download(model: str, revision: str, file: ModelFile, target: Path) -> None:
    with atomic_write(target) as out:
        if not _copy(model, revision, file.name, out, announce=True):
            raise unavailable(f"The model hub does not serve {file.name} of {model}.", _remedy(model))
        out.seek(0)
        if hashlib.file_digest(out, "sha256").hexdigest() != file.sha256:  # type: ignore[call-overload]
            raise mismatch(
                f"The download of {file.name} of {model} does not have the pinned SHA-256.",
                "Try again, and check any proxy or mirror (HF_ENDPOINT) on the way to the model hub.",
            )


def _copy(model: str, revision: str, name: str, out: BinaryIO, announce: bool = False) -> bool:
    # http_get retries a failed connection, so check first that the hub can be reached.
    if not metadata(model, revision, name):
        return False
    if announce:  # The library shows its progress bar only on a terminal.
        print(f"Downloading {Path(name).name}", file=sys.stderr)
    with _hub_errors(model, name):
        # hf_hub_download would also write to Hugging Face's own cache folder, which may be read-only.
        url = hf_hub_url(model, name, revision=revision)
        http_get(url, out, headers=build_hf_headers(library_name="dropdex"), displayed_filename=name)
    return True


@contextmanager
def _hub_errors(model: str, name: str) -> Iterator[None]:
    failure = f"{name} of {model} cannot be downloaded"
    authorization = build_hf_headers().get("authorization", "")
    # The HTTP client's error would quote it.
    if not (authorization.isascii() and authorization.isprintable()):
        raise unavailable(f"{failure}: HF_TOKEN is malformed.", "Correct or unset it.")
    try:
        yield
    except OfflineModeIsEnabled:
        raise unavailable(f"{failure}: HF_HUB_OFFLINE is set.", _remedy(model)) from None
    except Exception as error:  # The exception types depend on the version of huggingface_hub.
        if isinstance(error, OSError) and error.errno:  # A disk error, which the caller reports.
            raise
        reason = f"the model hub answered {status}" if (status := _status(error)) else str(error).rstrip(".")
        raise unavailable(f"{failure}: {reason or type(error).__name__}.", _remedy(model)) from None


def _status(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _remedy(model: str) -> str:
    where = "a folder" if model == DEFAULT.model else f"{model} below a folder"
    return f"Check the network, or copy the model's files to {where} and set model_dir to that folder."
