"""Runs that several files of tests read."""

import functools

from .harness import NEWEST, OLDER, PROGRAMS, diagnose, tensorflow_version

ON_VERSION_1 = ("retracing", "serial_generator", "session_iterator", "restarting", "extending", "eager_leak")
VERSION_2 = [python for python in (NEWEST, *OLDER) if tensorflow_version(python) >= (2, 10)]


@functools.cache
def faults(python):
    return diagnose(PROGRAMS / "function_faults.py", *ON_VERSION_1 * (python not in VERSION_2), python=python)
