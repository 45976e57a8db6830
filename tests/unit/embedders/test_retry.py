from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.embedders.calls import FOR_DOCUMENTS, Limits, batches, pause_after, pieces
from dropdex.embedders.replies import Refusal, redacted

quick = settings(derandomize=True, max_examples=50, deadline=None, database=None)
texts = st.text("aé语🙂 ", min_size=1)


@quick
@given(texts, st.integers(4, 12))
def test_pieces_fit_and_lose_nothing(text, size):
    parts = pieces(text, size)
    assert "".join(parts) == text
    assert all(0 < len(part.encode()) <= size for part in parts)


@quick
@given(st.lists(texts.map(lambda text: text[:5]), min_size=1))
def test_batches_keep_order_and_limits(items):
    found = list(batches(items, Limits(texts=3, text_bytes=20, batch_bytes=20)))
    assert [text for batch in found for text in batch] == items
    assert all(0 < len(batch) <= 3 and len("".join(batch).encode()) <= 20 for batch in found)


def test_pauses_double_until_the_tries_or_the_time_run_out():
    busy = Refusal("is busy", "", passing=True)
    assert [pause_after(busy, n, FOR_DOCUMENTS, 60, 1) for n in range(1, 6)] == [0.4, 0.8, 1.6, 3.2, None]
    assert pause_after(busy, 4, FOR_DOCUMENTS, 3, 1) is None
    assert pause_after(Refusal("refused", ""), 1, FOR_DOCUMENTS, 60, 1) is None


def test_a_reply_is_quoted_as_one_line_without_secrets():
    assert redacted("key\n sk-12345678\x1b, x in text.", ["sk-12345678", "x", ""]) == "key ***, *** in text"
