"""The hook that books a call to an account. It is `Clock.enter` and `Clock.leave`, written out to save two calls."""

from __future__ import annotations

from _thread import get_ident
from time import perf_counter
from typing import TYPE_CHECKING, Any, Callable

from .disguise import from_template

if TYPE_CHECKING:
    from .clock import Account, Clock

_TEMPLATE = """\
$outer = $clock.account
if $account.rank > $outer.rank and $thread() == $clock.thread:
    $now = $time()
    $outer.seconds += $now - $clock.since
    $clock.since = $now
    $clock.account = $account
    $clock.current[0] = $index
else:
    $outer = $clock.enter($account)
try:
    return $original({arguments})
finally:
    if $outer is not None and $thread() == $clock.thread:
        $now = $time()
        $account.seconds += $now - $clock.since
        $clock.since = $now
        $outer = $clock.account = NEXT
        $clock.current[0] = $outer.index
        if $now >= $clock.due:
            $clock.attempt($clock.write)
"""


def timed(clock: Clock, account: Account, original: Any) -> Callable[..., Any]:
    """It does not count the calls, so it serves only accounts that have no name."""
    template = _TEMPLATE.replace("NEXT", "$outer.after_step" if account.is_step else "$outer")
    names = {"clock": clock, "account": account, "index": float(account.index)}
    return from_template(template, original, thread=get_ident, time=perf_counter, **names)
