"""The user's own function or class, named by its import path."""

import inspect
import pkgutil
import re
import sys
import threading
from typing import Any

from dropdex.config.settings import EmbedderChoice, Settings
from dropdex.embedders.embedder import Encode
from dropdex.embedders.errors import config_error
from dropdex.embedders.options import COMMON, configured_embedders, read_options
from dropdex.embedders.pin import Kind, Pin, digest
from dropdex.embedders.provider_errors import redacted
from dropdex.embedders.retry import DOCUMENT_POLICY, BatchLimits, retrying_encoder

DROPDEX_OPTIONS = ("embedding_callable", "query_prefix", "document_prefix")
# Connection arguments may be secret and do not affect the vectors, so the fingerprint leaves them out.
CONNECTION_ARGUMENT = re.compile(
    r"(^|_)(key|apikey|token|secret|password|credentials?|headers|url|base|host|timeout)$", re.I
)
LIMITS = BatchLimits(texts=64, text_bytes=8_000)


class Custom:
    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin:
        own = EmbedderChoice(choice.provider, {key: choice.config.get(key) for key in DROPDEX_OPTIONS})
        options = read_options(own, {**COMMON, "embedding_callable": str})
        path = options.get("embedding_callable", "")
        if not re.fullmatch(r"\w+(\.\w+)*[.:]\w+(\.\w+)*", path):
            raise config_error(
                "The custom embedder needs the import path of a function or class.",
                'Set embedding_callable = "package.module:name" under [embedder.config].',
            )
        vector_options = {k: v for k, v in _arguments(choice).items() if not CONNECTION_ARGUMENT.search(k)}
        return Pin(
            provider="custom",
            model=path.replace(":", "."),
            query_prefix=options.get("query_prefix", ""),
            document_prefix=options.get("document_prefix", ""),
            options={"arguments": digest(arguments=vector_options)} if vector_options else {},
        )

    def prepare(self, pin: Pin, settings: Settings) -> None:
        _import_callable(self._configured_choice(pin, settings), settings)

    def connect(self, pin: Pin, settings: Settings) -> Encode:
        choice = self._configured_choice(pin, settings)
        target, arguments = _import_callable(choice, settings), _arguments(choice)
        if inspect.isclass(target):
            try:
                target, arguments = target(**arguments), {}
            except Exception as error:  # The user's code.
                raise _callable_error(choice, "cannot be instantiated", error) from None
        lock = threading.Lock()  # The user's code may not be thread-safe.

        def send(texts: list[str], kind: Kind) -> Any:
            if not lock.acquire(timeout=DOCUMENT_POLICY.attempt_seconds):
                raise TimeoutError
            try:
                return _call(target, texts, kind, arguments)
            finally:
                lock.release()

        return retrying_encoder(pin, send, LIMITS, DOCUMENT_POLICY, _secrets(choice))

    def _configured_choice(self, pin: Pin, settings: Settings) -> EmbedderChoice:
        """Find the pin's callable in this host's settings. A pin from the broker must not choose what to import."""
        for choice in configured_embedders(settings):
            if choice.provider == "custom":
                local = self.describe(choice, settings)
                if (local.model, local.options) == (pin.model, pin.options):
                    return choice
        raise config_error(
            f"{pin.model} is not run, because this host's settings do not list it with the index's options.",
            "Add it under [embedder], or under [embedder.previous] during a reindex.",
        )


def _import_callable(choice: EmbedderChoice, settings: Settings) -> Any:
    path = choice.config["embedding_callable"].strip()
    if str(settings.root) not in sys.path:
        sys.path.append(str(settings.root))  # Last, so that no file of the project hides a library.
    try:
        target = pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the user's code.
        raise _callable_error(choice, "cannot be imported", error) from None
    if not callable(target) and not hasattr(target, "embed_documents"):
        raise config_error(f"{path} is not a function or a class.")
    if arguments := _arguments(choice):
        if not inspect.isclass(target) and not inspect.isroutine(target):
            raise config_error(f"{path} is an object, so it takes no option {next(iter(arguments))}.")
        try:
            inspect.signature(target).bind_partial(**arguments)
        except TypeError as error:
            raise _callable_error(choice, "does not take these options", error) from None
        except ValueError:  # A built-in function may have no signature.
            pass
    return target


def _call(target: Any, texts: list[str], kind: Kind, arguments: dict[str, Any]) -> Any:
    if not callable(target):  # LangChain's interface.
        return [*map(target.embed_query, texts)] if kind == "query" else target.embed_documents(texts)
    if kind == "query" and hasattr(target, "embed_query"):  # Chroma's and CrewAI's interface.
        return target.embed_query(texts)
    return target(texts, **arguments)


def _arguments(choice: EmbedderChoice) -> dict[str, Any]:
    return {key: value for key, value in choice.config.items() if key not in DROPDEX_OPTIONS}


def _secrets(choice: EmbedderChoice) -> list[str]:
    values = [value for key, value in _arguments(choice).items() if CONNECTION_ARGUMENT.search(key)]
    return [str(part) for v in values for part in (v.values() if isinstance(v, dict) else [v])]


def _callable_error(choice: EmbedderChoice, how: str, error: Exception) -> Exception:
    reason = redacted(f"{type(error).__name__}: {error}", _secrets(choice))
    return config_error(
        f"{choice.config['embedding_callable']} {how}: {reason}.",
        "Check embedding_callable and its options. Its module must be installed or in the project's folder.",
    )


CUSTOM = Custom()
