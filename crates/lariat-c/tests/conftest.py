"""The shared library that scripts/test-clients built, through the example's binding."""

import pytest
from built import LIBRARY, TARGET
from lariat import Engine, Library
from schema_check import check_every_call


@pytest.fixture(autouse=True)
def schema(monkeypatch):
    check_every_call(monkeypatch)


@pytest.fixture(scope="session")
def library():
    return Library(str(LIBRARY))


@pytest.fixture
def load(library):
    """Gives an engine with a model: a source, or the name of one of examples/test_models.rs."""
    engines = []

    def load(source, config=None, **settings):
        if "/" not in str(source):
            source = TARGET / f"clients/models/{source}.gguf"
        engines.append(Engine(library, **config or {}))
        engines[-1].run("set_model", model={"source": str(source), "threads": 1, **settings})
        return engines[-1]

    yield load
    for engine in engines:
        library.raw.lariat_engine_close(engine.handle)
