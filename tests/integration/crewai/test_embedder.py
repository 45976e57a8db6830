import numpy as np
import pytest
from crewai.memory.unified_memory import Memory
from crewai.rag.embeddings.factory import build_embedder

import dropdex
from dropdex import embedders
from dropdex.config.loader import load_settings
from dropdex.crewai import embedder
from tests.integration.crewai.scripted import Scripted, agent, crew


def test_it_is_the_indexs_embedder_whatever_the_settings_now_say(synced, copied, monkeypatch):
    settings = load_settings(synced.root)
    expected = embedders.load(embedders.describe(settings), settings).embed(["Prefers email."])
    copied.configure('[embedder]\nprovider = "onnx"\n[embedder.config]\npooling = "cls"\n')
    monkeypatch.chdir(copied.root)
    assert np.allclose(build_embedder(embedder())(["Prefers email."]), expected, atol=1e-6)


def test_a_crew_takes_it_and_needs_no_key(kb, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    llm = Scripted()
    crew(agent(llm), "Say hello.", embedder=embedder(kb)).kickoff_for_each([{"unused": 1}])
    assert len(llm.prompts) == 1


@pytest.mark.slow  # CrewAI's memory imports LanceDB, which takes seconds.
def test_crewais_own_memory_takes_it_and_needs_no_key(kb, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    memory = Memory(embedder=embedder(kb), storage=str(tmp_path), llm=Scripted())
    for text in ("The customer prefers email.", "The server room is cold."):
        memory.remember(text, scope="/notes", categories=["note"], importance=0.5)
    assert "email" in memory.recall("How should we contact the client?", depth="shallow")[0].record.content


def test_a_url_has_no_embedder_to_give(dead_url):
    with pytest.raises(dropdex.DropdexError, match="project folder"):
        embedder(dropdex.connect(dead_url))
