"""Measures the pools of a fresh process, by running a probe under the agent."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

from ..probes.cpus import read_cpu_limits, read_thread_variables
from ..probes.runner import run_probe
from ..recording.manifest import probed
from ..recording.model import Launch
from ..recording.reader import read_launch
from ..recording.settings import AgentSettings
from ..recording.vocabulary import Subject
from .target import Target


def survey_pools(python: str, intra: int = 0, inter: int = 0) -> Launch:
    threadpoolctl = find_spec("threadpoolctl")
    with tempfile.TemporaryDirectory(prefix="tfdoctor-") as folder:
        variables = Target([python], python).environment(AgentSettings(folder))
        arguments = (str(intra), str(inter), str(threadpoolctl and threadpoolctl.origin))
        found = run_probe(python, "pools", *arguments, variables=variables)
        launch = probed(Subject.THREADS, python, [read_cpu_limits(), read_thread_variables(), *found])
        launch.streams = read_launch(Path(folder), launch.manifest).streams
    return launch
