"""A model run by sentence-transformers on PyTorch: any architecture, on any device."""

import threading
from pathlib import Path
from typing import Any

from dropdex.config.settings import EmbedderChoice, Settings
from dropdex.embedders.cache import has_hash
from dropdex.embedders.embedder import Encode
from dropdex.embedders.errors import config_error, mismatch, rejected, unavailable
from dropdex.embedders.files import configured_folders, find_in, model_dir_folders
from dropdex.embedders.models import Window, declared_pooling, find_model, pin_model
from dropdex.embedders.options import configured_embedders, read_options
from dropdex.embedders.pin import Kind, Pin, digest
from dropdex.embedders.provider_errors import redacted
from dropdex.embedders.providers import require

# Vectors always have unit length, so either value of normalize_embeddings ranks the same.
OPTIONS = {"device": str, "normalize_embeddings": bool, "revision": str, "window": Window}
WEIGHTS = ("model.safetensors", "pytorch_model.bin")


class SentenceTransformer:
    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin:
        options = read_options(choice, OPTIONS)
        model = find_model(options.get("model_name", "all-MiniLM-L6-v2"), options.get("revision"), settings)
        if not (weights := model.file(*WEIGHTS)):
            raise config_error(
                f"{model.name} has neither {' nor '.join(WEIGHTS)}.",
                "Choose a model whose weights are in one file.",
            )
        dense_layers = {
            step["path"]: file.sha256
            for step in model.json("modules.json")
            if step.get("type", "").endswith("Dense")
            and (file := model.file(*(f"{step['path']}/{name}" for name in WEIGHTS)))
        }
        fields = {
            "pooling": declared_pooling(model),
            "options": {"steps": digest(steps=dense_layers)} if dense_layers else {},
        }
        return pin_model(choice.provider, model, options, weights=weights, **fields)

    def prepare(self, pin: Pin, settings: Settings) -> None:
        _folder(pin, settings)

    def connect(self, pin: Pin, settings: Settings) -> Encode:
        folder = _folder(pin, settings)
        choices = [choice for choice in configured_embedders(settings) if choice.provider == pin.provider]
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
                with lock:  # The empty prompt stops the library from adding a second prefix.
                    return model.encode(texts, prompt="", show_progress_bar=False)
            except Exception as error:
                raise _failed(pin, error) from None

        return encode


def _folder(pin: Pin, settings: Settings) -> Path:
    """The folder of the complete model. The library reads more than the two pinned files."""
    require("sentence_transformers", "sentence-transformers", pin)
    for folder in (*configured_folders(settings), *model_dir_folders(pin.model, settings)):
        if _has_pinned_files(folder, pin):
            return folder
    folder = _download(pin) if pin.revision else Path(pin.model)
    if not _has_pinned_files(folder, pin):
        make_error = mismatch if find_in(folder, "tokenizer.json") else unavailable
        raise make_error(
            f"{folder} does not contain the model that the index was built with.",
            "Restore that model, or run `dropdex reindex` to switch to the configured embedder.",
        )
    return folder


def _has_pinned_files(folder: Path, pin: Pin) -> bool:
    return all(file and has_hash(folder / file.name, file.sha256) for file in (pin.weights, pin.tokenizer))


def _download(pin: Pin) -> Path:
    from huggingface_hub import snapshot_download

    weights = pin.weights.name if pin.weights else ""
    files = ["*.json", "*.txt", "*.model", weights, *(f"*_Dense/{name}" for name in WEIGHTS)]
    reason = ""
    for offline in (True, False):
        try:
            path = snapshot_download(
                pin.model, revision=pin.revision, allow_patterns=files, local_files_only=offline
            )
        except Exception as error:  # From huggingface_hub, its HTTP client or the file system.
            reason = redacted(str(error), ())
        else:
            if not offline or _has_pinned_files(Path(path), pin):
                return Path(path)
    raise unavailable(f"{pin.model} cannot be downloaded: {reason}.", "Check the network, or set model_dir.")


def _failed(pin: Pin, error: Exception) -> Exception:
    reason = redacted(f"{type(error).__name__}: {error}", ())
    return rejected(f"{pin.label} cannot run: {reason}.", "Check the model and the device.", reason)


SENTENCE_TRANSFORMER = SentenceTransformer()
