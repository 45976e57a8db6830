from hypothesis import given, settings
from hypothesis import strategies as st

from dropdex.embedders.provider_errors import ProviderError, redacted
from dropdex.embedders.retry import DOCUMENT_POLICY, BatchLimits, batches, pieces, retry_delay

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
    found = list(batches(items, BatchLimits(texts=3, text_bytes=20, batch_bytes=20)))
    assert [text for batch in found for text in batch] == items
    assert all(0 < len(batch) <= 3 and len("".join(batch).encode()) <= 20 for batch in found)


def test_delays_double_until_the_retries_run_out():
    busy = ProviderError("is busy", "", transient=True)
    assert [retry_delay(busy, n, DOCUMENT_POLICY, 60, 1) for n in range(1, 6)] == [0.4, 0.8, 1.6, 3.2, None]


def test_there_is_no_retry_past_the_deadline():
    busy = ProviderError("is busy", "", transient=True)
    assert retry_delay(busy, 4, DOCUMENT_POLICY, 3, 1) is None


def test_a_permanent_error_is_not_retried():
    assert retry_delay(ProviderError("refused", ""), 1, DOCUMENT_POLICY, 60, 1) is None


def test_a_reply_is_quoted_as_one_line_without_secrets():
    assert redacted("key\n sk-12345678\x1b, x in text.", ["sk-12345678", "x", ""]) == "key ***, *** in text"
