"""A custom embedder that costs nothing to load."""

import sys
import zlib


def embed(texts):
    vectors = []
    for text in texts:
        sys.audit("word_embedder.embed", text)  # For sabotage/sitecustomize.py.
        if "refuses this-text" in text:
            raise ValueError("it cannot be embedded")
        vectors.append(vector := [0.01] * 48)
        for code in map(zlib.crc32, text.lower().encode().split()):
            vector[code % 48] += 1 if code & 256 else -1
    return vectors
