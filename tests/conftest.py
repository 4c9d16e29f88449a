import os
import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tfdoctor.recording.schema import STRICT_VARIABLE
from tfdoctor.recording.variables import THREAD_VARIABLES

from .standin import StandIn
from .support.fork_server import ForkServers
from .support.harness import NEWEST, OLDER, SHARED_VARIABLE, unavailable

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.register_profile("fuzz", derandomize=False, database=None, deadline=None, max_examples=1500)


def pytest_configure(config):
    # A background job starts with SIGINT ignored, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ[STRICT_VARIABLE] = "1"
    settings.load_profile(config.getoption("--hypothesis-profile") or "seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory, worker_id):
    # With several processes, each has a folder inside that of the whole session.
    base = tmp_path_factory.getbasetemp()
    os.environ[SHARED_VARIABLE] = str(base if worker_id == "master" else base.parent)
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    for name in ("TFDOCTOR_PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX", "NO_COLOR", "PYTHONPATH", *THREAD_VARIABLES):
        os.environ.pop(name, None)


@pytest.fixture(scope="class")
def lenient():
    """Reads damaged and foreign data as tfdoctor does for its users."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(STRICT_VARIABLE)
        yield


def _name(python):
    return Path(python).parent.parent.name if python else "older"


@pytest.fixture(scope="session", params=[NEWEST, *(OLDER or [None])], ids=_name)
def python(request):
    """Each interpreter under test: this one, and those in TFDOCTOR_TEST_PYTHONS."""
    if request.param is None:
        unavailable("TFDOCTOR_TEST_PYTHONS names no older TensorFlow; `make test-all` sets it")
    return request.param


def pytest_collection_modifyitems(items):
    for item in items:
        if {"python", "interpreter", "keras"} & set(item.fixturenames):
            item.add_marker("versions")


@pytest.fixture(scope="session")
def standin(tmp_path_factory):
    if not shutil.which("gcc"):
        unavailable("the stand-in GPU is built with gcc, which is not installed")
    return StandIn(tmp_path_factory.mktemp("standin"))


@pytest.fixture(scope="session")
def one_gpu(standin):
    """The variables for a card that tests use one after another."""
    return standin.gpu()


@pytest.fixture(scope="session")
def forks():
    """`forks(python, env)` is a ForkServer under tfdoctor, and `forks(watched=False)` is one without it."""
    servers = ForkServers()
    yield servers
    servers.stop()
