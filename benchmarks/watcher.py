"""The CPU time that the watcher and its sampler take as a run goes on. docs/figures.md gives the results."""

import argparse
import time

from overhead import WRAPPERS, Loop
from tabulate import tabulate

# The ends of the periods, in seconds from the first step.
PERIODS = (15, 60, 150)
BLOCK_STEPS = 100


def measure(workload: str) -> list[str]:
    loop, shares = Loop(WRAPPERS["tfdoctor"], workload), []
    try:
        loop.block(1)
        started = time.perf_counter()
        for end in PERIODS:
            since, spent = time.perf_counter(), loop.outer_cpu_seconds()
            while time.perf_counter() - started < end:
                loop.block(BLOCK_STEPS)
            shares.append((loop.outer_cpu_seconds() - spent) / (time.perf_counter() - since))
    finally:
        loop.close()
    return [workload, *(f"{share:.1%}" for share in shares)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=["function", "fit"])
    rows = [measure(workload) for workload in parser.parse_args().workloads]
    print(tabulate(rows, ["loop", *(f"of a core, to {end} s" for end in PERIODS)]))


if __name__ == "__main__":
    main()
