"""The environment variables and the build tools that bear on TensorFlow."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from ..recording.events.install import Tools, Variables
from ..recording.variables import RECORDED_VARIABLES

_TOOL_SECONDS = 3
_TOOLS = ("c++", "nvcc", "ptxas")


def read_variables(variables: Mapping[str, str] = os.environ) -> Variables:
    return Variables(values={name: variables[name] for name in RECORDED_VARIABLES if name in variables})


def read_tools() -> Tools:
    versions = {}
    for tool in _TOOLS:
        with suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run(
                [tool, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_TOOL_SECONDS, check=True
            )
            lines = done.stdout.decode("utf-8", "replace").splitlines() or [""]
            versions[tool] = next((line for line in lines if "release" in line), lines[0])[:200]
    return Tools(versions=versions | _bazel())


def _bazel() -> dict[str, str]:
    """It is not run, since Bazelisk would answer by downloading it."""
    path = shutil.which("bazel")
    return {"bazel": f"{path} (not run)"} if path else {}
