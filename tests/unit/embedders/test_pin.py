import os
import struct
from pathlib import Path

import msgspec
import pytest

from dropdex.config.settings import EmbedderChoice, EmbedderSettings, Settings
from dropdex.embedders import PROBES, Pin, describe, probes_agree
from dropdex.errors import UsageError

DEFAULT = describe(Settings(Path()))


@pytest.fixture(autouse=True)
def empty_environment(monkeypatch):
    monkeypatch.setattr(os, "environ", {})


def pin(provider="onnx", **config):
    return describe(Settings(Path(), embedder=EmbedderSettings(provider, config)))


def test_fingerprints_stay_what_existing_indexes_have_stored():
    assert (DEFAULT.fingerprint, DEFAULT.chunking_key) == ("c1a55f5bf024689f", "31e21442")
    assert pin("openai", model="text-embedding-3-small").fingerprint == "9dff020a73d0b11d"


def test_a_pin_survives_json_and_fields_of_a_later_release():
    for one in (DEFAULT, pin("azure", model="m", deployment_id="d", dimensions=8)):
        stored = msgspec.json.encode(msgspec.to_builtins(one) | {"invented_later": 1})
        assert msgspec.json.decode(stored, type=Pin) == one


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"precision": "int8"},
        {"model": "all-MiniLM-L6-v2"},
        {"preferred_providers": ["CPUExecutionProvider"]},
    ],
)
def test_the_default_has_several_spellings(config):
    assert pin(**config) == DEFAULT


def test_options_change_the_fingerprint_and_only_the_usable_window_changes_the_chunking():
    same_chunking = [
        DEFAULT,
        pin(precision="fp32"),
        pin(pooling="cls"),
        pin(query_prefix="q: "),
        pin("openai", model="m"),
        pin("openai", model="n"),
        pin("openai", model="m", dimensions=8),
        pin("openai", model="m", document_prefix="d: "),
        pin("google-generativeai", model="m"),
        pin("google-generativeai", model="m", task_type="CLUSTERING"),
        pin("custom", embedding_callable="a.b"),
    ]
    other_chunking = [pin(window=128), pin(document_prefix="d: ")]
    assert len({one.fingerprint for one in same_chunking + other_chunking}) == len(
        same_chunking + other_chunking
    )
    assert {one.chunking_key for one in same_chunking} == {DEFAULT.chunking_key}
    assert DEFAULT.chunking_key not in {one.chunking_key for one in other_chunking}


@pytest.mark.parametrize(
    ("provider", "config"),
    [
        ("openai", {"model": "m", "model_name": "m", "api_key": "SECRET", "organization_id": "o"}),
        ("openai", {"model": "m", "api_base": "https://u:SECRET@a.example/SECRET/v1", "timeout": "5"}),
        ("openai", {"model": "m", "default_headers": {"X-Token": "SECRET"}, "dimensions": None}),
        ("azure", {"model": "m", "api_type": "azure", "api_version": "2025-01-01", "deployment_id": "d"}),
        ("ollama", {"model": "m:latest", "url": "http://localhost:11434/api/embeddings"}),
        ("ollama", {"model": "m", "url": "gpu.example"}),
        ("ollama", {"model": "m", "url": ":11434"}),
        ("google-generativeai", {"model": "models/m", "task_type": "RETRIEVAL_DOCUMENT"}),
        ("voyageai", {"model": "m", "input_type": "document", "truncation": True, "max_retries": 0}),
    ],
)
def test_how_a_model_is_reached_changes_no_fingerprint_and_leaves_no_secret(provider, config):
    found = pin(provider, **config)
    assert found.hosted and found.fingerprint == pin(provider, model_name="m").fingerprint
    assert b"secret" not in msgspec.json.encode(found).lower()


@pytest.mark.parametrize(
    ("provider", "config", "message"),
    [
        ("opnai", {}, "Did you mean openai"),
        ("openai", {"api_key": "SECRET"}, "needs a model"),
        ("voyageai", {"model": "a", "model_name": "b"}, "model and model_name disagree"),
        ("openai", {"model": "m", "apikey": "SECRET"}, "Did you mean api_key"),
        ("openai", {"model": "m", "deployment_id": "d"}, "options of Azure"),
        ("openai", {"model": "m", "dimensions": 0}, "dimensions"),
        ("openai", {"model": "m", "api_key": "SECRET\nSECRET"}, "line break"),
        ("openai", {"model": "m", "api_base": "a.example/SECRET"}, "must look like"),
        ("openai", {"model": "m", "api_base": "https://a.example/v1?key=SECRET"}, "must look like"),
        ("cohere", {"model": "m", "api_base": "https://u:SECRET@a.example"}, "password"),
        ("cohere", {"model": "m", "task_type": "x"}, "no option task_type"),
        ("voyageai", {"model": "m", "output_dtype": "binary"}, "float or int8"),
        ("onnx", {"api_key": "SECRET"}, "no option api_key"),
        ("onnx", {"precision": "fp16"}, "int8 or fp32"),
        ("onnx", {"window": 513}, "at most 512"),
        ("onnx", {"preferred_providers": ["CUDAExecutionProvider"]}, "CPUExecutionProvider alone"),
        ("onnx", {"model_name": "./no/such/folder"}, "not a folder"),
    ],
)
def test_a_wrong_option_is_refused_without_repeating_a_secret(provider, config, message):
    with pytest.raises(UsageError, match=message) as caught:
        pin(provider, **config)
    assert "SECRET" not in str(caught.value)


def test_a_wrong_previous_provider_is_refused_too():
    with pytest.raises(UsageError, match="Did you mean cohere"):
        describe(Settings(Path(), embedder=EmbedderSettings(previous=EmbedderChoice("coher"))))


def probes(*last):
    return struct.pack("<2f", 1, 0) * (len(PROBES) - 1) + struct.pack(f"<{len(last)}f", *last)


def test_every_probe_must_agree():
    assert probes_agree(probes(1, 0), probes(1, 0.1))
    for other in (probes(1, 0.5), probes(float("nan"), 0), probes(0, 0), probes(1, 0) * 2, probes(1), b""):
        assert not probes_agree(probes(1, 0), other)
    assert not probes_agree(b"", b"")
