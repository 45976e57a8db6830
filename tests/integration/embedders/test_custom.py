import sys

import numpy as np
import pytest

from dropdex.config.settings import Settings
from dropdex.embedders import describe, load, prepare
from dropdex.errors import Unavailable, UsageError

SOURCE = """
def plain(texts, scale=1):
    return [[3, 4 * scale] for _ in texts]

class LikeChroma:
    def __init__(self, api_key=None):
        self.api_key = api_key
    def __call__(self, input):
        if input == ["fail"]:
            raise RuntimeError(f"no luck with {self.api_key}")
        return [[1, 0] for _ in input]
    def embed_query(self, input):
        return [[0, 1] for _ in input]

class LikeLangChain:
    def embed_documents(self, texts):
        return [[1, 0] for _ in texts]
    def embed_query(self, text):
        return [0, 1]

def quits(texts):
    raise SystemExit(1)
"""


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    (tmp_path / "my_vectors.py").write_text(SOURCE)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield
    sys.modules.pop("my_vectors", None)


def embedder(settings):
    prepare(pin := describe(settings), settings)
    return load(pin, settings)


def test_a_function_in_the_project_gets_its_options(make_settings):
    rows = embedder(make_settings("custom", embedding_callable="my_vectors:plain", scale=-1)).embed(
        ["a", "b"]
    )
    np.testing.assert_allclose(rows, [[0.6, -0.8]] * 2, atol=1e-6)


@pytest.mark.parametrize("name", ["LikeChroma", "LikeLangChain"])
def test_a_class_embeds_queries_its_own_way(make_settings, name):
    made = embedder(make_settings("custom", embedding_callable=f"my_vectors.{name}"))
    assert (made.embed(["a"]).tolist(), made.embed(["a"], "query").tolist()) == ([[1, 0]], [[0, 1]])


def test_options_change_the_fingerprint_but_keys_do_not(make_settings):
    plain, keyed, scaled = (
        describe(make_settings("custom", embedding_callable="my_vectors:plain", **more))
        for more in ({}, {"api_key": "sk-secret"}, {"scale": 2})
    )
    assert plain == keyed and plain.fingerprint != scaled.fingerprint


def test_a_pin_cannot_import_what_the_local_settings_do_not_name(make_settings, tmp_path):
    sys.path.append(str(tmp_path))
    pin = describe(make_settings("custom", embedding_callable="my_vectors:plain"))
    for settings in (Settings(tmp_path), make_settings("custom", embedding_callable="my_vectors:quits")):
        with pytest.raises(Unavailable, match="is not run"):
            load(pin, settings)
    assert "my_vectors" not in sys.modules
    assert (
        load(pin, make_settings(previous=("custom", {"embedding_callable": "my_vectors.plain"})))
        .embed(["a"])
        .size
    )


def test_a_failure_is_an_outage_without_the_key(make_settings):
    with pytest.raises(Unavailable, match=r"RuntimeError: no luck with \*\*\*"):
        embedder(
            make_settings("custom", embedding_callable="my_vectors:LikeChroma", api_key="sk-secret")
        ).embed(["fail"])


def test_a_function_that_exits_is_an_outage(make_settings):
    with pytest.raises(Unavailable, match="SystemExit"):
        embedder(make_settings("custom", embedding_callable="my_vectors:quits")).embed(["a"])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({}, "needs the import path"),
        ({"embedding_callable": "my_vectors:absent"}, "cannot be imported"),
        ({"embedding_callable": "my_vectors:__name__"}, "not a function"),
        ({"embedding_callable": "my_vectors:plain", "scales": 2}, "scales"),
    ],
)
def test_a_wrong_callable_is_named_before_any_work(make_settings, config, message):
    with pytest.raises(UsageError, match=message):
        embedder(make_settings("custom", **config))
