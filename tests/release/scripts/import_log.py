"""Loaded at the start of every process of a release. Logs the file of each dropdex module that it imports."""

import json
import os
import sys
from importlib.machinery import PathFinder

STARTED_AS = os.getpid()


class Logger:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name.startswith("dropdex") and (spec := PathFinder.find_spec(name, path)):
            entry = {"file": spec.origin, "command": sys.orig_argv, "forked": os.getpid() != STARTED_AS}
            with open(os.path.join(sys.prefix, "imports.jsonl"), "a") as log:
                log.write(json.dumps(entry) + "\n")
            return spec
        return None


sys.meta_path.insert(0, Logger)
