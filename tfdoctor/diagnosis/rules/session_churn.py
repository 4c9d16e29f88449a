from collections.abc import Iterator

from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.logs import sessions_per_process
from ..analysis.session_sites import SiteTotals, require_sessions, session_sites
from ..catalog import Rule
from ..types import Fact, Finding
from ..units import count, duration

EXPLANATION = """\
Opening a session creates its devices, and its first run optimises and places the graph.
A session that serves a run or two pays for that every time, and its variables have to be
initialised or restored again. A new graph and session for each item does stop a graph from
growing, but typically costs ten times as much as building once.

Build the graph once, with placeholders for what changes, and open one session around the
loop.

On a GPU, TensorFlow logs a line about creating its device for each session. That line is
harmless in itself.
"""

# Below this, the sessions are stages or checkpoints, and their set-up is a one-off cost.
MIN_SESSIONS = 10
# This is lower than for a run, because a pasted log is usually cut short. It must stay above three: listing the devices
# and starting Keras can announce a GPU that often.
MIN_LOGGED_SESSIONS = 5
# Initialising, restoring, and a run or two of real work.
MAX_RUNS_PER_SESSION = 4
# MonitoredSession and similar wrappers make this many runs by themselves.
MANAGER_RUNS = 5


def check(recording: Recording) -> Iterator[Finding]:
    require_sessions(recording)
    for totals in session_sites(recording):
        site = totals.site
        allowed = MAX_RUNS_PER_SESSION + (MANAGER_RUNS if site.managed else 0)
        if site.opened >= MIN_SESSIONS and 0 < totals.runs <= allowed * site.opened and not totals.piles_up:
            yield _finding(totals)


def check_log(recording: Recording) -> Iterator[Finding]:
    sessions = sessions_per_process(recording)
    if sessions >= MIN_LOGGED_SESSIONS:
        yield Finding(
            "warning",
            f"a GPU is set up {sessions:,} times, which means a new session each time",
            fix="if that is one for each item, build one graph with placeholders, and open one session before the loop",
            evidence={"sessions": sessions},
        )


def _finding(totals: SiteTotals) -> Finding:
    site = totals.site
    runs_each = totals.runs / site.opened
    new_graphs = site.graphs > site.opened / 2
    return Finding(
        "warning",
        f"{site.opened:,} sessions are opened, for {count(runs_each, 'run')} each",
        fix=(
            "build one graph with placeholders for what changes, and open one session before the loop"
            if new_graphs
            else "open one session before the loop, and use it for every run"
        ),
        stack=site.stack,
        evidence={
            "sessions": site.opened,
            "graphs": site.graphs,
            "runs_per_session": round(runs_each, 2),
            "setup_seconds": site.setup_seconds,
        },
        facts=[
            Fact("sessions", f"{site.opened:,}, on {count(site.graphs, 'graph')}"),
            Fact(
                "cost",
                f"{duration(site.setup_seconds)} in opening, first runs and closing "
                f"({duration(site.setup_seconds / site.opened)} each)",
            ),
        ],
        processes=[totals.process.id],
        cost_seconds=site.setup_seconds,
    )


RULE = Rule(
    name="session-churn",
    summary="sessions are opened over and over for a run or two each",
    explanation=EXPLANATION,
    check=check,
    check_log=check_log,
    needs=(Area.SESSIONS,),
)
