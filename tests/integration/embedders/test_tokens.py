from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from dropdex.config.settings import Settings
from dropdex.embedders.files import fetch
from dropdex.embedders.pin import DEFAULT
from dropdex.embedders.tokens import CachingTokenizer

AWKWARD = [*" \n\t\r\x00\x0b\x1c\x85\xa0\u0301\u200b\u3000.#Σİ中", "[SEP]", "[", "play", "ing", "x" * 60]


def bert():
    return Tokenizer.from_file(str(fetch(DEFAULT, DEFAULT.tokenizer, Settings(Path()))))


def with_a_phrase():
    tokenizer = bert()
    tokenizer.add_tokens(["play ing"])
    return tokenizer


def with_tokens_for_spaces():
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    vocabulary = {token: at for at, token in enumerate([*letters, "</s>"])}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 256)])
    return tokenizer


@pytest.mark.parametrize("make", [bert, with_a_phrase, with_tokens_for_spaces])
def test_the_word_cache_gives_the_same_tokens_as_the_tokenizer(make):
    tokens, reference = CachingTokenizer(make()), make()
    reference.no_padding()
    reference.enable_truncation(24)

    @settings(derandomize=True, deadline=None, max_examples=300)
    @given(st.lists(st.sampled_from(AWKWARD) | st.text(max_size=4), max_size=40).map("".join))
    def agrees(text):
        for variant in (text, f"play ing {text}"):
            assert tokens.model_input(variant, 24) == reference.encode(variant).ids

    agrees()
