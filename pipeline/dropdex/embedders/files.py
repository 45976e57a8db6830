"""Finds the files that a pin names: in a local folder, in the cache or on the hub. The hash decides."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from dropdex.embedders.cache import cache_folder, has_hash, locked, writing
from dropdex.embedders.options import local_choices
from dropdex.embedders.pin import DEFAULT, ModelFile, Pin
from dropdex.embedders.problems import mismatch, unavailable, wrong
from dropdex.settings import Settings


def fetch(pin: Pin, file: ModelFile | None, settings: Settings) -> Path:
    # A pin may come from the broker, and its hash becomes a file's name.
    if file is None or not re.fullmatch(r"[0-9a-f]{64}", file.sha256):
        raise mismatch(f"The pin of {pin.label} is damaged.", "Run `dropdex reindex`.")
    cached = cache_folder() / "models" / file.sha256
    if path := _in_folders(pin, file, settings):
        if pin.revision is None and file == pin.tokenizer and not has_hash(cached, file.sha256):
            # With this and the built graph, an index still answers after the folder gets a newer model.
            with suppress(OSError), open(path, "rb") as source, writing(cached) as copy:
                shutil.copyfileobj(source, copy)
        return path
    if has_hash(cached, file.sha256):
        return cached
    if pin.revision is None:
        problem = mismatch if find_in(Path(pin.model), file.name) else unavailable
        raise problem(
            f"{pin.model} does not hold the {file.name} that the index was made with.",
            "Put that file back, or run `dropdex reindex` to move to the configured embedder.",
        )
    from dropdex.embedders import hub

    with locked(file.sha256):
        if not has_hash(cached, file.sha256):
            try:
                hub.download(pin.model, pin.revision, file, cached)
            except OSError as error:
                raise unavailable(
                    f"The model cannot be saved in {cache_folder()}: {error.strerror}.",
                    "Set XDG_CACHE_HOME to a folder with room that may be written, or set model_dir.",
                ) from None
    return cached


def check_model_dir(pin: Pin, settings: Settings) -> None:
    """Refuse a wrong model_dir even while the cache could hide it: the next machine has no cache."""
    if settings.model_dir and not os.path.isdir(folder := local_path(settings.model_dir, settings)):
        raise wrong(f"model_dir is {folder}, which is not a folder.", "Correct it or leave it out.")
    for file in (pin.tokenizer, pin.weights):
        if file and settings.model_dir:
            _in_folders(pin, file, settings)


def local_path(path: str, settings: Settings) -> Path:
    return Path(os.path.normpath(settings.root / os.path.expanduser(path)))


def folders_of(model: str, settings: Settings) -> list[Path]:
    """Where model_dir keeps a hub model: the default may lie at its top, any other under its name."""
    if not settings.model_dir:
        return []
    top = local_path(settings.model_dir, settings)
    return [top / model, top / Path(model).name, *([top] if model == DEFAULT.model else [])]


def find_in(folder: Path, name: str) -> Path | None:
    """A file in the hub's layout or in a flat one."""
    return next((path for path in (folder / name, folder / Path(name).name) if os.path.isfile(path)), None)


def _in_folders(pin: Pin, file: ModelFile, settings: Settings) -> Path | None:
    meant = folders_of(pin.model, settings) if pin.revision else []
    # The hash decides, so any folder that is named anywhere is safe to try.
    named = [
        choice.config.get(key) for choice in local_choices(settings) for key in ("model_name", "model")
    ] + [settings.model_dir, None if pin.revision else pin.model]
    others = [local_path(name, settings) for name in named if isinstance(name, str)]
    others += folders_of(pin.model, settings)
    for folder in (*meant, *others):
        if (path := find_in(folder, file.name)) and has_hash(path, file.sha256):
            return path
    for folder in meant:
        if path := find_in(folder, file.name):
            if not os.access(path, os.R_OK):
                raise unavailable(f"{path} may not be read.", "Give this user the permission to read it.")
            raise mismatch(
                f"{path} is not the pinned {file.name} of {pin.model}: its SHA-256 differs.",
                f"Copy it again from revision {pin.revision} of that model.",
            )
    return None
