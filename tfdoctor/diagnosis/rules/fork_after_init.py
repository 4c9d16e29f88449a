from collections.abc import Iterator

from ...recording.events.threads import Pool, UsedAfterFork
from ...recording.model import Recording
from ...recording.vocabulary import Area
from ..catalog import NotApplicable, Rule
from ..types import Finding, Related

EXPLANATION = """\
A fork copies the process's memory but only the calling thread. Once TensorFlow has started, a
forked child has pools whose threads do not exist, and a CUDA context that it may not use. Work
that it hands to a pool waits for ever. Small eager ops may run in the calling thread and seem to
work, until the data grows.

Start workers with the `spawn` method, or fork before TensorFlow's first op or session:

    if __name__ == "__main__":
        multiprocessing.get_context("spawn").Pool(4)

A spawned child imports the script anew. Without that guard it starts workers of its own, and the pool
hangs. It inherits no variables, so it must build or load its own model.

Importing TensorFlow before the fork is fine. So is a child that never uses it, or that goes on to
run another program, as with `subprocess`.
"""


def check(recording: Recording) -> Iterator[Finding]:
    if not recording.has(Pool):
        raise NotApplicable("TensorFlow's runtime never started")
    for process, use in recording.each(UsedAfterFork):
        yield Finding(
            "warning",
            "a child forked after TensorFlow had started goes on to use it, and can hang",
            fix="start the child with spawn; it imports the script anew, so put all but the imports and definitions "
            "under the guard, and let the child build or load its own model",
            snippet=[
                'if __name__ == "__main__":',
                '    context = multiprocessing.get_context("spawn")',
            ],
            stack=use.fork_stack,
            related=[
                *(Related(line, "started the runtime in the parent") for line in use.started_stack[:1]),
                *(Related(line, f"{use.use} in the child") for line in use.stack[:1]),
            ],
            evidence={"child_pid": process.start.pid, "use": use.use},
            processes=[process.id],
        )


RULE = Rule(
    name="fork-after-init",
    summary="a child forked after the runtime started goes on to use TensorFlow",
    explanation=EXPLANATION,
    check=check,
    needs=(Area.THREADS, Area.FORKS),
)
