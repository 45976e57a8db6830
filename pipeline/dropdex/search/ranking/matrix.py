"""Finds exactly which of many unit vectors are nearest to a query's.

A scan waits for memory. So a large matrix gets an int8 copy, a quarter of its size, that rules out most rows.
"""

import os
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dropdex.search.ranking.arrays import Floats, dots, top_positions

_MIN_ROWS = 8_000  # A scan of fewer takes under a millisecond.
_PLAIN_SCANS = 5  # The copy costs as much as twenty scans, so a command that searches once makes none.
_BATCH = 256  # Rows. They stay in the CPU's cache while they are rounded.
_ROW_LIMIT, _QUERY_LIMIT = 127, 63  # AVX2 adds two products in 16 bits, and 2 × 127 × 126 fits.
_FLOAT_ERROR = 1e-4
# An ONNX model of one node, c = MatMulInteger(a: uint8, b: int8). NumPy has no fast product of integers, and
# importing `onnx` to write this would take most of a second.
_MODEL = (
    b'\x08\t:>\n\x18\n\x01a\n\x01b\x12\x01c"\rMatMulInteger\x12\x01gZ\t\n\x01a\x12\x04\n\x02\x08\x02'
    b"Z\t\n\x01b\x12\x04\n\x02\x08\x03b\t\n\x01c\x12\x04\n\x02\x08\x06B\x04\n\x00\x10\x14"
)


class Matrix:
    """Thread-safe."""

    def __init__(self, rows: Floats) -> None:
        self.rows, self._scans = rows, 0

    def nearest(self, vector: Floats, count: int) -> NDArray[np.intp]:
        """The positions of the nearest rows, nearest first. Ties keep their order."""
        self._scans += 1
        if len(self.rows) >= max(_MIN_ROWS, 4 * count) and self._scans > _PLAIN_SCANS:
            estimates, error = self._rounded.cosines(vector)
            least = dots(self.rows[top_positions(estimates, count)], vector).min()
            possible = np.flatnonzero(estimates >= least - error)
            if 4 * len(possible) < len(self.rows):  # The rows of an export may all be alike.
                return possible[top_positions(dots(self.rows[possible], vector), count)]
        return top_positions(dots(self.rows, vector), count)

    @cached_property
    def _rounded(self) -> "_Rounded":
        return _Rounded(self.rows)


class _Rounded:
    def __init__(self, rows: Floats) -> None:
        self._columns = np.empty(rows.shape[::-1], np.int8)
        self._steps, self._sums, errors = np.empty((3, len(rows)), np.float32)
        for start in range(0, len(rows), _BATCH):
            part = slice(start, start + _BATCH)
            values, self._steps[part], errors[part] = _round(rows[part], _ROW_LIMIT)
            self._columns[:, part], self._sums[part] = values.astype(np.int8).T, values.sum(axis=1)
        self._error = float(errors.max())

    def cosines(self, vector: Floats) -> tuple[Floats, float]:
        """An estimate for each row, and the most that one can be off by, from the Cauchy-Schwarz inequality."""
        values, step, error = _round(vector[None], _QUERY_LIMIT)
        unsigned = (values + _QUERY_LIMIT).astype(np.uint8)
        products = _session().run(None, {"a": unsigned, "b": self._columns})[0][0]
        cosines = (products.astype(np.float32) - _QUERY_LIMIT * self._sums) * self._steps * step
        return cosines, self._error + float(error[0]) * (1 + self._error) + _FLOAT_ERROR


def _round(rows: Floats, limit: int) -> tuple[Floats, Floats, Floats]:
    """Each row as whole multiples of a step, that step, and the length of what the rounding lost."""
    steps = np.abs(rows).max(axis=1, keepdims=True).clip(1e-12) / limit
    values = np.rint(rows / steps)
    lost = rows - values * steps
    return values, steps[:, 0], np.sqrt(dots(lost, lost))


@cache
def _session() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(_MODEL, options, providers=["CPUExecutionProvider"])
