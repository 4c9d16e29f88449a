from collections.abc import Iterator
from statistics import median

from ...recording.events.sessions import Graph, GraphGrowth
from ...recording.model import Process, Recording
from ...recording.vocabulary import Area
from ..analysis import footprints
from ..analysis.session_sites import require_sessions
from ..catalog import Rule
from ..types import Fact, Finding, Related
from ..units import count, duration, listing, number

EXPLANATION = """\
A graph only grows. A TensorFlow call inside a loop, even one as small as `x + 1`, `t[0]`,
`v.assign(...)` or `Saver()`, adds ops that are never freed. The session then prepares the
whole graph again before its next run, so each step costs more than the one before.
Profilers blame the `sess.run` line, but the cause is the line that adds the ops.

Build the ops once, and feed what changes:

    box = tf.placeholder(tf.int32, [3])
    patch = tf.slice(image, box, [32, 32, 3])
    for corner in corners:
        sess.run(patch, {box: corner})

`sess.graph.finalize()` before the loop turns any further addition into an error.

The rule fires when one call stack adds ops in five or more gaps between runs, however far
apart. It leaves alone a short loop during set-up, and a few stages that each build new
variables and then train them.
"""

# Set-up, evaluation and saving add ops two or three times. Five times means a loop.
MIN_ADDITIONS = 5
# Layer-wise training and cross-validation add new variables about ten times at most.
MAX_STAGES = 12
# Such a stage is then trained. With fewer runs than this, a model is being built for each item.
MIN_RUNS_PER_STAGE = 10
# Loading weights one by one costs little if there are fewer than this.
MAX_SETUP_ADDITIONS = 50
# Additions count as set-up only if they end within this first part of the graph's runs.
SETUP_SHARE_OF_RUNS = 0.25

_CURES = (
    ({"SaveV2", "RestoreV2"}, "create the Saver once, before the loop, and call only its save() or restore() in it"),
    (
        {"VarHandleOp", "VariableV2"},
        "build the model and its optimizer once, before the loop; if each pass needs "
        "a new one, build it in a new tf.Graph()",
    ),
    (
        {"Assign", "AssignVariableOp", "AssignAdd", "AssignAddVariableOp"},
        "build the assign ops once, before the "
        "loop, from placeholders if the value comes from Python, and only run them in it",
    ),
)
_GENERAL_CURE = "build these ops once, before the loop, and feed what changes through a placeholder"


def check(recording: Recording) -> Iterator[Finding]:
    require_sessions(recording)
    for process, graph in recording.each(Graph):
        leaks = [
            growth
            for growth in process.all(GraphGrowth)
            if growth.graph == graph.graph and growth.times >= MIN_ADDITIONS and not _is_setup(growth, graph)
        ]
        for cause in _by_cause(leaks):
            yield _finding(recording, process, graph, cause)


def _is_setup(growth: GraphGrowth, graph: Graph) -> bool:
    # The first stage may have been built before the first run.
    staged = growth.times <= graph.stages + 1 <= MAX_STAGES + 1 and _gap(growth) >= MIN_RUNS_PER_STAGE
    early = growth.times < MAX_SETUP_ADDITIONS and growth.last_run <= SETUP_SHARE_OF_RUNS * graph.runs
    return staged or (early and _gap(growth) < MIN_RUNS_PER_STAGE)


def _gap(growth: GraphGrowth) -> float:
    """Runs from one addition to the next."""
    return (growth.last_run - growth.first_run) / (growth.times - 1)


def _by_cause(leaks: list[GraphGrowth]) -> list[list[GraphGrowth]]:
    """Lines that add ops in step with each other, or under one call, are one mistake. Largest first."""
    causes: list[list[GraphGrowth]] = []
    for growth in sorted(leaks, key=lambda growth: -growth.ops):
        cause = next((cause for cause in causes if any(_together(growth, other) for other in cause)), None)
        if cause is None:
            causes.append([growth])
        else:
            cause.append(growth)
    return causes


def _together(one: GraphGrowth, other: GraphGrowth) -> bool:
    overlap = one.first_run <= other.last_run and other.first_run <= one.last_run
    in_step = overlap and abs(one.times - other.times) <= 1
    same_call = len(one.stack) > 1 and one.stack[1:] == other.stack[1:]
    return in_step or same_call or one.stack[:1] == other.stack[:1]


def _finding(recording: Recording, process: Process, graph: Graph, cause: list[GraphGrowth]) -> Finding:
    worst = cause[0]
    ops = sum(growth.ops for growth in cause)
    gap = _gap(worst)
    ops_each_time = sum(growth.ops / growth.times for growth in cause if growth.times >= worst.times / 2)
    rate = "on every run" if round(gap, 1) <= 1 else f"every {number(round(gap, 1 if gap < 10 else None))} runs"
    facts = [
        Fact(
            "ops",
            f"{graph.ops_first_run:,} -> {graph.ops_last_run:,} over {count(graph.runs, 'run')}",
            [point.ops for point in graph.points],
        )
    ]
    times = [point.run_seconds for point in worst.points]
    early, late = (median(times[:3]), median(times[-3:])) if times else (None, None)
    if early is not None and late is not None:
        facts.append(Fact("run time", f"{duration(early)} -> {duration(late)} after an addition", times))
    facts.append(Fact("cost", f"{duration(worst.run_seconds)} in {count(worst.times, 'run')} after an addition"))
    op_types = list(dict.fromkeys(name for growth in cause for name in growth.op_types))
    facts.append(Fact("added", listing(op_types)))
    others = {growth.stack[0]: growth for growth in reversed(cause) if growth.stack[:1] not in ((), worst.stack[:1])}
    return Finding(
        "warning",
        f"the graph gains {count(ops_each_time, 'op')} {rate}",
        fix=next((cure for types, cure in _CURES if types & set(worst.op_types)), _GENERAL_CURE),
        stack=worst.stack,
        related=[
            Related(line, f"adds {number(growth.ops / growth.times)} of them")
            for line, growth in sorted(others.items(), key=lambda item: -item[1].ops)[:5]
        ],
        evidence={
            "graph": recording.graph_id(process, graph.graph),
            "ops_per_run": round(ops_each_time / max(gap, 1), 6),
            "ops_per_addition": round(ops_each_time, 2),
            "additions": worst.times,
            "ops_added": ops,
            "op_types": op_types,
            "runs": graph.runs,
            "early_run_seconds": early,
            "late_run_seconds": late,
            "affected_runs_seconds": worst.run_seconds,
        },
        facts=facts,
        processes=[process.id],
        cost_seconds=worst.run_seconds,
        explains={"bytes": footprints.of_growth(graph, worst.times, ops)},
    )


RULE = Rule(
    name="graph-growth",
    summary="a graph keeps gaining ops between runs",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.SESSIONS, Area.GRAPHS),
)
