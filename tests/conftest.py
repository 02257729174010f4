import os
from contextlib import ExitStack, closing

import pytest
from hypothesis import settings

from tests.support.samples import turning_head
from tests.support.servers import RedisServer
from yawline import Models
from yawline_services.process import use_one_thread

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
for name in ("YAWLINE_REDIS_URL", "YAWLINE_TOKEN", "RAY_ADDRESS"):
    os.environ.pop(name, None)
use_one_thread()


@pytest.fixture(autouse=True)
def private_state(tmp_path, monkeypatch):
    monkeypatch.setenv("YAWLINE_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture
def own():
    """Closes what it is given, in reverse order, when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def server(tmp_path, own):
    return own(RedisServer(tmp_path))


@pytest.fixture(scope="session")
def models():
    return Models().load()


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    return turning_head(tmp_path_factory.mktemp("clip") / "head.mp4")
