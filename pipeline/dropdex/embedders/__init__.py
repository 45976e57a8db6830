"""Text to vectors. Importing this package, and describing the default embedder, loads nothing heavy."""

from collections.abc import Iterator
from contextlib import contextmanager

from dropdex.embedders.embedder import Embedder
from dropdex.embedders.pin import DEFAULT, Pin
from dropdex.embedders.probes import PROBES, probes_agree
from dropdex.embedders.problems import unavailable
from dropdex.embedders.providers import provider_named
from dropdex.embedders.tokens import Ruler, tokens_of
from dropdex.errors import UsageError
from dropdex.settings import Settings

__all__ = ["PROBES", "Embedder", "Pin", "Ruler", "describe", "load", "prepare", "probes_agree", "ruler"]


def describe(settings: Settings) -> Pin:
    """The configured embedder. It needs no key, and the network only the first time a hub model is named."""
    if settings.embedder is None:
        return DEFAULT
    if previous := settings.embedder.previous:
        provider_named(previous.provider)
    return provider_named(settings.embedder.provider).describe(settings.embedder, settings)


def prepare(pin: Pin, settings: Settings) -> None:
    """Name whatever is missing and fetch what can be fetched, before any work starts."""
    from dropdex.embedders.files import check_model_dir, fetch

    cutter = pin.cutter
    check_model_dir(cutter, settings)
    provider_named(pin.provider).prepare(pin, settings)
    fetch(cutter, cutter.tokenizer, settings)
    if cutter.document_prefix:
        Ruler(tokens_of(cutter, settings), cutter.window or 0, cutter.document_prefix)


def load(pin: Pin, settings: Settings) -> Embedder:
    """The pin's embedder, whatever the settings now name. They supply only its keys and local paths."""
    with _as_outage():
        return Embedder(pin, provider_named(pin.provider).connect(pin, settings))


def ruler(pin: Pin, settings: Settings) -> Ruler:
    """What measures the pin's chunks. It needs only a tokenizer's file."""
    cutter = pin.cutter
    with _as_outage():
        return Ruler(tokens_of(cutter, settings), cutter.window or 0, cutter.document_prefix)


@contextmanager
def _as_outage() -> Iterator[None]:
    """To a job or a search, a host that lacks a key is an outage: files wait, and keywords answer."""
    try:
        yield
    except UsageError as error:
        raise unavailable(error.problem.message, error.problem.remedy) from None
