"""Imports TensorFlow once, and then runs each script that is named on stdin as the main program of a fork."""

import json
import os
import runpy
import sys

import tensorflow  # noqa: F401

for line in sys.stdin:
    job = json.loads(line)
    child = os.fork()
    if not child:
        os.chdir(job["folder"])
        os.environ.update(job["env"])
        for descriptor, name in enumerate([os.devnull, "stdout", "stderr"]):
            opened = os.open(name, os.O_RDWR | os.O_CREAT)
            os.dup2(opened, descriptor)
            os.close(opened)
        sys.argv[:], sys.path[0] = job["argv"], os.path.dirname(job["argv"][0])
        # Kept, so that its variables live until the exit, as in a main module.
        variables = runpy.run_path(sys.argv[0], run_name="__main__")
        break
    status = os.waitpid(child, 0)[1]
    print(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status), flush=True)
