"""Reads the CPU and memory limits that control groups put on a process, through every enclosing group."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .machine import read_text

# Version 1 writes a huge number for "no limit".
_UNLIMITED_BYTES = 1 << 60
# Version 2, and version 1.
_KILL_FILES = ("memory.events", "memory.oom_control")


def cpu_quota(pid: int | str = "self", root: Path = Path("/")) -> tuple[float, Path] | None:
    """The tightest quota, in CPUs, and the file that sets it."""
    quotas = []
    for folder in _groups("cpu", pid, root):
        for file, text in (
            (folder / "cpu.max", read_text(folder / "cpu.max")),
            (
                folder / "cpu.cfs_quota_us",
                f"{read_text(folder / 'cpu.cfs_quota_us')} {read_text(folder / 'cpu.cfs_period_us')}",
            ),
        ):
            if numbers := re.fullmatch(r"\s*([1-9]\d*)\s+([1-9]\d*)\s*", text):
                quotas.append((int(numbers[1]) / int(numbers[2]), file))
    return min(quotas, default=None)


def memory_limit(pid: int | str = "self", root: Path = Path("/")) -> tuple[int, Path] | None:
    """The tightest limit, in bytes, and the folder of its group."""
    limits = [
        (int(text), folder)
        for folder in _groups("memory", pid, root)
        for name in ("memory.max", "memory.limit_in_bytes")
        if (text := read_text(folder / name).strip()).isdecimal() and int(text) < _UNLIMITED_BYTES
    ]
    return min(limits, default=None)


def memory_in_use(folder: Path) -> int | None:
    """What the group holds that the kernel cannot simply drop."""
    held = re.search(r"^(?:anon|total_rss) (\d+)", read_text(folder / "memory.stat"), re.M)
    return int(held[1]) if held else None


def memory_kills(root: Path = Path("/")) -> tuple[int, bool] | None:
    """How many processes the kernel has killed for memory, and whether that count is this process's group's.

    Where the group keeps no count, it is the whole machine's.
    """
    own = [folder / name for folder in _groups("memory", "self", root) for name in _KILL_FILES]
    for file in (*own, root / "proc/vmstat"):
        if found := re.search(r"^oom_kill (\d+)", read_text(file), re.M):
            return int(found[1]), file in own
    return None


def _groups(controller: str, pid: int | str, root: Path) -> Iterator[Path]:
    memberships = [line.split(":", 2) for line in read_text(root / f"proc/{pid}/cgroup").splitlines()]
    for line in read_text(root / "proc/self/mountinfo").splitlines():
        fields, _, source = (part.split() for part in line.partition(" - "))
        if len(fields) < 5 or len(source) < 3:
            continue
        if source[0] == "cgroup2":
            wanted = ""
        elif source[0] == "cgroup" and controller in source[2].split(","):
            wanted = controller
        else:
            continue
        mount = root / _unescaped(fields[4]).lstrip("/")
        for membership in memberships:
            if len(membership) == 3 and wanted in membership[1].split(","):
                # A container is often given only its own group, mounted as if it were the top.
                group, top = PurePosixPath(membership[2]), _unescaped(fields[3])
                inside = (
                    group.relative_to(top) if group.is_relative_to(top) and ".." not in group.parts else PurePosixPath()
                )
                yield from (mount / part for part in (inside, *inside.parents))


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)
