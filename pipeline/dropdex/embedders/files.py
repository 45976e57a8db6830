"""Finds a pin's files by their SHA-256: in a local folder, in the cache or on the hub."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from dropdex.config.settings import Settings
from dropdex.embedders.cache import atomic_write, cache_folder, has_hash, locked
from dropdex.embedders.errors import config_error, mismatch, unavailable
from dropdex.embedders.options import configured_embedders
from dropdex.embedders.pin import DEFAULT, ModelFile, Pin


def fetch(pin: Pin, file: ModelFile | None, settings: Settings) -> Path:
    # Validate the hash: it is used as a file name, and the pin may come from the broker.
    if file is None or not re.fullmatch(r"[0-9a-f]{64}", file.sha256):
        raise mismatch(f"The pin of {pin.label} is damaged.", "Run `dropdex reindex`.")
    cached = cache_folder() / "models" / file.sha256
    if path := _in_folders(pin, file, settings):
        if pin.revision is None and file == pin.tokenizer and not has_hash(cached, file.sha256):
            # Cache the tokenizer. With it and the cached graph, the index can still be searched after the
            # user replaces the model in the folder.
            with suppress(OSError), open(path, "rb") as source, atomic_write(cached) as copy:
                shutil.copyfileobj(source, copy)
        return path
    if has_hash(cached, file.sha256):
        return cached
    if pin.revision is None:
        make_error = mismatch if find_in(Path(pin.model), file.name) else unavailable
        raise make_error(
            f"{pin.model} does not contain the {file.name} that the index was built with.",
            "Restore that file, or run `dropdex reindex` to switch to the configured embedder.",
        )
    from dropdex.embedders import hub

    with locked(file.sha256):
        if not has_hash(cached, file.sha256):
            try:
                hub.download(pin.model, pin.revision, file, cached)
            except OSError as error:
                raise unavailable(
                    f"The model cannot be saved in {cache_folder()}: {error.strerror}.",
                    "Set XDG_CACHE_HOME to a writable folder with free space, or set model_dir.",
                ) from None
    return cached


def check_model_dir(pin: Pin, settings: Settings) -> None:
    """Reject a wrong model_dir even if the files are cached, because it would fail on another machine."""
    if settings.model_dir and not os.path.isdir(folder := local_path(settings.model_dir, settings)):
        raise config_error(f"model_dir is {folder}, which is not a folder.", "Correct it or leave it out.")
    for file in (pin.tokenizer, pin.weights):
        if file and settings.model_dir:
            _in_folders(pin, file, settings)


def local_path(path: str, settings: Settings) -> Path:
    return Path(os.path.normpath(settings.root / os.path.expanduser(path)))


def model_dir_folders(model: str, settings: Settings) -> list[Path]:
    """The folders in model_dir that may contain a hub model. Only the default may be at the top level."""
    if not settings.model_dir:
        return []
    top = local_path(settings.model_dir, settings)
    return [top / model, top / Path(model).name, *([top] if model == DEFAULT.model else [])]


def configured_folders(settings: Settings) -> list[Path]:
    """The model names in this host's settings, read as paths."""
    names = [c.config.get(key) for c in configured_embedders(settings) for key in ("model_name", "model")]
    return [local_path(name, settings) for name in names if isinstance(name, str)]


def find_in(folder: Path, name: str) -> Path | None:
    """A file in the hub's layout or in a flat one."""
    return next((path for path in (folder / name, folder / Path(name).name) if os.path.isfile(path)), None)


def _in_folders(pin: Pin, file: ModelFile, settings: Settings) -> Path | None:
    expected = model_dir_folders(pin.model, settings) if pin.revision else []
    # Files are verified by their hash, so it is safe to try every configured folder.
    names = (settings.model_dir, None if pin.revision else pin.model)
    others = configured_folders(settings) + [local_path(name, settings) for name in names if name is not None]
    for folder in (*expected, *others, *model_dir_folders(pin.model, settings)):
        if (path := find_in(folder, file.name)) and has_hash(path, file.sha256):
            return path
    for folder in expected:
        if path := find_in(folder, file.name):
            if not os.access(path, os.R_OK):
                raise unavailable(f"{path} cannot be read.", "Give this user the permission to read it.")
            raise mismatch(
                f"{path} is not the pinned {file.name} of {pin.model}: its SHA-256 differs.",
                f"Copy it again from revision {pin.revision} of that model.",
            )
    return None
