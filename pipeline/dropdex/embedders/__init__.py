"""Turns text into vectors. Heavy libraries are imported only when a model is loaded."""

from collections.abc import Iterator
from contextlib import contextmanager

from dropdex.config.settings import Settings
from dropdex.embedders.embedder import Embedder
from dropdex.embedders.errors import unavailable
from dropdex.embedders.pin import DEFAULT, Pin
from dropdex.embedders.probes import PROBES, probes_agree
from dropdex.embedders.providers import provider_named
from dropdex.embedders.tokens import TokenCounter
from dropdex.errors import UsageError

__all__ = ["PROBES", "Embedder", "Pin", "describe", "load", "prepare", "probes_agree", "token_counter"]


def describe(settings: Settings) -> Pin:
    """The pin of the configured embedder.

    It needs no API key. It uses the network only the first time that a model on the hub is configured.
    """
    if settings.embedder is None:
        return DEFAULT
    if previous := settings.embedder.previous:
        provider_named(previous.provider)
    return provider_named(settings.embedder.provider).describe(settings.embedder, settings)


def prepare(pin: Pin, settings: Settings) -> None:
    """Download the model's files, and raise an error if a package, key or file is missing."""
    from dropdex.embedders.files import check_model_dir, fetch

    tokenizer_pin = pin.tokenizer_pin
    check_model_dir(tokenizer_pin, settings)
    provider_named(pin.provider).prepare(pin, settings)
    fetch(tokenizer_pin, tokenizer_pin.tokenizer, settings)
    if tokenizer_pin.document_prefix:  # Check that the prefix leaves room for text.
        TokenCounter(tokenizer_pin, settings)


def load(pin: Pin, settings: Settings) -> Embedder:
    """Load the embedder that the pin describes. The settings supply only API keys and local paths."""
    with _as_unavailable():
        return Embedder(pin, provider_named(pin.provider).connect(pin, settings))


def token_counter(pin: Pin, settings: Settings) -> TokenCounter:
    """The token counter that sizes chunks for this pin. It loads the tokenizer but not the model."""
    with _as_unavailable():
        return TokenCounter(pin.tokenizer_pin, settings)


@contextmanager
def _as_unavailable() -> Iterator[None]:
    """Report a settings error as an outage, so that files stay pending and search falls back to keywords."""
    try:
        yield
    except UsageError as error:
        raise unavailable(error.problem.message, error.problem.remedy) from None
