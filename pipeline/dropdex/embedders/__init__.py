"""Text to vectors. Importing this package, and describing the default embedder, loads nothing heavy."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dropdex.embedders.pin import DEFAULT, Kind, ModelFile, Pin
from dropdex.embedders.probes import PROBES, probes_agree
from dropdex.errors import Unavailable
from dropdex.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

__all__ = ["PROBES", "Embedder", "Pin", "Ruler", "describe", "load", "prepare", "probes_agree", "ruler"]


def _fetch(pin: Pin, file: ModelFile | None) -> str:
    assert file
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "dropdex", "models", file.sha256)
    if not path.exists():
        import httpx

        url = f"https://huggingface.co/{pin.model}/resolve/{pin.revision}/{file.name}"
        data = httpx.get(url, follow_redirects=True).content
        if hashlib.sha256(data).hexdigest() != file.sha256:
            raise Unavailable("embedder_mismatch", f"{file.name} is not the pinned file.", "Try again.")
        path.parent.mkdir(parents=True, exist_ok=True)
        part = path.with_suffix(f".{os.getpid()}")
        part.write_bytes(data)
        part.replace(path)
    return str(path)


class Ruler:
    def __init__(self, pin: Pin) -> None:
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(_fetch(pin, pin.tokenizer))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self.window = 254

    def count(self, texts: Sequence[str]) -> list[int]:
        return [len(self.tokenizer.encode(text, add_special_tokens=False)) for text in texts]


class Embedder:
    def __init__(self, pin: Pin) -> None:
        import onnxruntime

        self._tokenizer = Ruler(pin).tokenizer
        self._tokenizer.enable_truncation(256)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(_fetch(pin, pin.weights), options)

    def embed(self, texts: Sequence[str], kind: Kind = "document") -> NDArray[np.float32]:
        import numpy as np

        rows = np.empty((len(texts), 384), np.float32)
        for row, text in zip(rows, texts, strict=True):
            ids = np.array([self._tokenizer.encode(text).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            row[:] = self._session.run(None, feed)[0][0].mean(axis=0)
            row /= np.linalg.norm(row)
        return rows


def describe(settings: Settings) -> Pin:
    return DEFAULT


def prepare(pin: Pin, settings: Settings) -> None:
    _fetch(pin, pin.tokenizer)
    _fetch(pin, pin.weights)


def load(pin: Pin, settings: Settings) -> Embedder:
    return Embedder(pin)


def ruler(pin: Pin, settings: Settings) -> Ruler:
    return Ruler(pin.cutter)
