"""What a count of new threads says about the sizes of new pools."""

import pytest

from tfdoctor.agent.threads.pool_model import PoolState
from tfdoctor.agent.threads.pool_sizes import Counted, measure_sizes
from tfdoctor.recording.vocabulary import PoolKind


def measured(counted, probed=None, idle=0):
    """For a call that is predicted to make 2 intra-op and 3 inter-op threads."""

    def probe(pool):
        if probed:
            pool.size, pool.measured = probed, True

    pools = [PoolState(PoolKind.INTRA_OP, 2, None, None), PoolState(PoolKind.EAGER_INTER_OP, 3, None, None)]
    measure_sizes(pools, idle, counted, probe)
    return [(pool.size, pool.measured, pool.thread_ids) for pool in pools], pools[0].seen_made


@pytest.mark.parametrize(
    ("facts", "pools", "seen_made"),
    [
        ((Counted([1, 2, 3, 4, 5], []), 99), [(2, True, [1, 2]), (3, True, [3, 4, 5])], True),
        ((Counted([1, 2, 3, 4, 5, 6], []), None, 1), [(2, True, [1, 2]), (3, True, [4, 5, 6])], True),
        ((None, 4), [(4, True, []), (3, False, [])], True),
        ((Counted([1, 2, 3, 4], []), 1), [(1, True, [1]), (3, True, [2, 3, 4])], True),
        ((Counted([1, 2, 3], [3]), 2), [(2, True, [1, 2]), (1, True, [3])], True),
        ((Counted([1, 2, 3], []), 8), [(8, True, []), (3, True, [1, 2, 3])], False),
        ((Counted([1, 2, 3, 4, 5, 6], [6]), None), [(2, False, [1, 2]), (3, False, [4, 5, 6])], True),
    ],
    ids=["as predicted", "idle", "no /proc", "other intra", "other inter", "intra made earlier", "nothing fits"],
)
def test_the_sizes(facts, pools, seen_made):
    assert measured(*facts) == (pools, seen_made)
