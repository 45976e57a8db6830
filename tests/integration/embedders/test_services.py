"""Each provider's real client, against a loopback server that follows the client's source code."""

import base64
import importlib
import logging
import os
import sys
import threading
import time
import traceback
import zlib
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from dropdex.config.settings import Settings
from dropdex.embedders import describe, load, prepare, provider_errors, retry, token_counter
from dropdex.embedders.providers import provider_named
from dropdex.errors import Unavailable, UsageError

KEY = "sk-test-4f9a1c77e2"


def vector(text):
    return np.random.default_rng(zlib.crc32(text.encode())).normal(size=8).astype(np.float32)


def expected(texts):
    return np.array([vector(text) / np.linalg.norm(vector(text)) for text in texts])


def openai_reply(rows):
    data = [
        {
            "object": "embedding",
            "index": at,
            "embedding": base64.b64encode(np.float32(row).tobytes()).decode(),
        }
        for at, row in enumerate(rows)
    ]
    return {"object": "list", "model": "m", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}


def api(
    path, reply, *, max_texts, field="input", texts=None, kind=None, kinds=(None, None), size=None, key=None
):
    return SimpleNamespace(
        path=path,
        reply=reply,
        max_texts=max_texts,
        texts=texts or (lambda body: body[field]),
        kind=kind or (lambda body: body.get("input_type")),
        kinds=kinds,
        size=size or (lambda body: body.get("dimensions") or body.get("output_dimension")),
        key=key or ("authorization", f"Bearer {KEY}"),
    )


APIS = {
    "openai": api("/embeddings", openai_reply, max_texts=2048),
    "azure": api(
        "/openai/deployments/prod/embeddings?api-version=2024-02-01",
        openai_reply,
        max_texts=2048,
        key=("api-key", KEY),
    ),
    "ollama": api("/api/embed", lambda rows: {"embeddings": rows}, max_texts=512),
    "google-generativeai": api(
        "/v1beta/models/m:batchEmbedContents",
        lambda rows: {"embeddings": [{"values": row} for row in rows]},
        max_texts=100,
        texts=lambda body: [one["content"]["parts"][0]["text"] for one in body["requests"]],
        kind=lambda body: body["requests"][0]["taskType"],
        kinds=("RETRIEVAL_DOCUMENT", "RETRIEVAL_QUERY"),
        size=lambda body: body["requests"][0]["outputDimensionality"],
        key=("x-goog-api-key", KEY),
    ),
    "cohere": api(
        "/v2/embed",
        lambda rows: {"id": "1", "response_type": "embeddings_by_type", "embeddings": {"float": rows}},
        max_texts=96,
        field="texts",
        kinds=("search_document", "search_query"),
    ),
    "voyageai": api("/embeddings", openai_reply, max_texts=128, kinds=("document", "query")),
    "huggingface": api("/", lambda rows: rows, max_texts=32, field="inputs"),
}
ERRORS = {
    "openai": lambda status, text: {"error": {"code": status, "message": text}},
    "ollama": lambda status, text: {"error": text},
    "cohere": lambda status, text: {"message": text},
    "voyageai": lambda status, text: {"detail": text},
    "huggingface": lambda status, text: {"error": text},
}
every_provider = pytest.mark.parametrize("provider", APIS)


@pytest.fixture(autouse=True)
def delays(monkeypatch):
    """Records the delays between attempts instead of sleeping."""
    noted = []
    monkeypatch.setattr(retry, "time", SimpleNamespace(monotonic=time.monotonic, sleep=noted.append))
    return noted


@pytest.fixture
def service(serve, make_settings):
    def start(provider, *faults, corrupt=lambda rows: rows, poison=None, **config):
        module = provider_named(provider).module
        (importlib.import_module if os.environ.get("CI") == "true" else pytest.importorskip)(module)
        protocol, waiting = APIS[provider], list(faults)

        def answer(request):
            texts = protocol.texts(request.body)
            if waiting or "poison" in texts:
                status, headers, body = waiting.pop(0) if waiting else poison
                if isinstance(body, str):
                    body = ERRORS.get(provider, ERRORS["openai"])(status, body)
                return status, headers, body
            if request.path != protocol.path or len(texts) > protocol.max_texts or not all(texts):
                return 400, {}, {"error": {"message": f"bad request to {request.path}"}}
            return 200, {}, protocol.reply(corrupt([vector(text).tolist() for text in texts]))

        server = serve(answer)
        own = {"deployment_id": "prod"} if provider == "azure" else {}
        server.config = {"model_name": "m", "api_key": KEY, "api_base": server.url, **own, **config}
        server.settings = make_settings(provider, **server.config)
        server.pin = describe(server.settings)
        server.embed = lambda *arguments: load(server.pin, server.settings).embed(*arguments)
        return server

    return start


