"""The user's own function or class, named by its import path."""

import inspect
import pkgutil
import re
import sys
import threading
from typing import Any

from dropdex.embedders.calls import FOR_DOCUMENTS, Limits, caller
from dropdex.embedders.embedder import Encode
from dropdex.embedders.options import COMMON, local_choices, read_options
from dropdex.embedders.pin import Kind, Pin, digest
from dropdex.embedders.problems import wrong
from dropdex.embedders.replies import redacted
from dropdex.settings import EmbedderChoice, Settings

OWN = ("embedding_callable", "query_prefix", "document_prefix")
# Arguments that say how to reach a model, not which: they may be secret, and may change freely.
ACCESS = re.compile(
    r"(^|_)(key|apikey|token|secret|password|credentials?|headers|url|base|host|timeout)$", re.I
)
LIMITS = Limits(texts=64, text_bytes=8_000)


class Custom:
    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin:
        own = EmbedderChoice(choice.provider, {key: choice.config.get(key) for key in OWN})
        options = read_options(own, {**COMMON, "embedding_callable": str})
        path = options.get("embedding_callable", "")
        if not re.fullmatch(r"\w+(\.\w+)*[.:]\w+(\.\w+)*", path):
            raise wrong(
                "The custom embedder needs the import path of a function or class.",
                'Set embedding_callable = "package.module:name" under [embedder.config].',
            )
        deciding = {key: value for key, value in _arguments(choice).items() if not ACCESS.search(key)}
        return Pin(
            provider="custom",
            model=path.replace(":", "."),
            query_prefix=options.get("query_prefix", ""),
            document_prefix=options.get("document_prefix", ""),
            options={"arguments": digest(arguments=deciding)} if deciding else {},
        )

    def prepare(self, pin: Pin, settings: Settings) -> None:
        _imported(self._named(pin, settings), settings)

    def connect(self, pin: Pin, settings: Settings) -> Encode:
        choice = self._named(pin, settings)
        target, arguments = _imported(choice, settings), _arguments(choice)
        if inspect.isclass(target):
            try:
                target, arguments = target(**arguments), {}
            except Exception as error:  # The user's code.
                raise _broken(choice, "cannot be made", error) from None
        lock = threading.Lock()  # Nothing says that the user's code is thread-safe.

        def send(texts: list[str], kind: Kind) -> Any:
            if not lock.acquire(timeout=FOR_DOCUMENTS.attempt_seconds):
                raise TimeoutError
            try:
                return _call(target, texts, kind, arguments)
            finally:
                lock.release()

        return caller(pin, send, LIMITS, FOR_DOCUMENTS, _secrets(choice))

    def _named(self, pin: Pin, settings: Settings) -> EmbedderChoice:
        """A pin may come from the broker, so it selects among this host's callables and adds none."""
        for choice in local_choices(settings):
            if choice.provider == "custom":
                local = self.describe(choice, settings)
                if (local.model, local.options) == (pin.model, pin.options):
                    return choice
        raise wrong(
            f"{pin.model} is not run: this host's settings do not name it with the index's options.",
            "Name it under [embedder], or under [embedder.previous] during a move.",
        )


def _imported(choice: EmbedderChoice, settings: Settings) -> Any:
    path = choice.config["embedding_callable"].strip()
    if str(settings.root) not in sys.path:
        sys.path.append(str(settings.root))  # Last, so that no file of the project hides a library.
    try:
        target = pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the user's code.
        raise _broken(choice, "cannot be imported", error) from None
    if not callable(target) and not hasattr(target, "embed_documents"):
        raise wrong(f"{path} is not a function or a class.")
    if arguments := _arguments(choice):
        if not inspect.isclass(target) and not inspect.isroutine(target):
            raise wrong(f"{path} is an object, which takes no options such as {next(iter(arguments))}.")
        try:
            inspect.signature(target).bind_partial(**arguments)
        except TypeError as error:
            raise _broken(choice, "does not take these options", error) from None
        except ValueError:  # Built-in: it has no signature to ask.
            pass
    return target


def _call(target: Any, texts: list[str], kind: Kind, arguments: dict[str, Any]) -> Any:
    if not callable(target):  # LangChain's shape.
        return (
            [target.embed_query(text) for text in texts] if kind == "query" else target.embed_documents(texts)
        )
    if kind == "query" and hasattr(target, "embed_query"):  # Chroma's, and so CrewAI's.
        return target.embed_query(texts)
    return target(texts, **arguments)


def _arguments(choice: EmbedderChoice) -> dict[str, Any]:
    return {key: value for key, value in choice.config.items() if key not in OWN}


def _secrets(choice: EmbedderChoice) -> list[str]:
    values = [value for key, value in _arguments(choice).items() if ACCESS.search(key)]
    return [
        str(part) for value in values for part in (value.values() if isinstance(value, dict) else [value])
    ]


def _broken(choice: EmbedderChoice, how: str, error: Exception) -> Exception:
    reason = redacted(f"{type(error).__name__}: {error}", _secrets(choice))
    return wrong(
        f"{choice.config['embedding_callable']} {how}: {reason}.",
        "Check embedding_callable and its options. Its module must be installed or in the project's folder.",
    )


CUSTOM = Custom()
