from collections.abc import Iterator

from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis import footprints
from ..analysis.session_sites import require_sessions, session_sites
from ..catalog import Rule
from ..types import Fact, Finding
from ..units import size

EXPLANATION = """\
A session holds its variables, its queues and its prepared graphs until it is closed or
garbage-collected. When objects that own a session are kept in a list or a cache, the
sessions stay open and their memory piles up.

Close each session when its work is done, with `with tf.Session() as sess:` or `sess.close()`,
and keep the results and not the object. Or open one session, and run the initialiser again
to start afresh.

The rule fires when five or more sessions from one line are open together, the program does
not close them, and it has moved on from most. An ensemble whose sessions all stay in use is
left alone.
"""


def check(recording: Recording) -> Iterator[Finding]:
    require_sessions(recording)
    for totals in session_sites(recording):
        if not totals.piles_up:
            continue
        site = totals.site
        held = site.open_peak * totals.variable_bytes
        facts = [Fact("sessions", f"{site.opened:,} opened, {site.closed_by_script:,} closed by the program")]
        if held:
            facts.append(Fact("variables", f"up to {size(held)} ({size(totals.variable_bytes)} in each)"))
        yield Finding(
            "warning",
            f"open sessions pile up: {site.open_peak:,} at once",
            fix="close each session when its work is done, or open one and reuse it",
            stack=site.stack,
            evidence={
                "sessions": site.opened,
                "open_peak": site.open_peak,
                "closed": site.closed_by_script,
                "variable_bytes": totals.variable_bytes,
                "held_bytes": held,
            },
            facts=facts,
            processes=[totals.process.id],
            cost_seconds=site.setup_seconds,
            explains={"bytes": held + footprints.of_sessions(totals.process, site.open_peak)},
        )


RULE = Rule(
    name="session-leak",
    summary="open sessions pile up",
    explanation=EXPLANATION,
    check=check,
    is_trend=True,
    needs=(Area.SESSIONS,),
    tables=("sessions",),
)
