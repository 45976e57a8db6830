"""Turns any client's exception into a cause, a remedy, and whether another try can help."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from dropdex.embedders.pin import Pin
from dropdex.embedders.problems import unavailable
from dropdex.errors import Unavailable

# OpenAI and Cohere answer 429 to a spent quota as well as to a burst, and Google 400 to a bad key.
SPENT = re.compile(r"insufficient_quota|calls / month|PerDay", re.IGNORECASE)
BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")


@dataclass(frozen=True)
class Refusal:
    cause: str
    remedy: str
    passing: bool = False
    retry_after: float = 0

    def as_error(self, pin: Pin) -> Unavailable:
        return unavailable(f"The embedder {pin.label} {self.cause}.", self.remedy)


def refusal_of(error: Exception, secrets: Sequence[str]) -> Refusal:
    status = _status(error)
    said = str(getattr(error, "body", None) or error)
    detail = redacted(said, secrets)
    if status is None:
        kinds = " ".join(type(cause).__name__ for cause in _chain(error))
        if "Timeout" in kinds:
            return Refusal("did not answer in time", "Check that it is running and not overloaded.", True)
        if re.search(r"Connect|Protocol|Proxy|ReadError|WriteError", kinds):
            *_, root = _chain(error)
            cause = f"cannot be reached: {redacted(str(root), secrets) or detail}"
            return Refusal(cause, "Check its address and the network.", True)
        return Refusal(f"failed with {type(error).__name__}: {detail}", "Check its settings and its own log.")
    if status in (401, 403) or BAD_KEY.search(said):
        # Without the reply's text, which often quotes part of the key.
        return Refusal(f"refused the key (HTTP {status})", "Correct api_key or its variable, and restart.")
    if status == 402 or (status == 429 and SPENT.search(said)):
        return Refusal(f"says that its quota is spent (HTTP {status})", "Add credit or raise the quota.")
    if status == 429:
        remedy = "Wait, lower `workers`, or raise the account's rate limit."
        return Refusal("is limiting the rate of requests (HTTP 429)", remedy, True, _retry_after(error))
    if status == 408 or status >= 500:
        remedy = "Wait, or check the service's status."
        return Refusal(f"answered HTTP {status}: {detail}", remedy, True, _retry_after(error))
    return Refusal(
        f"answered HTTP {status}: {detail}", "Check the model's name, its options and the address."
    )


def redacted(text: str, secrets: Sequence[str]) -> str:
    """One short printable line, without any of the secrets."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        # A placeholder key such as "x" is hidden as a word, not in every word that has the letter.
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
        for holder in (cause, getattr(cause, "response", None)):
            for name in ("status_code", "http_status", "code"):
                if isinstance(status := getattr(holder, name, None), int) and 300 <= status < 600:
                    return status
    return None


def _retry_after(error: Exception) -> float:
    headers = getattr(error, "headers", None) or getattr(getattr(error, "response", None), "headers", None)
    value = next((str(value) for name, value in (headers or {}).items() if name.lower() == "retry-after"), "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
