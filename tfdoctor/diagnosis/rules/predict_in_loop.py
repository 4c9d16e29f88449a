from collections.abc import Iterator

from ...recording.events.models import PredictSite
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..analysis.phases import of_the_run, run_share
from ..catalog import NotApplicable, Rule
from ..types import Effect, Fact, Finding
from ..units import count, duration

EXPLANATION = """\
`Model.predict` is made for large inputs. Each call builds a tf.data pipeline, an iterator and its
callbacks, which takes tens of milliseconds whatever the input. For one row, that is a hundred times
the model's own work.

Call the model itself, or `predict_on_batch`, which runs the traced step and nothing else:

    action = model(state, training=False).numpy()

If the inputs do not depend on each other, gather them and call `predict` once.

`fit` and `evaluate` pay the same for each call. For one batch or less, as in Q-learning, use
`train_on_batch` and `test_on_batch`, which do the same single step.

The rule measures the time that such a call spends outside the model's step, and fires when that is
a real share of the loop. It adds up the lines of a process that make these calls often, so a preview
after each epoch is reported only if another such line is slow.
"""

# Each call wastes some tens of milliseconds, so fewer calls than this waste less than a second.
MIN_SMALL_CALLS = 14
# If predict's overhead is a smaller share of the loop's time, removing it would hardly be noticed.
MIN_SHARE_OF_LOOP = 0.2
# Lines of one loop are called about as often and for as long: within this factor.
LIKE_FACTOR = 3

_CURES = {
    "predict": "use model.predict_on_batch(x) or model(x, training=False), or gather the rows and predict once",
    "fit": "use model.train_on_batch(x, y), which makes the same step, or gather the rows and fit once",
    "evaluate": "use model.test_on_batch(x, y), or gather the rows and evaluate once",
}


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(PredictSite):
        raise NotApplicable("the program did not call predict, fit or evaluate in eager code")
    for process, site in recording.each(PredictSite):
        # Several lines in one loop, as in Q-learning, each have a part of its time.
        together = sum(other.overhead_seconds for other in process.all(PredictSite) if _in_one_loop(site, other))
        if not _repeats(site) or together < MIN_SHARE_OF_LOOP * site.span_seconds:
            continue
        rows, each = site.small_rows / site.small_calls, site.seconds / site.small_calls
        overhead = site.overhead_seconds / site.small_calls
        lost = f"{duration(site.overhead_seconds)} of the loop's {duration(site.span_seconds)}"
        yield Finding(
            "warning",
            f"{site.method} is called {_small_calls(site):,} times, on {count(rows, 'row')} each",
            fix=_CURES.get(site.method, _CURES["predict"]),
            stack=site.stack,
            evidence={
                "method": site.method,
                "calls": site.calls,
                "small_calls": _small_calls(site),
                "rows_per_call": rows,
                "per_call_seconds": each,
                "lost_seconds": site.overhead_seconds,
                "run_share": run_share(process, site.overhead_seconds),
            },
            facts=[
                Fact("each call", f"{duration(each)}, of which the model takes {duration(each - overhead)}"),
                Fact(
                    "cost",
                    lost + of_the_run(process, site.overhead_seconds),
                ),
            ],
            processes=[process.id],
            cost_seconds=site.overhead_seconds,
            explains={"seconds": site.overhead_seconds},
            effect=Effect(("model-churn",), "repeats", site.small_calls),
        )


def _repeats(site: PredictSite) -> bool:
    return site.small_calls >= MIN_SMALL_CALLS


def _small_calls(site: PredictSite) -> int:
    return site.small_calls + site.first_is_small


def _in_one_loop(site: PredictSite, other: PredictSite) -> bool:
    pairs = (site.small_calls, other.small_calls), (site.span_seconds, other.span_seconds)
    return _repeats(other) and all(max(pair) <= LIKE_FACTOR * min(pair) for pair in pairs)


RULE = Rule(
    name="predict-in-loop",
    summary="predict, fit or evaluate is called over and over on tiny inputs",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.KERAS, Area.FUNCTIONS),
)
