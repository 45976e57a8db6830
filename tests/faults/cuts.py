"""Marks for the tests that run on both brokers. `make test` has a few of them, and `make test-slow` the rest."""

import pytest


def on_both_brokers(quick=None):
    """`quick` names the broker, if any, on which the test is part of `make test`."""
    brokers = [
        pytest.param(broker, marks=() if broker == quick else pytest.mark.slow)
        for broker in ("embedded", "redis")
    ]
    return pytest.mark.parametrize("any_broker", brokers, indirect=True)
