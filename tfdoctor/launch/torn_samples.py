"""Makes up for the samples that are lost by reading a process without pausing it.

A stack that changes while it is read gives an error, or frames that are nonsense. That happens to Python code that
makes many short calls, where it can be a third of the samples, and never to a thread inside one long call. The
first kind shows as stacks that are seen only once or twice, so those stand in for the lost samples.
"""

from collections import Counter

from .py_spy import Samples, SpyFrame

Stack = tuple[int, ...]

# A stack that is seen this often in a window is no accident.
STEADY_SAMPLES = 3
# A few rare stacks cannot speak for a great many lost samples.
MAX_LOST_PER_SAMPLE = 4
# Without this limit, a few very deep stacks, such as those of building a model, would take most of them.
MAX_DEPTH = 16
_MAX_LINE = 1_000_000
_FIRST_FRAMES = ("<module>", "_run_module_as_main", "_bootstrap", "_shutdown")


def main_thread_shares(samples: Samples) -> dict[Stack, float]:
    """Each stack's share of the window."""
    counts = Counter(sound(samples.main, samples.frames))
    for stack, times in list(counts.items()):
        if times < STEADY_SAMPLES and not samples.frames[stack[0]].name.endswith(_FIRST_FRAMES):
            del counts[stack]
    lost = samples.failed + len(samples.main) - counts.total()
    # A deeper stack takes longer to read, and is lost more often.
    rare = {stack: n * min(len(stack), MAX_DEPTH) ** 2 for stack, n in counts.items() if n < STEADY_SAMPLES}
    lost, weight = min(lost, MAX_LOST_PER_SAMPLE * len(rare)), sum(rare.values()) or 1
    total = counts.total() + lost
    return {stack: (times + lost * rare.get(stack, 0) / weight) / total for stack, times in counts.items()}


def sound(stacks: list[Stack], frames: list[SpyFrame]) -> list[Stack]:
    nonsense = {index for index, frame in enumerate(frames) if not _is_plausible(frame)}
    counts = Counter(stacks)
    return [stack for stack in stacks if counts[stack] >= STEADY_SAMPLES or nonsense.isdisjoint(stack[1:])]


def _is_plausible(frame: SpyFrame) -> bool:
    file = frame.file or ""
    is_file = file.endswith((".py", ">")) or "/" in file or "\\" in file
    return is_file and 0 <= (frame.line or 0) < _MAX_LINE and frame.name.isprintable() and file.isprintable()
