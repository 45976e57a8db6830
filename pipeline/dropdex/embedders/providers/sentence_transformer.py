"""A model run by sentence-transformers on PyTorch: any architecture, on any device."""

import threading
from pathlib import Path
from typing import Any

from dropdex.embedders.cache import has_hash
from dropdex.embedders.embedder import Encode
from dropdex.embedders.files import find_in, folders_of, local_path
from dropdex.embedders.models import Window, find_model, pin_model, stated_pooling
from dropdex.embedders.options import local_choices, read_options
from dropdex.embedders.pin import Kind, Pin, digest
from dropdex.embedders.problems import mismatch, unavailable, wrong
from dropdex.embedders.providers import require
from dropdex.embedders.replies import redacted
from dropdex.settings import EmbedderChoice, Settings

# Vectors always have unit length, so either value of normalize_embeddings ranks the same.
OPTIONS = {"device": str, "normalize_embeddings": bool, "revision": str, "window": Window}
WEIGHTS = ("model.safetensors", "pytorch_model.bin")


class SentenceTransformer:
    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin:
        options = read_options(choice, OPTIONS)
        model = find_model(options.get("model_name", "all-MiniLM-L6-v2"), options.get("revision"), settings)
        if not (weights := model.file(*WEIGHTS)):
            raise wrong(f"{model.name} has neither {' nor '.join(WEIGHTS)}.", "Name a model in one file.")
        later = {
            step["path"]: file.sha256
            for step in model.json("modules.json")
            if step.get("type", "").endswith("Dense")
            and (file := model.file(*(f"{step['path']}/{name}" for name in WEIGHTS)))
        }
        facts = {"pooling": stated_pooling(model), "options": {"steps": digest(steps=later)} if later else {}}
        return pin_model(choice.provider, model, options, weights=weights, **facts)

    def prepare(self, pin: Pin, settings: Settings) -> None:
        _folder(pin, settings)

    def connect(self, pin: Pin, settings: Settings) -> Encode:
        folder = _folder(pin, settings)
        choices = [choice for choice in local_choices(settings) if choice.provider == pin.provider]
        device = read_options(choices[0], OPTIONS).get("device", "cpu") if choices else "cpu"
        try:
            import sentence_transformers
            import torch

            torch.set_num_threads(1)
            model = sentence_transformers.SentenceTransformer(str(folder), device=device)
        except Exception as error:  # PyTorch and Transformers raise many kinds.
            raise _failed(pin, error) from None
        model.max_seq_length = pin.window
        lock = threading.Lock()  # It reconfigures its tokenizer on each call.

        def encode(texts: list[str], kind: Kind) -> Any:
            try:
                with lock:  # The empty prompt keeps it from adding a prefix of its own to the pin's.
                    return model.encode(texts, prompt="", show_progress_bar=False)
            except Exception as error:
                raise _failed(pin, error) from None

        return encode


def _folder(pin: Pin, settings: Settings) -> Path:
    """The whole model, since the library reads more than the two pinned files."""
    require("sentence_transformers", "sentence-transformers", pin)
    names = [choice.config.get(key) for choice in local_choices(settings) for key in ("model_name", "model")]
    folders = [local_path(name, settings) for name in names if isinstance(name, str)]
    for folder in (*folders, *folders_of(pin.model, settings)):
        if _holds(folder, pin):
            return folder
    folder = _downloaded(pin) if pin.revision else Path(pin.model)
    if not _holds(folder, pin):
        problem = mismatch if find_in(folder, "tokenizer.json") else unavailable
        raise problem(
            f"{folder} does not hold the model that the index was made with.",
            "Put that model back, or run `dropdex reindex` to move to the configured embedder.",
        )
    return folder


def _holds(folder: Path, pin: Pin) -> bool:
    return all(file and has_hash(folder / file.name, file.sha256) for file in (pin.weights, pin.tokenizer))


def _downloaded(pin: Pin) -> Path:
    from huggingface_hub import snapshot_download

    weights = pin.weights.name if pin.weights else ""
    files = ["*.json", "*.txt", "*.model", weights, *(f"*_Dense/{name}" for name in WEIGHTS)]
    reason = ""
    for offline in (True, False):
        try:
            path = snapshot_download(
                pin.model, revision=pin.revision, allow_patterns=files, local_files_only=offline
            )
        except Exception as error:  # Its own, its HTTP library's, or the file system's.
            reason = redacted(str(error), ())
        else:
            if not offline or _holds(Path(path), pin):
                return Path(path)
    raise unavailable(f"{pin.model} cannot be downloaded: {reason}.", "Check the network, or set model_dir.")


def _failed(pin: Pin, error: Exception) -> Exception:
    reason = redacted(f"{type(error).__name__}: {error}", ())
    return unavailable(f"{pin.label} cannot run: {reason}.", "Check the model and the device.")


SENTENCE_TRANSFORMER = SentenceTransformer()
