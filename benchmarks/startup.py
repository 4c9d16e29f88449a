"""How long whole commands take. docs/figures.md gives the results."""

import compileall
import statistics
import subprocess
import sys
import time
from pathlib import Path

from tabulate import tabulate

TFDOCTOR = str(Path(sys.executable).with_name("tfdoctor"))
ONE_OP = "import tensorflow as tf; tf.add(1.0, 2.0)"
ROUNDS = 7
COMMANDS = {
    "bare: import TensorFlow, run one op": [sys.executable, "-c", ONE_OP],
    "tfdoctor run, the same": [TFDOCTOR, "run", "-c", ONE_OP],
    "tfdoctor devices": [TFDOCTOR, "devices"],
    "tfdoctor threads": [TFDOCTOR, "threads"],
    "tfdoctor env": [TFDOCTOR, "env"],
    "tfdoctor --help": [TFDOCTOR, "--help"],
}


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


def main() -> None:
    # As pip does on installing. A checkout may have no bytecode yet.
    compileall.compile_dir(Path(__file__).parent.parent / "tfdoctor", quiet=1)
    rounds = [[seconds(command) for command in COMMANDS.values()] for _ in range(ROUNDS)]
    rows = [
        [name, statistics.median(row[i] for row in rounds), statistics.median(row[i] / row[0] for row in rounds)]
        for i, name in enumerate(COMMANDS)
    ]
    print(tabulate(rows, ["command", "median seconds", "ratio to bare"], floatfmt=".3f"))


if __name__ == "__main__":
    main()