def error_reply(status, message="no", **headers):
    return status, {name.replace("_", "-"): value for name, value in headers.items()}, message


def failure(call, *arguments):
    with pytest.raises(Unavailable) as caught:
        call(*arguments)
    assert caught.value.problem.code == "embedder_unavailable"
    assert KEY not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@every_provider
def test_texts_go_in_batches_with_the_key_and_their_kind(service, provider, caplog):
    server, protocol = service(provider), APIS[provider]
    texts = [f"Grüße {number}" for number in range(270)]
    prepare(server.pin, server.settings)
    assert not server.requests
    with caplog.at_level(logging.INFO):
        np.testing.assert_allclose(server.embed(texts), expected(texts), atol=1e-6)
        np.testing.assert_allclose(server.embed(["why?"], "query"), expected(["why?"]), atol=1e-6)
    first, *_, last = server.requests
    assert (protocol.kind(first.body), protocol.kind(last.body)) == protocol.kinds
    assert first.headers[protocol.key[0]] == protocol.key[1]
    assert KEY not in caplog.text + repr(server.pin) + msgspec.json.encode(server.pin).decode()


@every_provider
def test_a_local_server_is_not_reached_through_a_proxy(service, provider, env_proxy):
    np.testing.assert_allclose(service(provider).embed(["a"]), expected(["a"]), atol=1e-6)
    assert env_proxy == []


@every_provider
def test_a_public_service_is_reached_through_the_proxy(service, provider, env_proxy):
    failure(service(provider, api_base="https://embeddings.example", max_retries=0).embed, ["a"])
    assert set(env_proxy) == {"CONNECT embeddings.example:443"}


@pytest.mark.parametrize("provider", [name for name in APIS if name != "huggingface"])
def test_dimensions_are_asked_for_and_checked(service, provider):
    server = service(provider, dimensions=16)
    assert "8 dimensions instead of 16" in failure(server.embed, ["a"])
    assert APIS[provider].size(server.requests[0].body) == 16


@every_provider
def test_rate_limits_and_gateway_errors_are_retried(service, provider, delays):
    server = service(
        provider, error_reply(429, retry_after="7"), (502, {}, b"<html>Bad gateway</html>"), error_reply(503)
    )
    np.testing.assert_allclose(server.embed(["a"]), expected(["a"]), atol=1e-6)
    assert len(server.requests) == 4
    assert delays[0] == 7 or provider == "ollama"  # Its client drops the headers of an error.
    assert delays[1] <= delays[2]


RETRY_INFO = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "7.5s"}


@pytest.mark.parametrize(
    ("provider", "reply", "seconds"),
    [
        ("google-generativeai", (429, {}, {"error": {"code": 429, "details": [RETRY_INFO]}}), 7.5),
        ("azure", error_reply(429, retry_after_ms="7500", retry_after="8"), 7.5),
        ("huggingface", error_reply(429, ratelimit='"api";r=0;t=7'), 7),
        ("cohere", error_reply(429, x_ratelimit_reset="1007"), 7),
        ("openai", error_reply(429, retry_after="Thu, 01 Jan 1970 00:16:47 GMT"), 7),
    ],
)
def test_each_way_of_asking_for_a_delay_is_followed(service, delays, monkeypatch, provider, reply, seconds):
    monkeypatch.setattr(provider_errors, "time", SimpleNamespace(time=lambda: 1000))
    service(provider, reply).embed(["a"])
    assert delays == [seconds]


@every_provider
def test_a_query_is_tried_twice_and_a_document_five_times(service, provider):
    server = service(provider, *[error_reply(500, f"broke on {KEY}")] * 20)
    assert "HTTP 500" in failure(server.embed, ["a"], "query")
    assert len(server.requests) == 2
    failure(server.embed, ["a"])
    assert len(server.requests) == 7


@every_provider
def test_a_bad_key_is_reported_without_a_retry(service, provider):
    server = service(provider, error_reply(401, f"Incorrect API key: {KEY[:10]}…"))
    message = failure(server.embed, ["a"])
    assert "refused the key" in message and KEY[:10] not in message
    assert len(server.requests) == 1


@every_provider
def test_a_spent_quota_is_reported_without_a_retry(service, provider):
    server = service(provider, error_reply(429, "insufficient_quota"))
    assert "quota is spent" in failure(server.embed, ["a"])
    assert len(server.requests) == 1


@every_provider
@pytest.mark.parametrize(
    "corrupt",
    [
        lambda rows: rows[1:],
        lambda rows: [],
        lambda rows: [rows[0], rows[1][1:]],
        lambda rows: [rows[0], [float("nan")] * 8],
        lambda rows: [rows[0], [0.0] * 8],
    ],
    ids=["short", "empty", "ragged", "nan", "zero"],
)
def test_a_wrong_reply_is_never_returned(service, provider, corrupt):
    failure(service(provider, corrupt=corrupt).embed, ["a", "b"])


