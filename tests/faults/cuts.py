"""Which cases belong to the quick cut of the suite. `make test-slow` runs the others."""

import pytest


def cases(name, quick, slow=(), quick_broker="embedded"):
    """Each value on both brokers. The quick cut has the `quick` ones, on one broker."""
    return pytest.mark.parametrize(
        ("any_broker", name),
        [
            pytest.param(
                broker,
                value,
                marks=() if value in quick and broker == quick_broker else pytest.mark.slow,
                id="-".join([broker, *(value if isinstance(value, tuple) else [str(value)])]),
            )
            for value in (*quick, *slow)
            for broker in ("embedded", "redis")
        ],
        indirect=["any_broker"],
    )


def quick_on(quick_broker):
    """Both brokers, of which the quick cut has one."""
    brokers = [
        pytest.param(broker, marks=() if broker == quick_broker else pytest.mark.slow)
        for broker in ("embedded", "redis")
    ]
    return pytest.mark.parametrize("any_broker", brokers, indirect=True)
