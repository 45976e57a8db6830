"""On PYTHONPATH, this notes the size of each message that any process gives the embedded broker."""

import os
import sys
from typing import Any


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "os.rename" and os.fsdecode(arguments[0]).endswith(".draft"):  # The spool publishes so.
        with open(os.environ["BENCHMARK_MESSAGE_SIZES"], "a") as sizes:
            sizes.write(f"{os.stat(arguments[0]).st_size}\n")


sys.addaudithook(_note)
