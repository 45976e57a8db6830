"""The inputs of a benchmark row: the public data, a temporary folder, and a scale factor."""

import json
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

REPOSITORY = Path(__file__).parents[1]


class InvalidRun(Exception):
    """The work did not complete, so its timing is not valid."""


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    size: float

    def scaled(self, count: int, least: int = 1) -> int:
        return max(least, round(count * self.size))

    @cached_property
    def papers(self) -> list[Path]:
        return sorted((self.data / "retrieval" / "covidqa" / "docs").iterdir())

    @cached_property
    def words(self) -> list[str]:
        """The papers' words in order, so that any slice of them tokenises like real text."""
        return [word for paper in self.papers for word in paper.read_text("utf-8").split()]

    @cached_property
    def questions(self) -> list[str]:
        lines = (self.data / "retrieval" / "covidqa" / "questions.jsonl").read_text("utf-8").splitlines()
        return [json.loads(line)["question"] for line in lines]


def timed(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> tuple[float, str]:
    """A program's wall time, start-up included, and its output."""
    began = time.monotonic()
    done = subprocess.run(command, cwd=REPOSITORY, env=env, capture_output=True, text=True)
    if done.returncode:
        words = " ".join(map(str, command[1:]))
        raise InvalidRun(f"`{words}` exited {done.returncode}.\n{done.stdout[-1000:]}{done.stderr[-2000:]}")
    return time.monotonic() - began, done.stdout


def until(condition: Callable[[], T | None], what: str, every: float = 0.1) -> T:
    deadline = time.monotonic() + 600
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise InvalidRun(f"Gave up waiting for {what}.")
        time.sleep(every)
    return value
