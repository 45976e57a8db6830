"""Classifies a client's exception: its cause, its remedy, and whether a retry can help."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from dropdex.embedders.errors import rejected, unavailable
from dropdex.embedders.pin import Pin
from dropdex.errors import Unavailable

# OpenAI and Cohere use 429 for both rate limits and exhausted quotas. Google uses 400 for a bad key.
QUOTA_EXHAUSTED = re.compile(r"insufficient_quota|calls / month|PerDay", re.IGNORECASE)
BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")
# Ollama cannot write a NaN as JSON, and answers 500.
NAN_VECTOR = re.compile(r"unsupported value: (NaN|[+-]Inf)")
GEMINI_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # google.rpc.RetryInfo, in the body.
SPENT_WINDOW = re.compile(r"\br=0\s*;\s*t=(\d+)")  # Hugging Face's RateLimit header.


@dataclass(frozen=True)
class ProviderError:
    cause: str
    remedy: str
    transient: bool = False
    retry_after: float = 0
    text_may_cause: bool = False

    def as_error(self, pin: Pin) -> Unavailable:
        message = f"The embedder {pin.label} {self.cause}."
        if self.text_may_cause:
            return rejected(message, self.remedy, f"it {self.cause}")
        return unavailable(message, self.remedy)


def provider_error(error: Exception, secrets: Sequence[str]) -> ProviderError:
    status = _status(error)
    reply_text = str(getattr(error, "body", None) or error)
    detail = redacted(reply_text, secrets)
    if status is None:
        kinds = " ".join(type(cause).__name__ for cause in _chain(error))
        if "Timeout" in kinds:
            return ProviderError(
                "did not answer in time", "Check that it is running and not overloaded.", True
            )
        if re.search(r"Connect|Protocol|Proxy|ReadError|WriteError|BrokenPipe", kinds):
            *_, root = _chain(error)
            cause = f"cannot be reached: {redacted(str(root), secrets) or detail}"
            return ProviderError(cause, "Check its address and the network.", True)
        cause = f"failed with {type(error).__name__}: {detail}"
        throttled = bool(re.search(r"RateLimit|Throttl", kinds))
        return ProviderError(
            cause, "Check its settings and its own log.", throttled, text_may_cause=not throttled
        )
    if status in (401, 403) or BAD_KEY.search(reply_text):
        # Leave out the response's text, which often quotes part of the key.
        return ProviderError(
            f"refused the key (HTTP {status})", "Correct api_key or its variable, and restart."
        )
    if status == 402 or (status == 429 and QUOTA_EXHAUSTED.search(reply_text)):
        return ProviderError(
            f"says that its quota is spent (HTTP {status})", "Add credit or raise the quota."
        )
    if status == 429:
        remedy = "Wait, lower `workers`, or raise the account's rate limit."
        return ProviderError(
            "is limiting the rate of requests (HTTP 429)", remedy, True, _retry_after(error, reply_text)
        )
    if status == 408 or (status >= 500 and not NAN_VECTOR.search(reply_text)):
        remedy = "Wait, or check the service's status."
        return ProviderError(
            f"answered HTTP {status}: {detail}", remedy, True, _retry_after(error, reply_text)
        )
    remedy = "Check the model's name, its options and the address."
    return ProviderError(f"answered HTTP {status}: {detail}", remedy, text_may_cause=True)


def redacted(text: str, secrets: Sequence[str]) -> str:
    """One short printable line, without any of the secrets."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # Match a short key such as "x" only as a whole word, so that the text stays readable.
        text = (
            text.replace(secret, "***")
            if len(secret) > 5
            else re.sub(rf"\b{re.escape(secret)}\b", "***", text)
        )
    return "".join(filter(str.isprintable, " ".join(text.split())[:300])).rstrip(".")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _status(error: Exception) -> int | None:
    # A client that cannot parse a gateway's error page may keep the status only on an earlier error.
    for cause in _chain(error):
        for source in (cause, getattr(cause, "response", None)):
            for name in ("status_code", "http_status", "code"):
                if isinstance(status := getattr(source, name, None), int) and 300 <= status < 600:
                    return status
    return None


def _retry_after(error: Exception, reply_text: str) -> float:
    """The seconds that the service asks us to wait, or 0."""
    sent = getattr(error, "headers", None) or getattr(getattr(error, "response", None), "headers", None)
    headers = {name.lower(): str(value) for name, value in (sent or {}).items()}
    with suppress(KeyError, ValueError):  # OpenAI and Azure.
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    found = GEMINI_DELAY.search(reply_text) or SPENT_WINDOW.search(headers.get("ratelimit", ""))
    if found:
        return float(found[1])
    with suppress(KeyError, ValueError):  # Cohere's client reads this as a Unix time.
        return max(0.0, float(headers["x-ratelimit-reset"]) - time.time())
    return 0.0
