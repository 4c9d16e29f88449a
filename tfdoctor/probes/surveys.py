"""The sets of probes behind the commands that examine the machine and the install."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from ..recording.events.base import Event
from ..recording.events.placement import KernelQuestion
from .environment import read_tools, read_variables
from .machine import read_machine
from .nvml import read_driver
from .runner import run_probe


def survey_devices(python: str) -> list[Event]:
    # The driver is read first, so that the probe's own context is not among the card's tenants.
    driver = read_driver()
    found = _together(lambda: run_probe(python, "devices"), lambda: run_probe(python, "cuda"))
    return [read_machine(), driver, *found]


def survey_install(python: str) -> list[Event]:
    found = _together(
        lambda: run_probe(python, "importing"),
        lambda: [*run_probe(python, "install"), read_driver(), read_tools()],
    )
    return [read_machine(), read_variables(), *found]


def survey_kernels(python: str, op_types: Sequence[str], models: Sequence[str]) -> list[Event]:
    return [KernelQuestion(op_types=list(op_types), models=list(models)), *run_probe(python, "kernels", *models)]


def _together(*probes: Callable[[], list[Event]]) -> list[Event]:
    with ThreadPoolExecutor(len(probes)) as pool:
        return [event for future in [pool.submit(probe) for probe in probes] for event in future.result()]
