"""Runs that several tests read. Each is made once, by whichever of pytest's processes needs it first."""

import fcntl
import functools
import hashlib
import os
import pickle
import resource
from pathlib import Path

from .harness import NEWEST, OLDER, PROGRAMS, SHARED_VARIABLE, V1, diagnose, new_folder, tensorflow_version, write

ON_VERSION_1 = ("retracing", "serial_generator", "session_iterator", "restarting", "extending", "eager_leak")
VERSION_2 = [python for python in (NEWEST, *OLDER) if tensorflow_version(python) >= (2, 10)]


def once(make):
    @functools.cache
    def shared(*args):
        name = hashlib.sha256(repr((make.__name__, args)).encode()).hexdigest()
        with open(Path(os.environ[SHARED_VARIABLE], name), "a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            saved = file.read()
            if not saved:
                saved = pickle.dumps(make(*args))
                file.write(saved)
        return pickle.loads(saved)

    return shared


@once
def faults(python):
    scenarios = () if python in VERSION_2 else ON_VERSION_1
    return diagnose(PROGRAMS / "function_faults.py", *scenarios, python=python)


LEAK_AND_END = """
    import ctypes, faulthandler, os
    print(faulthandler.is_enabled(), flush=True)
    sess = tf.Session()
    for step in range(10):
        sess.run(tf.constant(step))  # leak
    {}  # end
    """


@once
def ending_with(line, status):
    """A program whose graph grows for ten runs, and which then ends with this line."""
    script = write(new_folder() / "ends.py", V1, LEAK_AND_END.format(line))
    return diagnose(script, status=status, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
