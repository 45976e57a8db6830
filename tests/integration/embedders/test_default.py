"""The default embedder, with the real model."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dropdex.config.settings import Settings
from dropdex.embedders import PROBES, describe, load, prepare, probes_agree, token_counter
from dropdex.embedders.files import fetch
from dropdex.embedders.pin import DEFAULT, DEFAULT_FP32
from dropdex.errors import Unavailable, UsageError

SETTINGS = Settings(Path())
TEXTS = [
    "Refunds are paid to the original card within ten working days of the parcel reaching the warehouse. "
    * 4,
    "How do I reset my password?",
    "Station: Kiel\nDate: 2024-03-02\nLevel: 512 cm\nTrend: rising",
    "Die Kündigungsfrist beträgt drei Monate zum Quartalsende, sofern im Vertrag nichts anderes steht.",
    "La bibliothèque reste ouverte jusqu'à minuit pendant la période des examens.",
    "El vuelo se retrasó dos horas por la niebla en el aeropuerto de salida.",
    "Заявление на отпуск нужно подать не позднее чем за две недели.",
    "会议改到下周三上午十点，请大家提前准备材料。",
    "def area(radius):\n    return math.pi * radius ** 2",
]


@pytest.fixture(scope="module")
def embedder():
    prepare(DEFAULT, SETTINGS)
    return load(DEFAULT, SETTINGS)


@pytest.fixture(scope="module")
def fp32():
    return load(DEFAULT_FP32, SETTINGS)


@pytest.fixture
def copy(tmp_path):
    """The default's files in a flat folder."""
    (folder := tmp_path / "my model").mkdir()
    for file in (DEFAULT.weights, DEFAULT.tokenizer):
        (folder / Path(file.name).name).symlink_to(fetch(DEFAULT, file, SETTINGS))
    return folder


def python(code, **environment):
    command = [
        sys.executable,
        "-c",
        f"from dropdex.embedders import *\nfrom dropdex.config.settings import *\n{code}",
    ]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_tuned_graph_is_nearer_to_fp32_than_the_stock_export(embedder, fp32):
    exact = fp32.embed(TEXTS)
    stock = (load(replace(DEFAULT, graph=None), SETTINGS).embed(TEXTS) * exact).sum(axis=1)
    tuned = (embedder.embed(TEXTS) * exact).sum(axis=1)
    assert tuned.mean() > max(stock.mean(), 0.99)
    assert tuned.min() > 0.98


def test_a_vector_depends_on_neither_its_batch_nor_other_threads(embedder):
    together = embedder.embed(TEXTS)
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda text: embedder.embed([text]), TEXTS)))
    assert together.dtype == np.float32 and np.array_equal(together, alone)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-6)


def test_the_counter_counts_past_the_window(embedder):
    counter = token_counter(DEFAULT, SETTINGS)
    assert counter.window == 254
    assert counter.count(["", "word " * 1000, "\ud800"]) == [0, 1000, 1]


def test_the_embedder_reads_exactly_its_window(embedder):
    inside = embedder.embed(["word " * 253 + last for last in ("cat", "dog")])
    beyond = embedder.embed(["word " * 254 + last for last in ("cat", "dog" * 100_000)], "query")
    assert not np.array_equal(*inside) and np.array_equal(*beyond)


def test_odd_texts_get_vectors_too(embedder):
    assert embedder.embed([]).shape == (0, 384)
    assert np.isfinite(embedder.embed(["", " \n", "\x00", "a\udc80b", "🙂" * 500])).all()


def test_probes_agree_across_precisions(embedder, fp32):
    stored = embedder.embed(PROBES).tobytes()
    assert probes_agree(stored, fp32.embed(PROBES).tobytes())


def test_probes_detect_another_embedder(embedder):
    stored = embedder.embed(PROBES).tobytes()
    assert not probes_agree(
        stored, load(replace(DEFAULT_FP32, pooling="cls"), SETTINGS).embed(PROBES).tobytes()
    )


def test_a_copy_in_a_folder_is_the_same_embedder(make_settings, copy):
    assert describe(make_settings(model_name="my model")).fingerprint == DEFAULT.fingerprint


def test_model_dir_serves_a_machine_with_no_network_and_no_writable_cache(embedder, copy, tmp_path):
    (tmp_path / "file").touch()
    code = (
        f"settings = Settings(Path('.'), model_dir={str(copy)!r})\n"
        "print(load(describe(settings), settings).embed(['tea']).tobytes().hex())"
    )
    printed = python(code, HF_HUB_OFFLINE="1", XDG_CACHE_HOME=str(tmp_path / "file"))
    assert printed == embedder.embed(["tea"]).tobytes().hex()


def test_a_wrong_file_in_model_dir_is_refused_even_if_the_model_is_cached(embedder, make_settings, copy):
    (weights := copy / "model_quantized.onnx").unlink()
    weights.write_bytes(b"version https://git-lfs.example/spec/v1")
    with pytest.raises(Unavailable, match="SHA-256 differs") as caught:
        prepare(DEFAULT, make_settings(model_dir=copy))
    assert caught.value.problem.code == "embedder_mismatch"


def test_a_missing_model_dir_is_refused(make_settings):
    with pytest.raises(UsageError, match="not a folder"):
        prepare(DEFAULT, make_settings(model_dir="absent"))


def test_each_step_imports_only_what_it_needs(embedder):
    code = """
import sys
def show():
    heavy = "huggingface_hub httpx numpy onnx onnxruntime openai tokenizers".split()
    print(*[name for name in heavy if name in sys.modules], end=";")
settings = Settings(Path("."))
pin = describe(settings)
describe(Settings(Path("."), embedder=EmbedderSettings("openai", {"model": "m"})))
prepare(pin, settings); show()
token_counter(pin, settings); show()
load(pin, settings); show()
"""
    assert python(code) == ";tokenizers;numpy onnxruntime tokenizers;"
