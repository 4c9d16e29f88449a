"""What a very long run costs in disk, memory and the report's time. docs/figures.md gives the results."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabulate import tabulate

SCRIPT = str(Path(__file__).parent / "workloads" / "long_runs.py")
TFDOCTOR = [sys.executable, "-m", "tfdoctor"]
CASES = [("steps", 100_000), ("steps", 1_000_000), ("sessions", 10_000), ("traces", 10_000), ("ops", 200_000)]


def measure(name: str, count: int, folder: Path) -> list[str]:
    wrappers = ([sys.executable], [*TFDOCTOR, "run", "--python", sys.executable, "--record", str(folder)])
    both = [
        subprocess.Popen([*wrapper, SCRIPT, name, str(count)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for wrapper in wrappers
    ]
    bare, wrapped = (int(process.communicate()[0]) for process in both)
    start = time.perf_counter()
    report = json.loads(subprocess.check_output([*TFDOCTOR, "report", "--format", "json", folder]))
    return [
        f"{count:,} {name}",
        f"{sum(path.stat().st_size for path in folder.iterdir()) / 1e6:.1f} MB",
        f"{(wrapped - bare) * 1024 / 1e6:+.0f} MB",
        f"{time.perf_counter() - start:.2f} s",
        ", ".join(finding["rule"] for finding in report["findings"]),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [measure(name, count, Path(folder, f"{name}-{count}")) for name, count in CASES]
    print(tabulate(rows, ["run", "recording", "peak memory over bare", "report", "findings"]))


if __name__ == "__main__":
    main()
