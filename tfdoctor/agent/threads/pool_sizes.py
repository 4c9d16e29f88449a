"""Checks the predicted sizes of new pools against the threads that really appeared."""

from __future__ import annotations

from typing import Callable, NamedTuple

from ...recording.vocabulary import PoolKind
from .pool_model import PoolState


class Counted(NamedTuple):
    # In order of creation.
    threads: list[int]
    # Those among them that TensorFlow named as inter-op threads. Older versions name none.
    named: list[int]


def expected_threads(pools: list[PoolState], idle: int) -> int:
    """`idle` is how many threads the call starts beside its pools."""
    return idle + sum(pool.size or 0 for pool in pools)


def measure_sizes(
    pools: list[PoolState], idle: int, counted: Counted | None, probe: Callable[[PoolState], None]
) -> None:
    """Correct the pools' sizes where possible, and mark those that are measured.

    `counted` is None where threads cannot be counted. `probe` tries to measure the intra-op pool in another way.
    """
    intra = next((pool for pool in pools if pool.kind == PoolKind.INTRA_OP), None)
    inter = [pool for pool in pools if pool is not intra]
    as_predicted = counted is not None and len(counted.threads) == expected_threads(pools, idle)
    if intra is not None:
        if as_predicted:
            intra.measured = True
        else:
            probe(intra)
    if counted is None:
        return
    if not as_predicted and len(inter) == 1:
        _measure_inter(inter[0], intra, idle, counted)
    missing = expected_threads(pools, idle) - len(counted.threads)
    if missing == 0:
        for pool in inter:
            pool.measured = True
    elif missing > 0 and intra is not None:
        # Something that is not observed, such as a server, had made it already.
        intra.seen_made = False
    _assign_threads(intra, inter, counted.threads)


def _measure_inter(inter: PoolState, intra: PoolState | None, idle: int, counted: Counted) -> None:
    if counted.named and (intra is None or intra.measured):
        inter.size, inter.measured = len(counted.named), True
    elif intra is not None and len(counted.threads) == expected_threads([inter], idle):
        # All is as predicted, except that no intra-op pool was made.
        inter.measured = True


def _assign_threads(intra: PoolState | None, inter: list[PoolState], threads: list[int]) -> None:
    """The intra-op pool is made first and the inter-op pools last. Any idle threads come in between."""
    if intra is not None and intra.seen_made:
        intra.thread_ids = threads[: intra.size]
    for pool in reversed(inter):
        size = pool.size or 1
        pool.thread_ids, threads = threads[-size:], threads[:-size]
