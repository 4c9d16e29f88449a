"""What tfdoctor adds to a tight loop. docs/figures.md gives the method and the results."""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

from tabulate import tabulate

LOOPS = str(Path(__file__).parent / "workloads" / "loops.py")
BLOCK_SECONDS = 0.02
WARM_UP_SECONDS = 1.0
WRAPPERS = {
    "control": ["env", sys.executable],
    "tfdoctor": [sys.executable, "-m", "tfdoctor", "run", "--python", sys.executable],
}


class Loop:
    """A live process, pinned to one core, that runs a block of steps when asked."""

    def __init__(self, wrapper: list[str], workload: str) -> None:
        core = max(os.sched_getaffinity(0))
        self._process = subprocess.Popen(
            [*wrapper, LOOPS, workload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            bufsize=1,
            env={**os.environ, "PYTHONHASHSEED": "0"},
            preexec_fn=lambda: os.sched_setaffinity(0, {core}),
        )

    def block(self, steps: int) -> float:
        assert self._process.stdin and self._process.stdout
        print(steps, file=self._process.stdin)
        return next(float(line.split()[1]) for line in self._process.stdout if line.startswith("block "))

    def warm_up(self) -> float:
        """Returns the seconds that a step takes."""
        self.block(1)
        steps = 1
        while (seconds := self.block(steps)) < WARM_UP_SECONDS / 2:
            steps *= 2
        return seconds / steps

    def close(self) -> None:
        self._process.communicate()


def compare(wrapper: list[str], workload: str, blocks: int) -> tuple[float, float, float]:
    """The bare step's seconds, the median ratio of neighbouring blocks, and the ratio of their sums."""
    bare, wrapped = Loop([sys.executable], workload), Loop(wrapper, workload)
    wrapped.warm_up()
    steps = max(1, round(BLOCK_SECONDS / bare.warm_up()))
    times: dict[Loop, list[float]] = {bare: [], wrapped: []}
    for index in range(blocks):
        for loop in (bare, wrapped) if index % 2 else (wrapped, bare):
            times[loop].append(loop.block(steps))
    bare.close()
    wrapped.close()
    ratios = [slow / fast for slow, fast in zip(times[wrapped], times[bare], strict=True)]
    return statistics.median(times[bare]) / steps, statistics.median(ratios), sum(times[wrapped]) / sum(times[bare])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=["session", "function", "eager", "iterator", "fit"])
    parser.add_argument("--wrappers", nargs="+", default=list(WRAPPERS), choices=list(WRAPPERS))
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--blocks", type=int, default=200)
    options = parser.parse_args()
    rows = []
    for workload in options.workloads:
        for name in options.wrappers:
            results = [compare(WRAPPERS[name], workload, options.blocks) for _ in range(options.pairs)]
            step, ratio, sums = map(statistics.median, zip(*results, strict=True))
            rows.append([workload, name, f"{step * 1e6:,.0f} us", f"{ratio:.3f}", f"{sums:.3f}"])
    print(tabulate(rows, ["loop", "wrapper", "bare step", "median ratio", "ratio of sums"], disable_numparse=True))


if __name__ == "__main__":
    main()
