"""Runs a pinned model on ONNX Runtime: on one thread, one text at a time, without padding.

Batches are no faster on a CPU, and int8 would make each vector depend on the others in its batch.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from dropdex.config.settings import Settings
from dropdex.embedders.cache import atomic_write, cache_folder, has_hash, locked
from dropdex.embedders.embedder import Encode
from dropdex.embedders.errors import rejected, unavailable
from dropdex.embedders.files import fetch
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.tokens import load_tokenizer
from dropdex.errors import DropdexError

GRAPHS = {"int8": "bert-int8-1", "fp32": "bert-fp32-1"}
MAX_TOKEN_CHARS = 100  # Limits how much of a very long query is tokenised before truncation.


def prepare_graph(pin: Pin, settings: Settings) -> Path | bytes:
    """The path of the graph to run, built on first use, or its bytes if the cache is not writable."""
    if pin.graph is None:
        return fetch(pin, pin.weights, settings)
    if path := _cached_graph(pin):
        return path
    with locked(pin.fingerprint):
        if path := _cached_graph(pin):
            return path
        graph = _build(pin, fetch(pin, pin.weights, settings))
        path = cache_folder() / "graphs" / f"{pin.fingerprint}-{hashlib.sha256(graph).hexdigest()}.onnx"
        with suppress(OSError):
            with atomic_write(path) as file:
                file.write(graph)
            return path
        return graph


def _cached_graph(pin: Pin) -> Path | None:
    with suppress(OSError):
        for path in (cache_folder() / "graphs").glob(f"{pin.fingerprint}-*.onnx"):
            if has_hash(path, path.stem.partition("-")[2]):
                return path
    return None


def _build(pin: Pin, source: Path) -> bytes:
    from dropdex.embedders.bert import write_graph
    from dropdex.embedders.weights import read_quantised_export, read_safetensors

    if pin.graph not in GRAPHS.values():
        raise unavailable(f"{pin.label} was pinned by a newer dropdex.", "Upgrade dropdex on this host.")
    export = pin.weights is not None and pin.weights.name.endswith(".onnx")
    try:
        weights = read_quantised_export(source) if export else read_safetensors(source)
        return write_graph(pin, weights, int8=pin.graph == GRAPHS["int8"])
    except (AttributeError, KeyError, OSError, ValueError) as error:
        raise unavailable(
            f"The weights of {pin.model} are not those of a whole BERT model ({error!r:.200}).",
            "Copy the model again, or name an ONNX export of it with the option `file`.",
        ) from None


def start(pin: Pin, settings: Settings) -> Encode:
    # Recent versions of ONNX Runtime send telemetry unless this is set before the import.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import numpy as np
    import onnxruntime

    window = pin.window or 0
    tokenizer = load_tokenizer(pin, settings)
    graph = prepare_graph(pin, settings)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # Don't log errors: they are also raised.
    if pin.graph:  # Our graph is already optimised, and the runtime's optimiser could make it slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's exceptions have no common base class.
        raise _failed(pin, error) from None
    inputs = {item.name: np.int32 if "int32" in item.type else np.int64 for item in session.get_inputs()}
    outputs = [session.get_outputs()[0].name]

    def vector(ids: list[int]) -> Any:
        if pin.graph:
            return session.run(outputs, {"input_ids": np.array(ids, np.int64)})[0]
        known = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": [0] * len(ids),
            "position_ids": range(len(ids)),
        }
        feed = {name: np.array([known[name]], dtype) for name, dtype in inputs.items() if name in known}
        states = session.run(outputs, feed)[0][0]
        if states.ndim == 1:  # The exported graph includes pooling.
            return states
        return states[0] if pin.pooling == "cls" else states.mean(axis=0)

    def encode(texts: list[str], kind: Kind) -> list[Any]:
        max_chars = window * MAX_TOKEN_CHARS if kind == "query" else None
        try:
            return [vector(tokenizer.model_input(text[:max_chars], window)) for text in texts]
        except MemoryError:
            raise
        except Exception as error:
            raise _failed(pin, error) from None

    return encode


def _failed(pin: Pin, error: Exception) -> DropdexError:
    reason = " ".join(str(error).split())[:300].rstrip(".")
    return rejected(
        f"ONNX Runtime cannot run {pin.label}: {reason}.",
        "Check that the file is a complete text encoder, and that `window` is within the model's limit.",
        reason,
    )
