import pytest

from java import kit
from sdk.kit import NOON, Collector


@pytest.fixture(scope="session", autouse=True)
def built():
    kit.build()


@pytest.fixture
def server():
    with Collector() as collector:
        yield collector


@pytest.fixture
def jvm():
    with kit.Jvm() as process:
        process("at", NOON)
        yield process
