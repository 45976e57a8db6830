"""The model hub. Its own client supplies the address and token; its downloader is slow to give up offline."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
from huggingface_hub import constants, hf_hub_url
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from dropdex.embedders.cache import writing
from dropdex.embedders.pin import DEFAULT, ModelFile
from dropdex.embedders.problems import mismatch, unavailable

TIMEOUT = httpx.Timeout(30, connect=4)


def commit_of(model: str, revision: str) -> str | None:
    with _request("HEAD", model, revision, "tokenizer.json") as reply:
        return _header(reply, "x-repo-commit") if reply else None


def read(model: str, revision: str, name: str) -> bytes | None:
    with _request("GET", model, revision, name) as reply:
        return reply.read() if reply else None


def sha256_of(model: str, revision: str, name: str) -> str | None:
    """The hub states the hash of a large file, which therefore need not be downloaded yet."""
    with _request("HEAD", model, revision, name) as reply:
        if not reply:
            return None
        stated = _header(reply, "x-linked-etag") or _header(reply, "etag") or ""
    if found := re.search(r"\b[0-9a-f]{64}\b", stated):
        return found[0]
    data = read(model, revision, name)
    return None if data is None else hashlib.sha256(data).hexdigest()


def download(model: str, revision: str, file: ModelFile, target: Path) -> None:
    with _request("GET", model, revision, file.name) as reply:
        if not reply:
            raise unavailable(f"The model hub does not serve {file.name} of {model}.", _remedy(model))
        columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
        bar = Progress(
            *columns,
            TimeRemainingColumn(),
            console=Console(stderr=True),
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with writing(target) as out, bar:
            size = int(reply.headers.get("content-length", 0)) or None
            task = bar.add_task(f"Downloading {Path(file.name).name}", total=size)
            seen = hashlib.sha256()
            for piece in reply.iter_bytes():
                out.write(piece)
                seen.update(piece)
                bar.update(task, completed=reply.num_bytes_downloaded)
            if seen.hexdigest() != file.sha256:
                raise mismatch(
                    f"The download of {file.name} of {model} does not have the pinned SHA-256.",
                    "Try again, and check any proxy or mirror (HF_ENDPOINT) on the way to the model hub.",
                )


@contextmanager
def _request(method: str, model: str, revision: str, name: str) -> Iterator[httpx.Response | None]:
    """The hub's reply, or None where it has no such file for this user."""
    failure = f"{name} of {model} cannot be downloaded"
    if constants.HF_HUB_OFFLINE:
        raise unavailable(f"{failure}: HF_HUB_OFFLINE is set.", _remedy(model))
    try:
        url = hf_hub_url(model, name, revision=revision)
        headers = build_hf_headers(library_name="dropdex")
        with httpx.stream(method, url, headers=headers, timeout=TIMEOUT, follow_redirects=True) as reply:
            if not reply.is_success and reply.status_code not in (401, 403, 404):
                raise unavailable(f"{failure}: the model hub answered {reply.status_code}.", _remedy(model))
            yield reply if reply.is_success else None
    except httpx.LocalProtocolError:  # Its text quotes the header at fault, which holds the token.
        raise unavailable(f"{failure}: HF_TOKEN is malformed.", "Correct or unset it.") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        reason = str(error).rstrip(".") or type(error).__name__
        raise unavailable(f"{failure}: {reason}.", _remedy(model)) from None


def _header(reply: httpx.Response, name: str) -> str | None:
    # The hub describes a file in its own answer, which may be a redirect to the bytes.
    return next((step.headers[name] for step in (*reply.history, reply) if name in step.headers), None)


def _remedy(model: str) -> str:
    where = "a folder" if model == DEFAULT.model else f"{model} below a folder"
    return f"Check the network, or copy the model's files to {where} and set model_dir to that folder."
