"""Where the rules for traced functions draw their lines."""

import pytest

from tfdoctor.recording.events.functions import Compilations, CompiledShapes, TracedFunction

from ...support.synthetic import judge, retraced, spread


@pytest.mark.parametrize(
    ("retraces", "within", "calls", "cause", "found"),
    [
        (4, 1000, 1000, "python-number", False),
        (5, 100_000, 100_000, "python-number", True),
        (8, 1000, 1000, "shape", False),
        (9, 1000, 1000, "shape", True),
        (20, 100, 1000, "shape", False),
        (40, 100, 1000, "shape", True),
        (40, 100, 1000, "made-anew", False),
        (40, 0, 0, "shape", False),
    ],
    ids=["few", "slow", "sorted buckets", "lengths", "buckets", "too many buckets", "many layers", "exported"],
)
def test_retracing(retraces, within, calls, cause, found):
    assert judge(*retraced(retraces, within, calls, cause)).alarms == ["retracing"] * found


@pytest.mark.parametrize(
    ("number", "within", "seconds", "found"),
    [(9, 500, 1, True), (8, 500, 1, False), (12, 50, 1, False), (99, 500, 0.1, False)],
)
def test_recompilation(number, within, seconds, found):
    record = Compilations(
        number=1, calls=500, compilations=number, compile_seconds=seconds, points=spread(number, within)
    )
    answer = judge(TracedFunction(number=1, name="step"), record, CompiledShapes(number=1))
    assert answer.alarms == ["xla-recompilation"] * found
