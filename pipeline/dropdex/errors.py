"""Problems, and the errors that carry them."""

import os
from dataclasses import dataclass, replace
from typing import Literal

Severity = Literal["info", "warning", "critical"]


@dataclass(frozen=True)
class Problem:
    """What went wrong and what to do about it. Codes are stable; the wording is not."""

    code: str
    message: str
    remedy: str

    def about(self, path: str) -> "Problem":
        """Put the path before the message. Readers omit it, because copies of a file share one result."""
        return replace(self, message=f"{path} {self.message}")

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


class DropdexError(Exception):
    """The base class of every error that dropdex raises."""

    def __init__(self, code: str, message: str, remedy: str) -> None:
        super().__init__(code, message, remedy)
        self.problem = Problem(code, message, remedy)

    def __str__(self) -> str:
        return str(self.problem)


class UsageError(DropdexError):
    """Wrong usage or settings. Trying again cannot help."""


class Unavailable(DropdexError):
    """A service or the model cannot do its job now. Trying again may help."""


class KnowledgeUnavailable(Unavailable):
    """A crew would have run without its knowledge."""


class Unreadable(DropdexError):
    """A file's current content cannot be read. The message omits the file's name: see `Problem.about`."""


def how_to_install(extra: str, pip_remedy: str) -> str:
    """In our image pip cannot install anything, and a new container would lose it."""
    if (extras := os.environ.get("DROPDEX_IMAGE_EXTRAS")) is None:
        return pip_remedy
    wanted = f"{extras},{extra}".lstrip(",")
    return f"Set DROPDEX_EXTRAS={wanted} in .env, and run `docker compose up -d --build`."


def needs_posix() -> UsageError:
    return UsageError(
        "unsupported_system",
        "A project folder needs Linux or macOS.",
        "Run `dropdex up` in WSL or with Docker Compose, and connect to its URL from here.",
    )
