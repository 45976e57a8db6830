"""Names the multilingual model in dropdex.toml, for `dropdex reindex --multilingual`."""

import json
import os
import re
import tomllib
from dataclasses import replace

from dropdex.config.loader import FILE_NAME, PREFIX, load_settings
from dropdex.config.settings import EmbedderSettings, Settings
from dropdex.errors import UsageError

_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_EMBEDDER = EmbedderSettings("onnx", {"model_name": _MODEL})
_SECTION = f'[embedder]\nprovider = "onnx"\nconfig.model_name = "{_MODEL}"\n'
_OLD_SECTION = re.compile(r"^[ \t]*\[embedder[.\]].*(?:\n(?![ \t]*\[).*)*", re.M)


def chosen(settings: Settings) -> Settings:
    """The settings as `save` will leave them."""
    if settings.embedder != _EMBEDDER and any(name.startswith(f"{PREFIX}EMBEDDER") for name in os.environ):
        raise _by_hand(f"The {PREFIX}EMBEDDER variables override {FILE_NAME}.")
    return replace(settings, embedder=_EMBEDDER)


def save(settings: Settings) -> Settings:
    """Any earlier [embedder] section stays in the file, as a comment."""
    if settings.embedder == _EMBEDDER:
        return settings
    path = settings.root / FILE_NAME
    try:
        data = path.read_bytes() if path.exists() else b""
        old = data.decode(json.detect_encoding(data))
        new = _OLD_SECTION.sub(lambda section: re.sub(r"(?m)^(?=.)", "# ", section[0]), old)
        new = f"{new.rstrip()}\n\n{_SECTION}".lstrip()
        if tomllib.loads(new) != tomllib.loads(old) | tomllib.loads(_SECTION):
            raise ValueError("another setting would change")
        # In place, since it may be a link or a mounted file. It is never seen empty.
        with path.open("r+b" if data else "wb") as file:
            file.write(new.encode())
            file.truncate()
    except (OSError, ValueError) as error:
        raise _by_hand(f"{path} cannot be changed: {getattr(error, 'strerror', None) or error}.") from None
    return load_settings(settings.root)


def _by_hand(message: str) -> UsageError:
    remedy = (
        f'Set the embedder\'s provider to "onnx" and its model_name to "{_MODEL}", and run `dropdex reindex`.'
    )
    return UsageError("bad_settings", message, remedy)