@every_provider
def test_a_text_that_gets_http_400_is_refused_without_the_key(service, provider):
    server = service(provider, poison=error_reply(400, f"bad input from {KEY}"))
    rows, refused = load(server.pin, server.settings).embed_or_refuse(["a", "poison", "b"])
    np.testing.assert_allclose(rows[[0, 2]], expected("ab"), atol=1e-6)
    assert list(refused) == [1]
    assert "HTTP 400" in refused[1].message and "bad input from ***" in refused[1].message


@pytest.mark.parametrize(
    ("status", "message"),
    [(401, "no"), (402, "no"), (403, "no"), (408, "no"), (429, "no"), (500, "no"), (400, "API_KEY_INVALID")],
)
def test_an_outage_a_key_or_a_quota_is_never_the_fault_of_a_text(service, status, message):
    server = service("openai", poison=error_reply(status, message))
    assert f"HTTP {status}" in failure(load(server.pin, server.settings).embed_or_refuse, ["a", "poison"])


def test_a_nan_that_ollama_reports_as_http_500_refuses_the_text(service):
    reply = error_reply(500, "failed to encode response: json: unsupported value: NaN")
    server = service("ollama", poison=reply)
    assert "NaN" in load(server.pin, server.settings).embed_or_refuse(["a", "poison"])[1][1].message


@every_provider
def test_a_web_page_for_a_reply_is_an_outage(service, provider):
    server = service(provider, (200, {"Content-Type": "text/html"}, b"<html>Sign in</html>"))
    failure(server.embed, ["a"])


@every_provider
def test_a_stopped_server_is_an_outage(service, provider):
    server = service(provider)
    server.stop()
    assert "cannot be reached" in failure(server.embed, ["a"], "query")


def test_a_very_slow_reply_times_out(service):
    over = threading.Event()

    def trickle():
        while not over.wait(0.02):
            yield b" "

    server = service("openai", (200, {}, trickle()), timeout=0.3, max_retries=0)
    try:
        assert "did not answer in time" in failure(server.embed, ["a"])
    finally:
        over.set()


def test_no_retry_is_scheduled_past_the_deadline(service, delays):
    server = service("openai", error_reply(429, retry_after="3600"))
    assert "limiting the rate" in failure(server.embed, ["a"])
    assert not delays


def test_vectors_are_matched_to_texts_by_their_index(service):
    reply = openai_reply([vector("a"), vector("b")])
    reply["data"].reverse()
    np.testing.assert_allclose(
        service("openai", (200, {}, reply)).embed(["a", "b"]), expected("ab"), atol=1e-6
    )


def test_a_long_document_is_sent_whole_in_pieces_and_a_long_query_is_cut(service):
    server, long = service("openai"), "语" * 7000
    rows = server.embed(["a", long, "", "b\ud800"])
    sent = server.requests[0].body["input"]
    assert "".join(sent[1:4]) == long and max(len(text.encode()) for text in sent) <= 8192
    np.testing.assert_allclose(rows[[0, 3]], expected(["a", "b?"]), atol=1e-6)
    server.embed([long], "query")
    assert server.requests[1].body["input"] == sent[1:2]


def test_prefixes_are_put_before_each_kind(service):
    server = service("ollama", query_prefix="search_query: ", document_prefix="search_document: ")
    server.embed(["a"])
    server.embed(["a"], "query")
    assert [request.body["input"] for request in server.requests] == [
        ["search_document: a"],
        ["search_query: a"],
    ]


@pytest.mark.parametrize(
    ("config", "sent"),
    [
        ({}, ["title: none | text: a", "task: search result | query: a"]),
        ({"task_type": "FACT_VERIFICATION"}, ["title: none | text: a", "task: fact checking | query: a"]),
        ({"task_type": "clustering"}, ["task: clustering | query: a"] * 2),
        ({"query_prefix": "q: "}, ["a", "q: a"]),
        ({"document_prefix": ""}, ["a", "a"]),
        ({"model_name": "gemini-embedding-001"}, ["a", "a"]),
    ],
)
def test_gemini_embedding_2_gets_its_task_as_a_prefix(service, config, sent):
    protocol = APIS["google-generativeai"]
    replies = [(200, {}, protocol.reply([[1, 0]]))] * 2
    server = service("google-generativeai", *replies, **{"model_name": "models/gemini-embedding-2"} | config)
    server.embed(["a"])
    server.embed(["a"], "query")
    assert [protocol.texts(request.body)[0] for request in server.requests] == sent


def test_every_piece_of_a_long_document_gets_the_prefix(service):
    server, long = service("ollama", document_prefix="passage: "), "语" * 1500
    server.embed([long])
    sent = server.requests[0].body["input"]
    assert all(piece.startswith("passage: ") and len(piece.encode()) <= 2000 for piece in sent)
    assert "".join(piece.removeprefix("passage: ") for piece in sent) == long


