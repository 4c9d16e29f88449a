"""How far the phases and hot lines are from what programs measure themselves. docs/figures.md gives the results."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tabulate import tabulate

SCRIPT = Path(__file__).parent / "workloads" / "self_timed.py"
WORKLOADS = ["session", "custom_loop", "eager_loop", "fit"]


def worst(truth: dict[str, float], found: dict[str, float], wall_seconds: float) -> str:
    """The largest error, in points of the run's wall time."""
    errors = {name: 100 * (found.get(name, 0) - seconds) / wall_seconds for name, seconds in truth.items()}
    name = max(errors, key=lambda name: abs(errors[name]))
    return f"{errors[name]:+.1f} ({name})"


def measure(python: str, workload: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "report.json")
        command = [sys.executable, "-m", "tfdoctor", "run", "--python", python, "-o", file, SCRIPT, workload]
        truth = json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
        report = json.loads(file.read_text())
    run, tables = report["runs"][0], report["tables"]
    phases = {row["phase"]: row["seconds"] for row in tables["phases"]}
    lines = {str(row["location"]["line"]): row["seconds"] for row in tables["hot_lines"] if not row["thread"]}
    errors = [worst(truth["phases"], phases, run["seconds"]), worst(truth["lines"], lines, run["seconds"])]
    return [run["tensorflow"], workload, f"{run['seconds']:.0f} s", *errors]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="*", default=[sys.executable])
    parser.add_argument("--workloads", nargs="+", default=WORKLOADS)
    options = parser.parse_args()
    rows = [measure(python, workload) for python in options.pythons for workload in options.workloads]
    print(tabulate(rows, ["TensorFlow", "program", "run", "worst phase", "worst line"], disable_numparse=True))


if __name__ == "__main__":
    main()
