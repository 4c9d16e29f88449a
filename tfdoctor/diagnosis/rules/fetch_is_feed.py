from collections.abc import Iterator

from ...recording.events.sessions import FetchIsFeed
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.session_sites import require_sessions
from ..catalog import Rule
from ..types import Fact, Finding
from ..units import count, listing, size

EXPLANATION = """\
When everything that a run fetches is also fed, the session hands the fed arrays straight back.
No op executes and nothing reaches a device, whichever kind of session it is. Timing such a run,
or watching GPU memory during it, measures nothing.

Fetch the tensor that is computed from the feed. A common cause is a Python name that was reused
for both the placeholder and the result.
"""


def check(recording: Recording) -> Iterator[Finding]:
    require_sessions(recording)
    for process, run in recording.each(FetchIsFeed):
        yield Finding(
            "warning",
            "this run fetches only what it feeds, so nothing executes",
            fix="fetch a tensor that is computed from the feed; as it is, the data never reaches a device",
            stack=run.stack,
            evidence={"tensors": run.tensors, "runs": run.runs, "fed_bytes": run.fed_bytes},
            facts=[
                Fact("fetched", listing(run.tensors)),
                Fact("returned", f"{size(run.fed_bytes)} as it was fed, in {count(run.runs, 'run')}"),
            ],
            processes=[process.id],
        )


RULE = Rule(
    name="fetch-is-feed",
    summary="a run fetches only what it feeds, so nothing executes",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.SESSIONS,),
)
