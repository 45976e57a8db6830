"""A search option is declared once. Only the interfaces that offer it by name repeat it."""

import inspect
from dataclasses import fields

import pytest

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.cli.search import search
from dropdex.model.search_request import SearchOptions


@pytest.mark.parametrize("interface", [KnowledgeBase.search, search])
def test_python_and_the_command_offer_each_option_with_its_default(interface):
    parameters = inspect.signature(interface).parameters
    assert {each.name: parameters[each.name].default for each in fields(SearchOptions)} == vars(
        SearchOptions()
    )
