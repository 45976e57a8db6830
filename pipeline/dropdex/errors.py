"""Problems, and the errors that carry them."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Problem:
    """What went wrong and what to do about it. Codes are stable; the wording is not."""

    code: str
    message: str
    remedy: str

    def about(self, path: str) -> "Problem":
        """Name the file. A reader leaves it out ("needs a password."), since copies share one reading."""
        return replace(self, message=f"{path} {self.message}")

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


class DropdexError(Exception):
    """The root of every error that dropdex raises."""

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
    """A file cannot be read as it stands. The message leaves out its name: see `Problem.about`."""
