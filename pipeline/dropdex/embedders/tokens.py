"""Counts tokens as the embedder will."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from dropdex.embedders.problems import wrong

if TYPE_CHECKING:
    from pathlib import Path

    from tokenizers import Tokenizer

SMALLEST_WINDOW = 16


def open_tokenizer(path: "Path") -> "Tokenizer":
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise wrong(f"{path} is not a tokenizer: {error}.", "Copy the model again.") from None
    # The file may ask for both, at a length that has nothing to do with the model's.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class Ruler:
    """`window` is what a document's text may use, once special tokens and the prefix are paid for."""

    def __init__(self, tokenizer: "Tokenizer", window: int, prefix: str) -> None:
        self._tokenizer = tokenizer
        self.window = window - len(tokenizer.encode(prefix))
        if self.window < SMALLEST_WINDOW:
            raise wrong(f"The embedder's document_prefix leaves no room in its window of {window} tokens.")

    def count(self, texts: Sequence[str]) -> list[int]:
        # One at a time, because the batch call starts a pool of threads.
        return [len(self._tokenizer.encode(sound(text), add_special_tokens=False)) for text in texts]


def sound(text: str) -> str:
    """Text without lone surrogates, which neither a tokenizer nor JSON takes."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
