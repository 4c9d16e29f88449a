"""What tfdoctor and its peers add to a tight loop. docs/figures.md gives the method and the results."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from tabulate import tabulate

ROOT = Path(__file__).parent.parent
LOOPS = str(ROOT / "benchmarks" / "workloads" / "loops.py")
BLOCK_SECONDS = 0.02
WARM_UP_SECONDS = 2.0
WARM_UP_STEPS = 1_500
TIMED_STEPS = 100
PYTHON = sys.executable
WORKLOADS = ["session", "function", "eager", "fit"]
# Loops that do little but what the agent must look at every time. The peers are not run on them.
COSTLY_WORKLOADS = ["iterator", "fetch_lists", "short_sessions", "datasets", "deep_iterators"]
WRAPPERS = {
    "control": ["env", PYTHON],
    "tfdoctor": [PYTHON, "-m", "tfdoctor", "run", "--python", PYTHON],
    "py-spy": [str(Path(PYTHON).with_name("py-spy")), "record", "--output", "profile.svg", "--", PYTHON],
    "memray": [PYTHON, "-m", "memray", "run", "--quiet", "--force", "--output", "memray.bin"],
    "profiler": ["env", "LOOP_TOOL=profiler", PYTHON],
    "tfdbg2": ["env", "LOOP_TOOL=tfdbg2", PYTHON],
}


class Loop:
    """A live process, pinned to one core, that runs a block of steps when asked."""

    def __init__(self, wrapper: list[str], workload: str) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._process = subprocess.Popen(
            [*wrapper, LOOPS, workload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            bufsize=1,
            cwd=self._folder.name,
            env={**os.environ, "PYTHONHASHSEED": "0"},
        )

    def block(self, steps: int) -> float:
        assert self._process.stdin and self._process.stdout
        print(steps, file=self._process.stdin)
        return next(float(line.split()[1]) for line in self._process.stdout if line.startswith("block "))

    def warm_up(self) -> float:
        """Returns the seconds that a step takes."""
        self.block(WARM_UP_STEPS)
        # Timed only now, since first runs can be fifty times as slow, and would make the blocks far too short.
        seconds = self.block(TIMED_STEPS) / TIMED_STEPS
        self.block(round(max(WARM_UP_SECONDS / seconds, 1)))
        return seconds

    def outer_cpu_seconds(self) -> float:
        """Of the wrapper and of the samplers that it has started, running or ended."""
        wrapper = psutil.Process(self._process.pid)
        samplers = [child for child in wrapper.children() if child.name() == "py-spy"]
        return sum(sum(process.cpu_times()[:4]) for process in (wrapper, *samplers))

    def close(self) -> None:
        self._process.communicate()
        self._folder.cleanup()


def compare(wrapper: list[str], workload: str, blocks: int) -> tuple[float, float, float]:
    """The bare step's seconds, the median ratio of neighbouring blocks, and the ratio of sums."""
    bare, wrapped = Loop([PYTHON], workload), Loop(wrapper, workload)
    try:
        wrapped.warm_up()
        steps = max(1, round(BLOCK_SECONDS / bare.warm_up()))
        times: dict[Loop, list[float]] = {bare: [], wrapped: []}
        for index in range(blocks):
            for loop in (bare, wrapped) if index % 2 else (wrapped, bare):
                times[loop].append(loop.block(steps))
    finally:
        bare.close()
        wrapped.close()
    ratio = statistics.median(slow / fast for slow, fast in zip(times[wrapped], times[bare], strict=True))
    return statistics.median(times[bare]) / steps, ratio, sum(times[wrapped]) / sum(times[bare])


def row(workload: str, name: str, pairs: int, blocks: int) -> list[str]:
    try:
        results = [compare(WRAPPERS[name], workload, blocks) for _ in range(pairs)]
    except (StopIteration, BrokenPipeError):
        return [workload, name, "the loop fails under it"]
    step, ratio, sums = map(statistics.median, zip(*results, strict=True))
    return [workload, name, f"{step * 1e6:,.0f} us", f"{ratio:.3f}", f"{sums:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", default=[*WORKLOADS, *COSTLY_WORKLOADS])
    parser.add_argument("--wrappers", nargs="+", default=list(WRAPPERS), choices=list(WRAPPERS))
    parser.add_argument("--pairs", type=int, default=3, help="for tfdoctor and the control; each peer gets one")
    parser.add_argument("--blocks", type=int, default=200)
    parser.add_argument("--gpu", action="store_true", help="run on the tests' stand-in GPU")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.gpu:
            sys.path.insert(0, str(ROOT))
            from tests.standin import StandIn

            os.environ.update({name: value for name, value in StandIn(Path(folder)).gpu().items() if value})
        rows = [
            row(workload, name, options.pairs if name in ("control", "tfdoctor") else 1, options.blocks)
            for workload in options.workloads
            for name in options.wrappers
            if workload in WORKLOADS or name in ("control", "tfdoctor")
        ]
    headings = ["loop", "wrapper", "bare step", "median ratio", "ratio of sums"]
    print(tabulate(rows, headings, disable_numparse=True))


if __name__ == "__main__":
    main()
