"""(a) The usual script: pieces that fill the window, Chroma's own embedding function, a PersistentClient."""

import json
import sys
from pathlib import Path
from typing import Any

import chromadb
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2
from tokenizers import Tokenizer

WINDOW = 254


def read(path: Path) -> str:
    if path.suffix != ".pdf":
        return path.read_text("utf-8")
    from pypdf import PdfReader

    return "\n".join(page.extract_text() for page in PdfReader(path).pages)


def main(folder: Path) -> list[str]:
    embed: Any = ONNXMiniLM_L6_V2()
    tokenizer = Tokenizer.from_file(str(embed.DOWNLOAD_PATH / "onnx" / "tokenizer.json"))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    pieces, sources = [], []
    for path in sorted(folder.iterdir()):
        spans = tokenizer.encode(text := read(path), add_special_tokens=False).offsets
        for start in range(0, len(spans), WINDOW):
            pieces.append(text[spans[start][0] : spans[start : start + WINDOW][-1][1]])
            sources.append(path.name)
    client = chromadb.PersistentClient(Path.home() / "store")
    collection = client.create_collection("knowledge", embedding_function=embed)
    for start in range(0, len(pieces), 1024):  # Across files, so that every batch of 32 is full.
        part = range(start, min(start + 1024, len(pieces)))
        collection.add(
            ids=[str(at) for at in part],
            documents=[pieces[at] for at in part],
            metadatas=[{"source": sources[at]} for at in part],
        )
    return pieces


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]))))
