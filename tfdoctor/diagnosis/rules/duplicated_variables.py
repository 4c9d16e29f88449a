from collections.abc import Iterator

from ...recording.events.sessions import VariableCopies
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.session_sites import require_sessions, session_sites
from ..catalog import Rule
from ..types import Fact, Finding, Related
from ..units import MIB, size

EXPLANATION = """\
A graph describes variables; a session holds their values. Sessions on one graph share that
graph, but each one that initialises or restores a variable has a copy of its own. The copies
take memory, and an update through one session is not seen through another.

`Session.run` is thread-safe, so threads can share one session. Open it once and pass it to
them. If the copies are meant to differ, as with an ensemble, use `--ignore duplicated-variables`.

The rule counts the variables that each open session has given a value. Sessions that are
never open together, and sessions on a remote server, hold no duplicates.
"""

# Less than this is nothing beside the hundreds of MiB that TensorFlow itself takes.
MIN_DUPLICATED_BYTES = 16 * MIB


def check(recording: Recording) -> Iterator[Finding]:
    require_sessions(recording)
    leaks = {(totals.process, totals.site.stack[:1]) for totals in session_sites(recording) if totals.piles_up}
    for process, copies in recording.each(VariableCopies):
        if copies.duplicated_bytes < MIN_DUPLICATED_BYTES or (process, copies.stack[:1]) in leaks:
            continue
        first = copies.first_stack[:1] if copies.first_stack[:1] != copies.stack[:1] else ()
        yield Finding(
            "warning",
            f"{copies.sessions} sessions on one graph each hold their own {size(copies.copy_bytes)} of variables",
            fix="open one session and share it; Session.run is thread-safe",
            stack=copies.stack,
            related=[Related(line, "opens the session with the first copy") for line in first],
            evidence={
                "graph": recording.graph_id(process, copies.graph),
                "sessions": copies.sessions,
                "variable_bytes": copies.copy_bytes,
                "duplicated_bytes": copies.duplicated_bytes,
                "largest_variable": copies.largest,
            },
            facts=[
                Fact("cost", f"{size(copies.duplicated_bytes)} in extra copies"),
                Fact("largest", copies.largest),
            ],
            processes=[process.id],
        )


RULE = Rule(
    name="duplicated-variables",
    summary="live sessions on one graph each hold a copy of large variables",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.SESSIONS, Area.GRAPHS, Area.VARIABLES),
    tables=("sessions",),
)
