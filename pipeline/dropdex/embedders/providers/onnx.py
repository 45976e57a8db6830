"""A model on this machine's CPU: the default, another from the hub, or one in a folder."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

from dropdex.config.settings import EmbedderChoice, Settings
from dropdex.embedders import runtime
from dropdex.embedders.embedder import Encode
from dropdex.embedders.errors import config_error
from dropdex.embedders.models import Model, Window, declared_pooling, find_model, pin_model
from dropdex.embedders.options import read_options
from dropdex.embedders.pin import DEFAULT, DEFAULT_FP32, ModelFile, Pin

OPTIONS = {
    "precision": Literal["int8", "fp32"],
    "pooling": Literal["mean", "cls"],
    "window": Window,
    "revision": str,
    "file": str,
    "preferred_providers": list[str] | str,
}
DEFAULT_NAMES = (DEFAULT.model, "all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2")
DEFAULT_POSITIONS = 512
CPU = "CPUExecutionProvider"
SAFETENSORS = "model.safetensors"
EXPORTS = {
    "int8": ("onnx/model_quantized.onnx", "onnx/model_int8.onnx", "onnx/model_quint8_avx2.onnx"),
    "fp32": ("onnx/model.onnx",),
}


class Onnx:
    def describe(self, choice: EmbedderChoice, settings: Settings) -> Pin:
        options = read_options(choice, OPTIONS)
        if options.get("preferred_providers") not in (None, [], [CPU], CPU):
            raise config_error(
                "The onnx embedder runs on CPUExecutionProvider alone.",
                "Leave preferred_providers out. For a GPU, use ollama or sentence-transformer.",
            )
        name = options.get("model_name", DEFAULT.model)
        own_revision = options.get("revision", DEFAULT.revision) == DEFAULT.revision
        if name in DEFAULT_NAMES and own_revision and "file" not in options:
            return _with_options(DEFAULT_FP32 if options.get("precision") == "fp32" else DEFAULT, options)
        return _make_pin(find_model(name, options.get("revision"), settings), options)

    def prepare(self, pin: Pin, settings: Settings) -> None:
        runtime.prepare_graph(pin, settings)

    def connect(self, pin: Pin, settings: Settings) -> Encode:
        return runtime.start(pin, settings)


def _with_options(default: Pin, options: Mapping[str, Any]) -> Pin:
    if options.get("window", 0) > DEFAULT_POSITIONS:
        raise config_error(
            f"The embedder's window is too long: its model reads at most {DEFAULT_POSITIONS} tokens."
        )
    keys = ("pooling", "window", "query_prefix", "document_prefix")
    return replace(default, **{key: options[key] for key in keys if key in options})


def _make_pin(model: Model, options: Mapping[str, Any]) -> Pin:
    config = model.json("config.json")
    weights, precision = _weights(model, config, options)
    for default in (DEFAULT, DEFAULT_FP32):
        # Recognise a copy of the default model by its hash, whatever its config files say.
        if default.weights and weights.sha256 == default.weights.sha256:
            files: dict[str, Any] = {"weights": weights, "tokenizer": model.file("tokenizer.json")}
            copy = replace(default, model=model.name, revision=model.revision, **files)
            return _with_options(copy, options)
    steps = {str(module.get("type")).rpartition(".")[2] for module in model.json("modules.json")}
    steps -= {"Transformer", "Pooling", "Normalize"}
    lower_case = model.json("sentence_bert_config.json").get("do_lower_case")
    if lower_case and not model.json("tokenizer_config.json").get("do_lower_case"):
        steps.add("lower-casing ahead of its tokenizer")
    pooling = options.get("pooling") or declared_pooling(model)
    if pooling is None:
        raise config_error(
            f"{model.name} does not say how its tokens are pooled.",
            'Set pooling = "mean" or "cls" under [embedder.config], as its model card says.',
        )
    if steps or pooling not in ("mean", "cls"):
        raise config_error(
            f"{model.name} needs a step that the onnx embedder lacks: {', '.join(sorted(steps)) or pooling}.",
            'Use provider = "sentence-transformer" for it.',
        )
    pin = pin_model("onnx", model, options, weights=weights, pooling=pooling)
    pin = replace(pin, details={"precision": precision} if precision else {})
    if weights.name != SAFETENSORS:
        return pin
    shape = {"heads": config["num_attention_heads"], "epsilon": config.get("layer_norm_eps", 1e-12)}
    return replace(
        pin, graph=runtime.GRAPHS[precision or "int8"], options=shape, dimension=config["hidden_size"]
    )


def _weights(
    model: Model, config: Mapping[str, Any], options: Mapping[str, Any]
) -> tuple[ModelFile, str | None]:
    """Choose the weights: safetensors for BERT, from which we build a graph, or else an ONNX export."""
    if "file" in options:
        if "precision" in options:
            raise config_error("The embedder's file decides its precision.", "Keep either file or precision.")
        if options["file"].endswith(".onnx") and (file := model.file(options["file"])):
            return file, None
        raise config_error(f"{model.name} has no ONNX file {options['file']}.")
    precisions = [options["precision"]] if "precision" in options else ["int8", "fp32"]
    if _is_plain_bert(config) and (file := model.file(SAFETENSORS)):
        return file, precisions[0]
    for precision in precisions:
        if file := model.file(*EXPORTS[precision]):
            return file, precision
    wanted = ", ".join(name for precision in precisions for name in EXPORTS[precision])
    raise config_error(
        f"{model.name} has neither a BERT model's {SAFETENSORS} nor any of {wanted}.",
        'Name its ONNX export with the option `file`, or use provider = "sentence-transformer".',
    )


def _is_plain_bert(config: Mapping[str, Any]) -> bool:
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and {"hidden_size", "num_attention_heads"} <= config.keys()
    )


ONNX = Onnx()
