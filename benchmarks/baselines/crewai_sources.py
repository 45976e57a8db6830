"""(b) CrewAI's own knowledge sources with their defaults, as a crew loads them at each kickoff."""

import json
import sys
from pathlib import Path

from crewai.knowledge.knowledge import Knowledge
from crewai.knowledge.source.pdf_knowledge_source import PDFKnowledgeSource
from crewai.knowledge.source.text_file_knowledge_source import TextFileKnowledgeSource


def main(folder: Path) -> list[str]:
    paths = sorted(folder.iterdir())
    kind = PDFKnowledgeSource if paths[0].suffix == ".pdf" else TextFileKnowledgeSource
    source = kind(file_paths=paths)
    Knowledge("benchmark", [source], embedder={"provider": "onnx"}).add_sources()
    return source.chunks


if __name__ == "__main__":
    print(json.dumps(main(Path(sys.argv[1]))))
