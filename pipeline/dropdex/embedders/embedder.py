"""The Embedder class, which validates and normalises the vectors that a provider returns."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from dropdex.embedders.errors import Rejected, rejected
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.probes import PROBES
from dropdex.embedders.tokens import replace_surrogates
from dropdex.errors import Problem

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Encode = Callable[[list[str], Kind], Any]  # Takes prefixed texts, and returns a vector for each.


class Embedder:
    """Thread-safe, but not fork-safe: create it after a fork."""

    def __init__(self, pin: Pin, encode: Encode) -> None:
        self.pin = pin
        self._encode = encode

    def embed(self, texts: Sequence[str], kind: Kind = "document") -> "NDArray[np.float32]":
        """One row of unit length for each text."""
        import numpy as np

        if not texts:
            return np.empty((0, self.pin.dimension or 0), np.float32)
        prefixed = [replace_surrogates(self.pin.prefix(kind) + text) for text in texts]
        return unit_rows(self._encode(prefixed, kind), len(texts), self.pin)

    def embed_or_refuse(
        self, texts: Sequence[str], progress: Callable[[], None] | None = None
    ) -> tuple["NDArray[np.float32]", dict[int, Problem]]:
        """Embed documents, and return a problem, by position, for each text that the embedder refuses.

        The row of a refused text is zero. Failures that no text causes are raised, as by `embed`.
        `progress` is called after each request.
        """
        import numpy as np

        vectors: dict[int, NDArray[np.float32]] = {}
        refused: dict[int, Problem] = {}
        dimension = self.pin.dimension

        def request(batch: Sequence[str]) -> "NDArray[np.float32]":
            nonlocal dimension
            try:
                rows = self.embed(batch)
            finally:
                if progress:
                    progress()
            dimension = dimension or rows.shape[1]
            if rows.shape[1] != dimension:
                raise _bad_reply(self.pin, f"vectors of {rows.shape[1]} dimensions instead of {dimension}")
            return rows

        def embed_range(start: int, stop: int) -> None:
            with suppress(Rejected):
                vectors.update(enumerate(request(texts[start:stop]), start))
                return
            if stop - start > 1:
                middle = (start + stop) // 2
                embed_range(start, middle)
                embed_range(middle, stop)
                return
            # The probes go between the text's two attempts, so one short outage cannot fail both.
            request(PROBES)
            try:
                vectors[start] = request([texts[start]])[0]
            except Rejected as error:
                refused[start] = Problem(
                    "embedding_refused",
                    f"has a text that {self.pin.label} refuses: {error.cause}.",
                    "Change or remove that text. If the fault is the embedder's, correct it and run `dropdex retry`.",
                )

        if texts:
            embed_range(0, len(texts))
        rows = np.zeros((len(texts), dimension or 0), np.float32)
        for position, vector in vectors.items():
            rows[position] = vector
        return rows, refused


def unit_rows(reply: Any, count: int, pin: Pin) -> "NDArray[np.float32]":
    import numpy as np

    try:
        rows = np.asarray(reply, np.float64)
    except (TypeError, ValueError, OverflowError):
        rows = np.empty(())
    if rows.shape != (0,) and rows.ndim != 2:
        fault = "something other than vectors of one length"
    elif len(rows) != count:
        fault = f"{len(rows)} vectors for {count} texts"
    elif pin.dimension and rows.shape[1] != pin.dimension:
        fault = f"vectors of {rows.shape[1]} dimensions instead of {pin.dimension}"
    elif not (np.isfinite(lengths := np.sqrt(np.einsum("ij,ij->i", rows, rows))).all() and lengths.all()):
        fault = "a vector that is zero or not a number"
    else:
        unit: NDArray[np.float32] = (rows / lengths[:, None]).astype(np.float32)
        return unit
    raise _bad_reply(pin, fault)


def _bad_reply(pin: Pin, fault: str) -> Rejected:
    return rejected(
        f"The embedder {pin.label} returned {fault}, so its response was discarded.",
        "Check that it is the embedding model that the settings name.",
        f"it returned {fault}",
    )
