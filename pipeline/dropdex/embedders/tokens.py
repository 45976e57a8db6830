"""Text as a model's tokens, for the chunker that counts them and the embedder that reads them."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from dropdex.embedders.pin import ModelFile, Pin
from dropdex.embedders.problems import wrong
from dropdex.settings import Settings

if TYPE_CHECKING:
    from tokenizers import Tokenizer

SMALLEST_WINDOW = 16
_WORDS_KEPT, _LONGEST_KEPT = 1 << 16, 40


class Tokens:
    """A tokenizer. BERT's reads each word by itself, so a word is looked up only the first time."""

    def __init__(self, tokenizer: "Tokenizer") -> None:
        # The file may ask for both, at a length that has nothing to do with the model's.
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer, self._by_word = tokenizer, _reads_by_word(tokenizer)
        self._known = lru_cache(_WORDS_KEPT)(self._encode)
        framed = tokenizer.encode("a")
        own = [at for at, sequence in enumerate(framed.sequence_ids) if sequence is not None] or [0]
        self._opening, self._closing = framed.ids[: own[0]], framed.ids[own[-1] + 1 :]
        self.special = len(self._opening) + len(self._closing)

    def ids(self, text: str) -> list[int]:
        """Without special tokens."""
        if not self._by_word:
            return self._encode(text)
        # Not split(): BERT deletes some of what that takes for white space, which joins two words.
        words = text.replace("\n", " ").split(" ")
        each = (self._known(word) if len(word) <= _LONGEST_KEPT else self._encode(word) for word in words)
        return [*chain.from_iterable(each)]

    def model_input(self, text: str, window: int) -> list[int]:
        return [*self._opening, *self.ids(text)[: window - self.special], *self._closing]

    def _encode(self, text: str) -> list[int]:
        # One at a time, because the batch call starts a pool of threads.
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids


def tokens_of(pin: Pin, settings: Settings) -> Tokens:
    """The same object for the chunker and the embedder, which see the same words."""
    from dropdex.embedders.files import fetch

    return _opened(fetch(pin, pin.tokenizer, settings), pin.tokenizer)


@lru_cache(maxsize=2)
def _opened(path: Path, _file: ModelFile | None) -> Tokens:
    """`_file` tells apart two tokenizers that had one path."""
    from tokenizers import Tokenizer

    try:
        return Tokens(Tokenizer.from_file(str(path)))
    except Exception as error:  # The library raises nothing narrower.
        raise wrong(f"{path} is not a tokenizer: {error}.", "Copy the model again.") from None


def _reads_by_word(tokenizer: "Tokenizer") -> bool:
    steps = [type(step).__name__ for step in (tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.model)]
    added = tokenizer.get_added_tokens_decoder().values()
    return steps == ["BertNormalizer", "BertPreTokenizer", "WordPiece"] and all(
        token.content.split() == [token.content] for token in added
    )


class Ruler:
    """`window` is what a document's text may use, once special tokens and the prefix are paid for."""

    def __init__(self, tokens: Tokens, window: int, prefix: str) -> None:
        self._tokens = tokens
        self.window = window - tokens.special - len(tokens.ids(prefix))
        if self.window < SMALLEST_WINDOW:
            raise wrong(f"The embedder's document_prefix leaves no room in its window of {window} tokens.")

    def count(self, texts: Sequence[str]) -> list[int]:
        return [len(self._tokens.ids(sound(text))) for text in texts]


def sound(text: str) -> str:
    """Text without lone surrogates, which neither a tokenizer nor JSON takes."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
