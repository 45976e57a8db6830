"""Other models, from a folder or a loopback hub. The model is a tiny BERT with random weights."""

import hashlib
import json
import math
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_url, utils
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from dropdex.config.settings import Settings
from dropdex.embedders import cache, describe, load, prepare, token_counter
from dropdex.embedders.pin import DEFAULT, ModelFile
from dropdex.errors import Unavailable, UsageError

WORDS = ["[UNK]", "[CLS]", "[SEP]", "tea", "is", "hot", "ask", "note"]
TEXT, IDS = "tea is hot", [1, 3, 4, 5, 2]
WIDTH, HEADS, COMMIT = 32, 4, "c" * 40


def random_weights(seed):
    shapes = {"embeddings.LayerNorm": (WIDTH,)}
    for table, rows in {"word": len(WORDS), "position": 64, "token_type": 2}.items():
        shapes[f"embeddings.{table}_embeddings"] = (rows, WIDTH)
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{part}"] = (WIDTH, WIDTH)
        shapes[f"{layer}.intermediate.dense"], shapes[f"{layer}.output.dense"] = (48, WIDTH), (WIDTH, 48)
        shapes[f"{layer}.attention.output.LayerNorm"] = shapes[f"{layer}.output.LayerNorm"] = (WIDTH,)
    random, weights = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(len(shape) == 1, 0.2, shape).astype(np.float32)
        weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0]).astype(np.float32)
    return weights


def reference_states(weights, ids):
    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    word, place, kind = (
        weights[f"embeddings.{t}_embeddings.weight"] for t in ("word", "position", "token_type")
    )
    x = norm(word[ids] + place[: len(ids)] + kind[0], "embeddings")
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        parts = (np.hsplit(dense(x, f"{layer}.attention.self.{p}"), HEADS) for p in ("query", "key", "value"))
        heads = []
        for query, key, value in zip(*parts, strict=True):
            scores = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
            heads.append(scores / scores.sum(1, keepdims=True) @ value)
        x = norm(x + dense(np.hstack(heads), f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        up = dense(x, f"{layer}.intermediate.dense")
        up = up * (1 + np.vectorize(math.erf)(up / math.sqrt(2))) / 2
        x = norm(x + dense(up, f"{layer}.output.dense"), f"{layer}.output")
    return x


def write_safetensors(path, weights, dtype="F32"):
    table, data = {"__metadata__": {"format": "pt"}}, b""
    for name, array in weights.items():
        stored = {"F32": array, "F16": np.float16(array), "BF16": np.uint16(array.view(np.uint32) >> 16)}[
            dtype
        ]
        table[name] = {
            "dtype": dtype,
            "shape": array.shape,
            "data_offsets": [len(data), len(data) + stored.nbytes],
        }
        data += stored.tobytes()
    header = json.dumps(table).encode()
    path.write_bytes(len(header).to_bytes(8, "little") + header + data)


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def cosine(one, other):
    return float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))


def embed(settings, kind="document"):
    prepare(pin := describe(settings), settings)
    return load(pin, settings).embed([TEXT], kind)[0]


def problem(call, *arguments):
    with pytest.raises(Unavailable) as caught:
        call(*arguments)
    return caught.value.problem


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "dropdex"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "tiny"
    shape = {"hidden_size": WIDTH, "num_attention_heads": HEADS, "max_position_embeddings": 64}
    write_json(folder / "config.json", {"model_type": "bert", **shape})
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 48})
    write_json(folder / "1_Pooling" / "config.json", {"pooling_mode_mean_tokens": True})
    write_safetensors(folder / "model.safetensors", random_weights(0))
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.enable_padding(length=20)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture(autouse=True)
def hub(serve, folder, monkeypatch):
    """Serves the folder as acme/tiny. As on the real hub, a large file is a redirect that states its hash."""

    def answer(request):
        if request.path == "/large":
            return 200, {}, (folder / "model.safetensors").read_bytes()
        _, owner, name, _, revision, file = request.path.split("/", 5)
        if (
            (owner, name) != ("acme", "tiny")
            or revision not in ("main", COMMIT)
            or not (folder / file).is_file()
        ):
            return 404, {}, b""
        data = (folder / file).read_bytes()
        if file == "model.safetensors":
            etag = f'"{hashlib.sha256(data).hexdigest()}"'
            return 302, {"Location": f"{server.url}/large", "X-Linked-Etag": etag}, b""
        return 200, {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha1(data).hexdigest()}"'}, data

    server = serve(answer)
    server.downloads = lambda: sum((r.method, r.path) == ("GET", "/large") for r in server.requests)
    use_hub(monkeypatch, server)
    with offline_mode(False):
        yield server


def use_hub(monkeypatch, server):
    monkeypatch.setattr("dropdex.embedders.hub.hf_hub_url", partial(hf_hub_url, endpoint=server.url))


