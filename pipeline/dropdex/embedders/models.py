"""Builds the pin of a model on the hub or in a folder, from its sentence-transformers config files."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from dropdex.config.settings import Settings
from dropdex.embedders.cache import cached_json, sha256_of
from dropdex.embedders.errors import config_error
from dropdex.embedders.files import find_in, local_path, model_dir_folders
from dropdex.embedders.pin import ModelFile, Pin

Window = Annotated[int, Meta(ge=32)]
MAX_DEFAULT_WINDOW = 512  # Attention takes quadratic time, and longer chunks retrieve worse.
POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


@dataclass(frozen=True)
class Model:
    name: str
    revision: str | None
    _read: Callable[[str], Any]
    _hash: Callable[[str], str | None]

    def json(self, name: str) -> Any:
        """The content of one of the model's JSON files, or {} if it does not exist."""
        try:
            content = self._read(name)
        except (OSError, ValueError) as error:
            raise config_error(
                f"{name} of {self.name} cannot be read: {error}.", "Copy the model again."
            ) from None
        if content and not isinstance(content, list if name == "modules.json" else dict):
            raise config_error(f"{name} of {self.name} has an unknown form.", "Copy the model again.")
        return content or {}

    def file(self, *names: str) -> ModelFile | None:
        """The first of these files that the model has."""
        try:
            return next((ModelFile(name, sha256) for name in names if (sha256 := self._hash(name))), None)
        except OSError as error:
            raise config_error(
                f"{error.filename} cannot be read: {error.strerror}.", "Check the folder."
            ) from None


def find_model(name: str, revision: str | None, settings: Settings) -> Model:
    folder = local_path(name, settings)
    on_hub = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name, re.ASCII)
    if find_in(folder, "tokenizer.json"):
        if revision:
            raise config_error(f"{name} is a folder, which has no revision.", "Leave revision out.")
        return _in_folder(str(folder), folder)
    if not on_hub or os.path.isdir(folder):
        raise config_error(f"{folder} is not a folder with a tokenizer.json.")
    name = name if "/" in name else f"sentence-transformers/{name}"
    for folder in model_dir_folders(name, settings):
        if find_in(folder, "tokenizer.json"):
            # The commit of a local copy is unknown. If the hub serves another, the hash check rejects it.
            return _in_folder(name, folder, revision or "main")
    return _on_hub(name, revision or "main")


def _in_folder(name: str, folder: Path, revision: str | None = None) -> Model:
    return Model(
        name,
        revision,
        lambda file: json.loads((folder / file).read_bytes()) if (folder / file).is_file() else None,
        lambda file: sha256_of(path) if (path := find_in(folder, file)) else None,
    )


def _on_hub(name: str, revision: str) -> Model:
    """A model on the hub. Responses are cached, so a branch is resolved once and `status` works offline."""

    def resolve() -> str:
        from dropdex.embedders import hub

        if (found := hub.metadata(name, revision, "tokenizer.json")) and found.commit_hash:
            return found.commit_hash
        raise config_error(
            f"The model hub has no tokenizer.json of {name} at {revision}.",
            "Check model_name and revision. A private model needs HF_TOKEN.",
        )

    def read(file: str) -> Any:
        from dropdex.embedders import hub

        return json.loads(hub.read(name, commit, file) or "null")

    def hashed(file: str) -> str | None:
        from dropdex.embedders import hub

        return hub.sha256_of(name, commit, file)

    commit = cached_json(f"commit {name} {revision}", resolve)
    return Model(
        name,
        commit,
        lambda file: cached_json(f"json {name} {commit} {file}", lambda: read(file)),
        lambda file: cached_json(f"sha256 {name} {commit} {file}", lambda: hashed(file)),
    )


def declared_pooling(model: Model) -> str | None:
    declared = model.json("1_Pooling/config.json")
    modes = [key for key, on in declared.items() if key.startswith("pooling_mode_") and on]
    if len(modes) == 1:
        return POOLINGS.get(modes[0], modes[0])
    return "+".join(modes) or str(declared.get("pooling_mode", "")) or None


def pin_model(provider: str, model: Model, options: Mapping[str, Any], /, **fields: Any) -> Pin:
    """Build a pin with the model's own window and prefixes, unless the options override them."""
    config = model.json("config.json")
    positions = config.get("max_position_embeddings")
    if positions and ("roberta" in config.get("model_type", "") or config.get("model_type") == "mpnet"):
        positions -= 2  # These models number positions from 2.
    window = options.get("window") or model.json("sentence_bert_config.json").get("max_seq_length")
    if "window" not in options:
        window = min(filter(None, (window, positions, MAX_DEFAULT_WINDOW)))
    elif positions and window > positions:
        raise config_error(
            f"The embedder's window is {window}, but {model.name} reads at most {positions} tokens."
        )
    prompts = model.json("config_sentence_transformers.json").get("prompts") or {}
    return Pin(
        provider=provider,
        model=model.name,
        revision=model.revision,
        tokenizer=model.file("tokenizer.json"),
        window=window,
        query_prefix=options.get("query_prefix", prompts.get("query", "")),
        document_prefix=options.get("document_prefix", prompts.get("document") or prompts.get("passage", "")),
        **fields,
    )