def test_hugging_face_is_asked_to_truncate(service):
    server = service("huggingface")
    server.embed(["a"])
    assert server.requests[0].body == {"inputs": ["a"], "truncate": True}


def test_a_password_in_the_address_is_used_but_kept_out_of_pin_and_log(service, make_settings, caplog):
    server = service("ollama")
    url = server.url.replace("//", "//asha:hunter%402@") + "/api/embeddings"
    settings = make_settings("ollama", model="m", url=url)
    with caplog.at_level(logging.INFO):
        load(pin := describe(settings), settings).embed(["a"])
    assert (
        server.requests[0].headers["authorization"] == f"Basic {base64.b64encode(b'asha:hunter@2').decode()}"
    )
    assert "hunter" not in repr(pin) + caplog.text


@pytest.mark.parametrize("provider", [name for name in APIS if name != "ollama"])
def test_a_pin_from_the_broker_cannot_send_a_local_key_to_its_own_address(
    service, provider, monkeypatch, tmp_path
):
    server = service(provider)
    monkeypatch.setenv(provider_named(provider).variables["api_key"][0], KEY)
    assert server.url in failure(load, server.pin, Settings(tmp_path))
    assert not server.requests


def test_ollama_is_reached_from_a_pin_alone_but_without_the_local_key(service, monkeypatch, tmp_path):
    server = service("ollama")
    monkeypatch.setenv("OLLAMA_API_KEY", KEY)
    load(server.pin, Settings(tmp_path)).embed(["a"])
    assert "authorization" not in server.requests[0].headers


def test_a_worker_takes_key_and_address_from_its_environment_and_the_rest_from_the_pin(
    service, monkeypatch, tmp_path
):
    server = service("azure")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY + "\n")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url + "/")
    monkeypatch.setenv("AZURE_OPENAI_DEPLOYMENT", "a-chat-model")
    np.testing.assert_allclose(load(server.pin, Settings(tmp_path)).embed(["a"]), expected("a"), atol=1e-6)
    assert server.requests[0].headers["api-key"] == KEY


def test_during_a_reindex_each_embedder_gets_its_own_key_and_address(service, make_settings):
    old, new = service("openai"), service("openai", model_name="n", api_key="sk-of-the-new-one")
    settings = make_settings(
        "openai", previous=("openai", {"api_key": KEY, "api_base": old.url}), **new.config
    )
    load(old.pin, settings).embed(["a"])
    load(new.pin, settings).embed(["a"])
    seen = [(r.body["model"], r.headers["authorization"]) for r in old.requests + new.requests]
    assert seen == [("m", f"Bearer {KEY}"), ("n", "Bearer sk-of-the-new-one")]


def test_the_pinned_model_answers_whatever_the_settings_now_name(service, make_settings):
    server = service("azure")
    later = make_settings(
        "azure", **server.config | {"model_name": "n", "deployment_id": "next", "dimensions": 4}
    )
    np.testing.assert_allclose(load(server.pin, later).embed(["a"]), expected("a"), atol=1e-6)


def test_a_server_that_moved_is_followed_without_a_new_fingerprint(service):
    before, after = service("openai"), service("openai")
    load(before.pin, after.settings).embed(["a"])
    assert before.pin.fingerprint == after.pin.fingerprint
    assert (len(before.requests), len(after.requests)) == (0, 1)


def test_a_dimension_that_was_learnt_is_enforced_but_not_asked_for(service):
    server = service("openai")
    pin = replace(server.pin, dimension=9)
    assert pin.fingerprint == server.pin.fingerprint
    assert "instead of 9" in failure(load(pin, server.settings).embed, ["a"])
    assert "dimensions" not in server.requests[0].body


@pytest.mark.parametrize(
    ("provider", "config", "named"),
    [
        ("openai", {}, "OPENAI_API_KEY"),
        ("azure", {"api_key": KEY, "api_base": "http://127.0.0.1"}, "deployment_id"),
        ("azure", {"api_key": KEY, "deployment_id": "prod"}, "api_base"),
        ("huggingface", {"api_key": " "}, "api_key"),
    ],
)
def test_what_is_missing_is_named_before_any_work(make_settings, provider, config, named):
    settings = make_settings(provider, model="m", **config)
    pin = describe(settings)
    with pytest.raises(UsageError, match=named):
        prepare(pin, settings)
    assert named in failure(load, pin, settings)
    assert token_counter(pin, settings).window == 254


def test_a_missing_package_is_named_before_any_work(make_settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "cohere", None)
    settings = make_settings("cohere", model="m", api_key=KEY)
    with pytest.raises(UsageError, match="pip install cohere"):
        prepare(describe(settings), settings)
