"""Which lines are the user's."""

import functools
import os
import re

import pytest

from tfdoctor.agent.core import callsites
from tfdoctor.agent.core.callsites import CallSites
from tfdoctor.probes.tracebacks import user_frames
from tfdoctor.recording.layout import MAX_SOURCE_LENGTH

from ...support.harness import write

PACKAGES = "/env/lib/python3.11/site-packages"
NEVER_BLAMED = [
    f"{PACKAGES}/tensorflow/python/client/session.py",
    f"{PACKAGES}/numpy/lib/function_base.py",
    r"C:\env\Lib\site-packages\keras\src\layers\layer.py",
    "/src/bazel-bin/tensorflow/python/framework/ops.py",
    "/tmp/__autograph_generated_fileab12.py",
    "<frozen importlib._bootstrap>",
    os.__file__,
    callsites.__file__,
]


def blamed(*files):
    return [file for file, _, _ in CallSites("/job").select((file, 1, "f") for file in files)]


@pytest.mark.parametrize("file", NEVER_BLAMED)
def test_tensorflow_python_and_the_agent_are_never_blamed(file):
    assert blamed(file, "/job/train.py") == ["/job/train.py"] and blamed(file) == []
    assert user_frames(f'File "{file}", line 1, in f') == ()


@pytest.mark.parametrize("file", [f"{PACKAGES}/gpflow/models.py", "<string>"])
def test_another_library_is_blamed_only_where_the_user_has_no_line(file):
    assert blamed(file, "/job/train.py") == ["/job/train.py"] and blamed(file) == [file]


def test_a_users_folder_may_have_a_librarys_name():
    assert blamed("/job/keras/model.py", "/job/tensorflow/train.py") == [
        "/job/keras/model.py",
        "/job/tensorflow/train.py",
    ]


def test_the_innermost_frames_are_kept():
    assert blamed(*(f"/job/{n}.py" for n in range(9))) == [f"/job/{n}.py" for n in range(4)]


def called_through(file, action):
    return eval(compile("action()", file, "eval"), {"action": action})


def test_the_current_stack_and_the_libraries_on_the_way():
    sites, keras = CallSites("/job"), re.compile("keras")
    here = called_through("/job/train.py", sites.here)
    assert here[0] == ("/job/train.py", 1, "<module>") and here[1][2] == "called_through"
    ask = functools.partial(sites.passes_through, keras)
    assert called_through(f"{PACKAGES}/keras/src/trainer.py", ask)
    assert not called_through(f"{PACKAGES}/keras/src/trainer.py", lambda: ask())


def test_a_site_is_described_with_its_full_path_and_its_source(tmp_path):
    write(tmp_path / "train.py", f"short()\nlong({'1, ' * 200})\n")
    short, long = CallSites(str(tmp_path)).describe((("./train.py", 1, "f"), ("train.py", 2, "g")))
    assert short == (str(tmp_path / "train.py"), 1, "f", "short()")
    assert len(long.source) == MAX_SOURCE_LENGTH