@contextmanager
def offline_mode(value):
    # Before 1.0, huggingface_hub reads the setting only when it creates a session.
    reset_sessions = getattr(utils, "reset_sessions", lambda: None)
    with mock.patch.object(constants, "HF_HUB_OFFLINE", value):
        reset_sessions()
        yield
    reset_sessions()


@pytest.mark.parametrize(("precision", "least"), [("fp32", 0.999_999), ("int8", 0.995)])
@pytest.mark.parametrize("pooling", ["mean", "cls"])
def test_the_graph_computes_bert(make_settings, precision, least, pooling):
    states = reference_states(random_weights(0), IDS)
    vector = embed(make_settings(model_name="tiny", precision=precision, pooling=pooling))
    assert cosine(vector, states[0] if pooling == "cls" else states.mean(0)) > least


@pytest.mark.parametrize("dtype", ["F16", "BF16"])
def test_half_precision_weights_are_read(make_settings, folder, dtype):
    write_safetensors(folder / "model.safetensors", random_weights(0), dtype)
    vector = embed(make_settings(model_name="tiny", precision="fp32"))
    assert cosine(vector, reference_states(random_weights(0), IDS).mean(0)) > 0.999


def test_a_model_supplies_its_window_and_prompts(make_settings, folder):
    write_json(
        folder / "config_sentence_transformers.json", {"prompts": {"query": "ask ", "passage": "note "}}
    )
    settings = make_settings(model_name="tiny", precision="fp32")
    assert token_counter(describe(settings), settings).window == 48 - 3
    for kind, first in {"query": 6, "document": 7}.items():
        states = reference_states(random_weights(0), [1, first, *IDS[1:]])
        assert cosine(embed(settings, kind), states.mean(0)) > 0.999_999


def test_options_override_the_window_and_prompts(make_settings, folder):
    write_json(folder / "config_sentence_transformers.json", {"prompts": {"passage": "note "}})
    settings = make_settings(model_name="tiny", window=64, document_prefix="")
    assert token_counter(describe(settings), settings).window == 62


@pytest.fixture
def table(folder):
    """Makes the folder an MPNet model whose ONNX export only looks tokens up in this table."""
    table = random_weights(0)["embeddings.word_embeddings.weight"]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"])
        for name in ("input_ids", "attention_mask")
    ]
    output = helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, "n", WIDTH])
    lookup = helper.make_node("Gather", ["table", "input_ids"], ["states"])
    graph = helper.make_graph([lookup], "g", inputs, [output], [numpy_helper.from_array(table, "table")])
    export = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    (folder / "model.onnx").write_bytes(export.SerializeToString())
    write_json(folder / "config.json", {"model_type": "mpnet"})
    return table


def test_another_architecture_runs_from_its_export(make_settings, table):
    assert cosine(embed(make_settings(model_name="tiny")), table[IDS].mean(0)) > 0.999_999
    assert (
        cosine(embed(make_settings(model_name="tiny", file="model.onnx", pooling="cls")), table[1])
        > 0.999_999
    )


def test_a_precision_without_an_export_is_refused(make_settings, table):
    with pytest.raises(UsageError, match="model_quantized"):
        describe(make_settings(model_name="tiny", precision="int8"))


def test_a_damaged_export_is_refused(make_settings, folder, table):
    (folder / "model.onnx").write_bytes(b"not a graph")
    assert "cannot run" in problem(embed, make_settings(model_name="tiny")).message


