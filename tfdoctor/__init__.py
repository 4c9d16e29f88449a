"""Diagnoses TensorFlow programs: the cause, the line and the cure."""

from __future__ import annotations

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    import os

    from .inprocess.watch import Watch

__version__ = "0.1.0"


def watch(record: str | os.PathLike[str] | None = None) -> Watch:
    """Diagnose a part of this program: `with tfdoctor.watch() as run: ...`, then `run.report()`.

    The recording is kept in the folder `record`, or else in the cache.
    """
    from .inprocess.watch import Watch

    return Watch(record)


def load_ipython_extension(shell: object) -> None:
    from .inprocess.magics import load

    load(shell)


def unload_ipython_extension(shell: object) -> None:
    from .inprocess.magics import unload

    unload(shell)
