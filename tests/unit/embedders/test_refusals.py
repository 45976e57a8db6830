import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.embedders import PROBES, Embedder, Pin
from dropdex.embedders.retry import BatchLimits, RetryPolicy, retrying_encoder
from dropdex.errors import Unavailable

PIN = Pin("custom", "m")


class RateLimitError(Exception):
    pass


def embedder(vector_of, max_texts=100):
    """An embedder that calls `vector_of` for each text, and lists its requests in `requests`."""
    requests = []

    def send(texts, kind):
        requests.append(texts)
        if len(texts) > max_texts:
            raise ValueError("too many texts")
        return [vector_of(text) for text in texts]

    made = Embedder(
        PIN, retrying_encoder(PIN, send, BatchLimits(100, 100), RetryPolicy(9, 9, 0), ["sk-secret"])
    )
    made.requests = requests
    return made


def model(bad):
    """Gives `bad` for the text "bad", or raises it."""

    def vector_of(text):
        if text == "bad" and isinstance(bad, Exception):
            raise bad
        return bad if text == "bad" else [1, len(text)]

    return vector_of


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(["a", "bb", "cccc", "bad"]), min_size=1),
    st.sampled_from([ValueError("no"), [0, 0], [float("nan"), 1], [float("inf"), 1], None]),
)
def test_only_the_bad_texts_are_refused_and_the_others_keep_their_rows(texts, bad):
    made = embedder(model(bad))
    rows, refused = made.embed_or_refuse(texts)
    assert list(refused) == [at for at, text in enumerate(texts) if text == "bad"]
    np.testing.assert_array_equal(rows, [[0, 0] if t == "bad" else made.embed([t])[0] for t in texts])


def test_a_refusal_reads_after_the_name_of_a_file_and_has_no_secret():
    problem = embedder(model(ValueError("no, sk-secret"))).embed_or_refuse(["bad"])[1][0].about("a.md")
    assert (problem.code, problem.message) == (
        "embedding_refused",
        "a.md has a text that m (custom) refuses: it failed with ValueError: no, ***.",
    )


def test_a_good_batch_takes_one_request():
    made = embedder(model(None))
    made.embed_or_refuse(["a", "b"])
    assert made.requests == [["a", "b"]]


def test_no_texts_give_no_rows():
    rows, refused = embedder(model(None)).embed_or_refuse([])
    assert (len(rows), refused) == (0, {})


def test_a_batch_that_is_too_large_succeeds_in_halves():
    rows, refused = embedder(model(None), max_texts=1).embed_or_refuse(["a"] * 9)
    assert rows.all() and len(rows) == 9 and not refused


@pytest.mark.parametrize(
    "error", [TimeoutError(), ConnectionResetError(), BrokenPipeError(), RateLimitError()]
)
def test_a_transient_error_is_raised_without_halving(error):
    made = embedder(model(error))
    with pytest.raises(Unavailable):
        made.embed_or_refuse(["a", "bad"])
    assert len(made.requests) == 1


def test_no_text_is_refused_when_the_probes_fail_too():
    made = embedder(lambda text: 1 / 0)
    with pytest.raises(Unavailable, match="ZeroDivisionError"):
        made.embed_or_refuse(["a"] * 64)
    assert [len(request) for request in made.requests] == [64, 32, 16, 8, 4, 2, 1, len(PROBES)]


def test_no_text_is_refused_for_an_outage_that_ends_before_the_probes():
    made = embedder(lambda text: [1, 1] if len(made.requests) > 2 else [0, 0])
    rows, refused = made.embed_or_refuse(["a", "b"])
    assert rows.all() and not refused


def test_halves_of_different_dimensions_are_not_mixed():
    rows, refused = embedder(model([1, 2, 3])).embed_or_refuse(["a", "bad"])
    assert rows.shape == (2, 2) and "3 dimensions instead of 2" in refused[1].message


def test_progress_is_reported_after_each_request():
    made, seen = embedder(model(None)), []
    made.embed_or_refuse(["a", "bad", "b"], lambda: seen.append(len(made.requests)))
    assert seen == list(range(1, len(made.requests) + 1))