@pytest.mark.parametrize(
    ("file", "content", "config", "message"),
    [
        ("1_Pooling/config.json", {}, {}, "how its tokens are pooled"),
        ("1_Pooling/config.json", {"pooling_mode_lasttoken": True}, {}, "lasttoken"),
        ("modules.json", [{"type": "sentence_transformers.models.Dense"}], {}, "Dense"),
        ("config.json", {"model_type": "t5"}, {}, "neither"),
        ("sentence_bert_config.json", {"do_lower_case": True}, {}, "lower-casing"),
        ("config.json", [1], {}, "unknown form"),
        ("modules.json", [], {"window": 65}, "at most 64"),
        ("modules.json", [], {"document_prefix": "note " * 40}, "no room"),
        ("modules.json", [], {"revision": "v2"}, "no revision"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(make_settings, folder, file, content, config, message):
    write_json(folder / file, content)
    with pytest.raises(UsageError, match=message):
        embed(make_settings(model_name="tiny", **config))


def test_lower_casing_is_accepted_if_the_tokenizer_does_it(make_settings, folder):
    for file in ("sentence_bert_config.json", "tokenizer_config.json"):
        write_json(folder / file, {"do_lower_case": True})
    assert embed(make_settings(model_name="tiny")).shape == (WIDTH,)


def test_weights_cut_short_are_refused(make_settings, folder):
    (path := folder / "model.safetensors").write_bytes(path.read_bytes()[:-5000])
    assert "whole BERT model" in problem(embed, make_settings(model_name="tiny")).message


def test_hub_folder_and_model_dir_give_one_fingerprint(make_settings, folder, hub, tmp_path):
    shutil.copytree(folder, tmp_path / "offline" / "acme" / "tiny")
    local = [
        describe(make_settings(model_name=str(folder))),
        describe(make_settings(model="acme/tiny", model_dir="offline")),
    ]
    embed(make_settings(model="acme/tiny", model_dir="offline"))
    assert not hub.requests
    pin = describe(make_settings(model_name="acme/tiny"))
    assert pin.revision == COMMIT and hub.downloads() == 0
    assert {(one.fingerprint, one.chunking_key) for one in local} == {(pin.fingerprint, pin.chunking_key)}
    assert pin.chunking_key != DEFAULT.chunking_key


def test_a_model_is_downloaded_once_and_then_needs_no_network(make_settings, hub, tmp_path, capsys):
    pin = describe(settings := make_settings(model_name="acme/tiny"))
    with ThreadPoolExecutor(4) as pool:
        vectors = list(pool.map(lambda _: load(pin, Settings(tmp_path)).embed([TEXT])[0], range(4)))
    printed = capsys.readouterr()
    assert hub.downloads() == 1 and "Downloading model.safetensors" in printed.err and not printed.out
    hub.stop()
    assert all(np.array_equal(embed(settings), vector) for vector in vectors)


def test_a_download_with_another_hash_is_not_kept(make_settings, folder, own_cache):
    pin = describe(settings := make_settings(model_name="acme/tiny"))
    write_safetensors(folder / "model.safetensors", random_weights(1))
    assert problem(prepare, pin, settings).code == "embedder_mismatch"
    assert not list((own_cache / "models").iterdir())


def test_offline_mode_sends_no_request(make_settings, hub):
    with offline_mode(True):
        assert "HF_HUB_OFFLINE" in problem(prepare, DEFAULT, make_settings()).message
    assert not hub.requests


def test_a_hub_error_is_reported_without_retries(make_settings, serve, monkeypatch):
    server = serve(lambda request: (503, {}, b""))
    use_hub(monkeypatch, server)
    assert "answered 503" in problem(prepare, DEFAULT, make_settings()).message
    assert len(server.requests) == 1


def test_a_malformed_token_is_not_quoted(make_settings, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret\x0bvalue")
    message = problem(prepare, DEFAULT, make_settings()).message
    assert "HF_TOKEN is malformed" in message and "secret" not in message


def test_a_damaged_cache_is_repaired(make_settings, own_cache, hub):
    before = embed(settings := make_settings(model_name="acme/tiny"))
    for path in own_cache.glob("*/*"):
        path.write_bytes(path.read_bytes()[:-9])
    assert np.array_equal(embed(settings), before) and hub.downloads() == 2


def test_an_unknown_model_is_a_settings_error(make_settings, hub):
    with pytest.raises(UsageError, match="acme/tinny"):
        describe(make_settings(model_name="acme/tinny"))


def test_an_unreachable_hub_is_an_outage(make_settings, hub):
    hub.stop()
    found = problem(prepare, DEFAULT, make_settings())
    assert found.code == "embedder_unavailable" and "model_dir" in found.remedy


def test_a_folder_that_gets_a_new_model_is_noticed_and_the_old_one_still_answers(
    make_settings, folder, own_cache, monkeypatch
):
    monkeypatch.setattr(cache, "MIN_FILE_AGE_NS", 0)
    before = embed(settings := make_settings(model_name="tiny"))
    pin = describe(settings)
    write_safetensors(folder / "model.safetensors", random_weights(1))
    assert describe(settings).fingerprint != pin.fingerprint
    assert np.array_equal(load(pin, settings).embed([TEXT])[0], before)
    shutil.rmtree(own_cache)
    assert problem(load, pin, settings).code == "embedder_mismatch"


def test_a_folder_is_found_again_at_the_path_that_this_host_names(make_settings, folder, tmp_path):
    pin = describe(make_settings(model_name="tiny"))
    folder.rename(tmp_path / "elsewhere")
    assert problem(load, pin, Settings(tmp_path)).code == "embedder_unavailable"
    assert load(pin, make_settings(previous=("onnx", {"model": "elsewhere"}))).embed([TEXT]).shape == (
        1,
        WIDTH,
    )


def test_a_pin_from_a_newer_release_is_refused(make_settings, hub):
    pin = describe(settings := make_settings(model_name="tiny"))
    assert "newer" in problem(load, replace(pin, graph="bert-int4-9"), settings).message


def test_a_damaged_pin_is_refused(make_settings):
    pin = describe(settings := make_settings(model_name="tiny"))
    assert "damaged" in problem(load, replace(pin, weights=ModelFile("a", "../../a")), settings).message


def test_sentence_transformer_is_pinned_without_pytorch_and_names_it_when_missing(make_settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    settings = make_settings(
        "sentence-transformer", model_name="tiny", device="cpu", normalize_embeddings=False
    )
    pin = describe(settings)
    assert token_counter(pin, settings).window == 46
    with pytest.raises(UsageError, match="pip install sentence-transformers"):
        prepare(pin, settings)
