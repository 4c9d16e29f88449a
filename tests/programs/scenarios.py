"""Runs a program's scenarios one after another, each in a fork made before TensorFlow has started."""

import os
import sys
import traceback

_scenarios = []


def scenario(function):
    _scenarios.append(function)
    return function


def run_all():
    """All of them, or those named on the command line."""
    for function in _scenarios:
        if sys.argv[1:] and function.__name__ not in sys.argv[1:]:
            continue
        if os.fork() == 0:
            try:
                function()
            except BaseException:
                traceback.print_exc()
                os._exit(1)
            os._exit(0)
        if os.wait()[1]:
            sys.exit(f"{function.__name__} failed")
