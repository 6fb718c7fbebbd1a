from functools import cache

import pytest

from rulewright.life.engine import _codegen


@pytest.fixture(scope="session", autouse=True)
def cache_circuit_synthesis():
    """Synthesise each rule's circuit once, instead of once for every grid type and target CPU."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(_codegen, "synthesise_circuit", cache(_codegen.synthesise_circuit))
        yield
