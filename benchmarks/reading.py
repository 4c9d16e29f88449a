"""How fast large inputs are read: logs of 100 MB, and the recordings of 256 workers."""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tabulate import tabulate

ROOT = Path(__file__).parent.parent
LOG_BYTES = 100 * 10**6
WORKERS = 256


def measure(*arguments: object) -> list[str]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "tfdoctor", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return [f"{time.perf_counter() - start:.1f} s", f"{usage.ru_maxrss / 1024:.0f} MiB"]


def log_of(folder: Path, lines: Callable[[], str]) -> Path:
    with open(folder / "large.log", "w") as log:
        while log.tell() < LOG_BYTES:
            log.write("".join(lines() for _ in range(20)))
    return folder / "large.log"


def workers(folder: Path) -> Path:
    for number in range(WORKERS):
        shutil.unpack_archive(ROOT / "tests/samples/recording-v1.zip", folder / "job" / str(number))
    return folder / "job"


def main() -> None:
    samples = "".join(path.read_text() for path in (ROOT / "tests/samples/logs").iterdir())
    token = random.Random(0).getrandbits
    logs = {
        "the samples, repeated": lambda: samples,
        "short messages, all distinct": lambda: f"W a{token(20)}.cc:1] {token(60):x} went wrong\n",
        "a program's output, with a prefix": lambda: f"[worker-3]: step {token(20)} loss 0.{token(20)}\n",
    }
    with tempfile.TemporaryDirectory() as name:
        rows = [[f"logs: {label}", *measure("logs", log_of(Path(name), lines))] for label, lines in logs.items()]
        rows.append([f"report: {WORKERS} workers", *measure("report", workers(Path(name)))])
    print(tabulate(rows, ["input", "time", "peak memory"]))


if __name__ == "__main__":
    main()
