"""Which versions of Python, TensorFlow and other packages work together."""

import re
from dataclasses import dataclass


def version_numbers(text: str | None) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,9}", text or "")[:3])


@dataclass(frozen=True)
class Breakage:
    """TensorFlow from `first` to `last` fails beside `package` outside `wanted`, though its metadata allows that."""

    first: tuple[int, int]
    last: tuple[int, int]
    package: str
    wanted: str
    source: str
    system: str | None = None
    change: str | None = None


_ISSUES = "https://github.com/tensorflow/tensorflow/issues/"
BREAKAGES = (
    Breakage((1, 0), (2, 17), "numpy", "<2", f"{_ISSUES}90245"),
    Breakage((1, 0), (2, 7), "protobuf", "<3.21", f"{_ISSUES}56266"),
    Breakage((2, 18), (2, 99), "tensorflow-metal", ">1.1.0", f"{_ISSUES}84167", "Darwin", "tensorflow<2.18"),
    Breakage((2, 20), (2, 20), "pyarrow", "!=21.*", f"{_ISSUES}98563", "Darwin", "tensorflow<2.20"),
)

# The first and last TensorFlow with a wheel for each Python 3.
WHEELS = {
    7: ("1.13", "2.11"),
    8: ("2.2", "2.13"),
    9: ("2.5", "2.20"),
    10: ("2.8", "2.22"),
    11: ("2.12", "2.22"),
    12: ("2.16", "2.22"),
    13: ("2.20", "2.22"),
    14: ("2.22", "2.22"),
}
LAST_FOR_INTEL_MAC = "2.16"
