"""On PYTHONPATH, this records the size of each message that any process sends to the embedded broker."""

import os
import sys
from typing import Any


def _record(event: str, arguments: tuple[Any, ...]) -> None:
    # The spool publishes a message by renaming it.
    if event == "os.rename" and os.fsdecode(arguments[0]).endswith(".tmp"):
        with open(os.environ["BENCHMARK_MESSAGE_SIZES"], "a") as sizes:
            sizes.write(f"{os.stat(arguments[0]).st_size}\n")


sys.addaudithook(_record)
