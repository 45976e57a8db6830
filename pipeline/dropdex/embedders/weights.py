"""Reads a BERT encoder's weights under their usual names, from safetensors or a quantised ONNX export."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Quantised(NamedTuple):
    """A matrix as int8 values, with a scale for each of its rows."""

    values: Array
    scales: Array


Weights = dict[str, Array | Quantised]


def read_safetensors(path: Path) -> Weights:
    """Memory-map a safetensors file: a header length, a JSON header, and then raw arrays."""
    file = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    weights: Weights = {}
    for name, entry in json.loads(file[8:start].tobytes()).items():
        if dtype := {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}.get(entry.get("dtype")):
            first, last = entry["data_offsets"]
            array = np.frombuffer(file[start + first : start + last], dtype).reshape(entry["shape"])
            if entry["dtype"] == "BF16":  # The upper half of a float32.
                array = (array.astype(np.uint32) << 16).view(np.float32)
            weights[name.removeprefix("bert.")] = array.astype(np.float32, copy=False)
    return weights


def read_quantised_export(path: Path) -> Weights:
    """Read the weights from the output of ONNX Runtime's dynamic quantiser, without requantising them."""
    import onnx

    graph = onnx.load_model_from_string(path.read_bytes()).graph
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights: Weights = dict(arrays)
    for node in graph.node:
        if node.op_type == "MatMulInteger":
            # Matrices have only numbers. Take the name from the node: /encoder/layer.0/…/MatMul_quant.
            name = ".".join(node.name.split("/")[1:-1])
            stem = node.input[1].removesuffix("_quantized")
            weights[f"{name}.weight"] = Quantised(arrays[f"{stem}_quantized"].T, arrays[f"{stem}_scale"])
    for table in ("word", "position", "token_type"):
        stem = f"embeddings.{table}_embeddings.weight"
        values = arrays[f"{stem}_quantized"].astype(np.int16) - arrays[f"{stem}_zero_point"]
        weights[stem] = Quantised(values.astype(np.int8), np.full(len(values), arrays[f"{stem}_scale"]))
    return weights


def quantised(matrix: Array | Quantised, limit: int) -> Quantised:
    if isinstance(matrix, Quantised):
        return matrix
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)), 1e-12) / np.float32(limit)
    values = np.empty(matrix.shape, np.int8)
    # Work in slices: a large vocabulary needs hundreds of megabytes.
    for start in range(0, len(matrix), 4096):
        rows = slice(start, start + 4096)
        values[rows] = np.rint(matrix[rows] / scales[rows, None])
    return Quantised(values, scales)


def floats(matrix: Array | Quantised) -> Array:
    return matrix.values * matrix.scales[:, None] if isinstance(matrix, Quantised) else matrix
