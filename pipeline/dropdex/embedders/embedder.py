"""The embedder that callers hold. Whatever a provider returns passes its checks first."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.problems import unavailable
from dropdex.embedders.tokens import sound

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Encode = Callable[[list[str], Kind], Any]  # Texts, with their prefix, to one row of numbers each.


class Embedder:
    """Safe to share between threads. Make it after a fork."""

    def __init__(self, pin: Pin, encode: Encode) -> None:
        self.pin = pin
        self._encode = encode

    def embed(self, texts: Sequence[str], kind: Kind = "document") -> "NDArray[np.float32]":
        """One row of unit length for each text."""
        import numpy as np

        if not texts:
            return np.empty((0, self.pin.dimension or 0), np.float32)
        prefix = self.pin.prefix(kind)
        return unit_rows(self._encode([sound(prefix + text) for text in texts], kind), len(texts), self.pin)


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
    raise unavailable(
        f"The embedder {pin.label} returned {fault}, so its reply was not used.",
        "Check that it is the embedding model that the settings name.",
    )
