from collections.abc import Iterator

from ...recording.events.sessions import RepeatedFeed
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.session_sites import require_sessions
from ..catalog import Rule
from ..types import Fact, Finding
from ..units import count, size

EXPLANATION = """\
Variables stay in the session, on their device, between runs. A feed does not: it is converted
to the placeholder's dtype, usually copied, and sent to the device on every run. Feeding the same
large array again and again repeats that work for nothing.

Load it once into a variable:

    data_in = tf.placeholder(tf.float32, data.shape)
    data_var = tf.Variable(data_in, trainable=False, collections=[])
    sess.run(data_var.initializer, {data_in: data})

tfdoctor compares a sample of the array at every feed and a checksum of all of it now and then,
so it says that the array *appears* unchanged. A validation set that is fed once in many steps
is left alone.
"""

# A few runs on the same data are normal: to train, to evaluate and to predict.
MIN_REPEATS = 10
# About 50 ms of copying.
MIN_WASTED_BYTES = 100_000_000
# Below this the feed is an occasional evaluation, and not part of the step.
MIN_SHARE_OF_RUNS = 0.2


def check(recording: Recording) -> Iterator[Finding]:
    require_sessions(recording)
    feeds = sorted(recording.each(RepeatedFeed), key=lambda pair: -pair[1].array_bytes)
    for process, feed in feeds:
        wasted = feed.unchanged * feed.array_bytes
        if (
            feed.unchanged < max(MIN_REPEATS, MIN_SHARE_OF_RUNS * feed.graph_runs, feed.feeds / 2)
            or wasted < MIN_WASTED_BYTES
        ):
            continue
        alike = min(feed.unchanged + 1, feed.feeds)
        yield Finding(
            "warning",
            f"a {size(feed.array_bytes)} array that appears unchanged is fed {count(alike, 'time')}",
            fix="load the array into a variable once, before the loop; variables stay on the device between runs",
            stack=feed.stack,
            evidence={
                "tensor": feed.tensor,
                "array_bytes": feed.array_bytes,
                "feeds": feed.feeds,
                "unchanged_feeds": feed.unchanged,
                "repeated_bytes": wasted,
            },
            facts=[Fact("fed to", feed.tensor), Fact("cost", f"{size(wasted)} sent again")],
            processes=[process.id],
        )


RULE = Rule(
    name="repeated-feed",
    summary="a large array that appears unchanged is fed again and again",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.SESSIONS, Area.FEEDS),
    tables=("sessions",),
)
