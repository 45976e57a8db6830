"""Writes an ONNX graph for a BERT encoder that reads one unpadded text and returns its pooled vector.

Indexes store the graph's name in `Pin.graph`. If a change here alters the vectors, give the new graph a new
name and keep the old one working.
"""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from dropdex.embedders.pin import Pin
from dropdex.embedders.weights import Array, Weights, floats, quantised

# AVX2 without VNNI adds two u8 × s8 products in 16 bits. 2 × 255 × 64 fits, so the sum never overflows.
WEIGHT_LIMIT = 64
# u8 × u8 products, MatMulNBits, fused LayerNorm and quantised attention gave no gain.
CONTRIB = {"DynamicQuantizeMatMul", "FastGelu", "FusedMatMul", "MatMulIntegerToFloat"}


def write_graph(pin: Pin, weights: Weights, *, int8: bool) -> bytes:
    return _Encoder(pin, weights, int8).serialised()


def _ints(*values: int) -> Array:
    return np.array(values, np.int64)


class _Encoder:
    def __init__(self, pin: Pin, weights: Weights, int8: bool) -> None:
        self.pin, self.weights, self.int8 = pin, weights, int8
        self.width = len(self.array("embeddings.LayerNorm.bias"))
        self.model = helper.make_model(
            helper.make_graph([], "bert", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )

    def serialised(self) -> bytes:
        x = self.embeddings("input_ids")
        layers = sum(name.endswith(".intermediate.dense.bias") for name in self.weights)
        for number in range(layers):
            layer = f"encoder.layer.{number}"
            x = self.norm(x, self.attention(x, f"{layer}.attention"), f"{layer}.attention.output")
            scaled = self.int8 and number in self.pin.options.get("token_scaled_layers", range(layers))
            x = self.norm(x, self.feed_forward(x, layer, scaled), f"{layer}.output")
        if self.pin.pooling == "cls":
            vector = self.op("Gather", x, np.array(0, np.int64))
        else:
            vector = self.op("ReduceMean", x, _ints(0), keepdims=0)
        graph = self.model.graph
        graph.input.append(helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["tokens"]))
        graph.output.append(helper.make_tensor_value_info(vector, TensorProto.FLOAT, [self.width]))
        return bytes(self.model.SerializeToString())

    def embeddings(self, ids: str) -> str:
        table = self.weights["embeddings.word_embeddings.weight"]
        if self.int8:
            values, scales = quantised(table, 127)
            words = self.op("Cast", self.op("Gather", values, ids), to=TensorProto.FLOAT)
            words = self.op("Mul", words, self.op("Gather", scales[:, None], ids))
        else:
            words = self.op("Gather", floats(table), ids)
        positions = self.array("embeddings.position_embeddings.weight")[: self.pin.window]
        positions = positions + self.array("embeddings.token_type_embeddings.weight")[0]
        return self.norm(words, self.op("Slice", positions, _ints(0), self.op("Shape", ids)), "embeddings")

    def attention(self, x: str, name: str) -> str:
        heads = self.pin.options["heads"]
        parts = [f"{name}.self.{part}" for part in ("query", "key", "value")]
        if self.int8:  # Quantise once for all three. Static scales are 2% faster, but need calibration.
            values, scale, zero = self.node("DynamicQuantizeLinear", [x], outputs=3)
            projected = [
                self.op("MatMulIntegerToFloat", values, matrix, scale, scales, zero, "", self.bias(part))
                for part in parts
                for matrix, scales in [self.matrix(part)]
            ]
        else:
            projected = [self.dense(x, part) for part in parts]
        query, key, value = (self.op("Reshape", part, _ints(0, heads, -1)) for part in projected)
        # transBatch reads each head in place, which saves three transposed copies.
        alpha = 1 / math.sqrt(self.width // heads)
        scores = self.op("FusedMatMul", query, key, transBatchA=1, transBatchB=1, transB=1, alpha=alpha)
        context = self.op("FusedMatMul", self.op("Softmax", scores), value, transBatchB=1)
        joined = self.op("Reshape", self.op("Transpose", context, perm=[1, 0, 2]), _ints(0, -1))
        return self.dense(joined, f"{name}.output.dense")

    def feed_forward(self, x: str, layer: str, token_scaled: bool) -> str:
        x = self.op("FastGelu" if self.int8 else "Gelu", self.dense(x, f"{layer}.intermediate.dense"))
        name = f"{layer}.output.dense"
        if not token_scaled:
            return self.dense(x, name)
        # Scale each token separately: a few have very large values, and one common scale would lose precision
        # for the rest. GELU is never below -0.17, so adding 0.2 makes every divisor positive.
        maxima = self.op("Add", self.op("ReduceMax", x, _ints(1)), np.array(0.2, np.float32))
        scaled = self.op("Mul", x, self.op("Reciprocal", maxima))
        product = self.op("DynamicQuantizeMatMul", scaled, *self.matrix(name))
        return self.op("Add", self.op("Mul", product, maxima), self.bias(name))

    def dense(self, x: str, name: str) -> str:
        if self.int8:
            return self.op("DynamicQuantizeMatMul", x, *self.matrix(name), "", self.bias(name))
        return self.op("Gemm", x, self.array(f"{name}.weight"), self.bias(name), transB=1)

    def norm(self, x: str, added: str, name: str) -> str:
        # ONNX Runtime's fused SkipLayerNormalization is six times slower than these two operators.
        gain, bias = self.array(f"{name}.LayerNorm.weight"), self.bias(f"{name}.LayerNorm")
        total = self.op("Add", x, added)
        return self.op("LayerNormalization", total, gain, bias, epsilon=float(self.pin.options["epsilon"]))

    def matrix(self, name: str) -> tuple[Array, Array]:
        values, scales = quantised(self.weights[f"{name}.weight"], WEIGHT_LIMIT)
        return values.T, scales

    def bias(self, name: str) -> Array:
        return self.array(f"{name}.bias")

    def array(self, name: str) -> Array:
        return floats(self.weights[name])

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        return self.node(kind, list(inputs), **attributes)[0]

    def node(self, kind: str, inputs: list[str | Array], outputs: int = 1, **attributes: Any) -> list[str]:
        graph = self.model.graph
        name = f"{kind}{len(graph.node)}"
        names = [given if isinstance(given, str) else f"{name}<{i}" for i, given in enumerate(inputs)]
        for constant, given in zip(names, inputs, strict=True):
            if not isinstance(given, str):
                graph.initializer.append(numpy_helper.from_array(given, constant))
        results = [f"{name}>{i}" for i in range(outputs)]
        domain = "com.microsoft" if kind in CONTRIB else None
        graph.node.append(helper.make_node(kind, names, results, name, domain=domain, **attributes))
        return results
