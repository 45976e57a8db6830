"""Tokenisation, for the chunker and the embedder."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from dropdex.config.settings import Settings
from dropdex.embedders.errors import config_error
from dropdex.embedders.pin import ModelFile, Pin

if TYPE_CHECKING:
    from tokenizers import Tokenizer

MIN_WINDOW = 16
_CACHED_WORDS, _MAX_CACHED_WORD_LENGTH = 1 << 16, 40


class CachingTokenizer:
    """Wraps a tokenizer. BERT tokenises each word independently, so its results are cached by word."""

    def __init__(self, tokenizer: "Tokenizer") -> None:
        # tokenizer.json may enable both, with a length unrelated to the model's window.
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer, self._by_word = tokenizer, _tokenizes_by_word(tokenizer)
        self._encode_cached = lru_cache(_CACHED_WORDS)(self._encode)
        sample = tokenizer.encode("a")
        text_positions = [i for i, sequence in enumerate(sample.sequence_ids) if sequence is not None] or [0]
        self._start_ids, self._end_ids = sample.ids[: text_positions[0]], sample.ids[text_positions[-1] + 1 :]
        self.special_count = len(self._start_ids) + len(self._end_ids)

    def ids(self, text: str) -> list[int]:
        """The text's token ids, without special tokens."""
        if not self._by_word:
            return self._encode(text)
        # split() would also split at control characters, which BERT deletes, joining the two words.
        words = text.replace("\n", " ").split(" ")
        each = (
            self._encode_cached(word) if len(word) <= _MAX_CACHED_WORD_LENGTH else self._encode(word)
            for word in words
        )
        return [*chain.from_iterable(each)]

    def model_input(self, text: str, window: int) -> list[int]:
        return [*self._start_ids, *self.ids(text)[: window - self.special_count], *self._end_ids]

    def _encode(self, text: str) -> list[int]:
        # One at a time, because the batch call starts a pool of threads.
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids


def load_tokenizer(pin: Pin, settings: Settings) -> CachingTokenizer:
    """The pin's tokenizer. The chunker and the embedder get the same object, and so share its cache."""
    from dropdex.embedders.files import fetch

    return _load_file(fetch(pin, pin.tokenizer, settings), pin.tokenizer)


@lru_cache(maxsize=2)
def _load_file(path: Path, _file: ModelFile | None) -> CachingTokenizer:
    """`_file` is part of the cache key, so that a replaced file is loaded again."""
    from tokenizers import Tokenizer

    try:
        return CachingTokenizer(Tokenizer.from_file(str(path)))
    except Exception as error:  # The library raises plain Exception.
        raise config_error(f"{path} is not a tokenizer: {error}.", "Copy the model again.") from None


def _tokenizes_by_word(tokenizer: "Tokenizer") -> bool:
    steps = [type(step).__name__ for step in (tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.model)]
    added = tokenizer.get_added_tokens_decoder().values()
    is_bert = steps == ["BertNormalizer", "BertPreTokenizer", "WordPiece"]
    return is_bert and all(token.content.split() == [token.content] for token in added)


class TokenCounter:
    """Counts tokens. `window` is the number left for text after the special tokens and the prefix."""

    def __init__(self, pin: Pin, settings: Settings) -> None:
        self._tokens, window = load_tokenizer(pin, settings), pin.window or 0
        self.window = window - self._tokens.special_count - len(self._tokens.ids(pin.document_prefix))
        if self.window < MIN_WINDOW:
            raise config_error(f"document_prefix leaves no room for text in a window of {window} tokens.")

    def count(self, texts: Sequence[str]) -> list[int]:
        return [len(self._tokens.ids(replace_surrogates(text))) for text in texts]


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates with "?", because tokenizers and JSON encoders reject them."""
    return text if text.isascii() else text.encode("utf-8", "replace").decode()
