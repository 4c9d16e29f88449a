"""The hook that times a call must book what `Clock.enter` and `Clock.leave` do."""

import itertools
import threading
from contextlib import suppress

import pytest

from tfdoctor.agent.core import clock as clocks
from tfdoctor.agent.core import timed_calls
from tfdoctor.agent.core.clock import Clock, Rank
from tfdoctor.recording.vocabulary import Phase


def by_methods(clock, account, original):
    def hook(inner):
        outer = clock.enter(account)
        try:
            return original(inner)
        finally:
            if outer is not None:
                clock.leave(outer)

    return hook


def books(agent, now, make_hook, order, in_thread):
    """The seconds of each account, and the current phase on the way, for three nested calls of which the last fails."""
    clock, phases = Clock(agent), []
    clock.finish()
    loop = clock.shared(Phase.OTHER, Rank.KERAS_LOOP)
    loop.after_step = clock.shared(Phase.STEPS, Rank.KERAS_LOOP)
    accounts = [loop, clock.steps, clock.tracing]

    def work(inner):
        now[0] += 2 ** len(phases) / 1024
        phases.append(clock.current[0])
        if not inner:
            raise ValueError
        account = accounts[inner[0]]
        # Keras's loop has a name, and so never gets the hook.
        with suppress(ValueError):
            (by_methods if account is loop else make_hook)(clock, account, work)(inner[1:])
        now[0] += 2 ** len(phases) / 1024
        phases.append(clock.current[0])

    if in_thread:
        clock.since -= 1
        thread = threading.Thread(target=work, args=[order])
        thread.start()
        thread.join()
    else:
        work(order)
    return [account.seconds for account in (clock.idle, loop.after_step, *accounts)], phases


@pytest.mark.parametrize("in_thread", [False, True])
def test_the_hook_books_what_the_methods_do(agent, monkeypatch, in_thread):
    now = [0.0]
    for module in (clocks, timed_calls):
        monkeypatch.setattr(module, "perf_counter", lambda: now[0])
    for order in itertools.product(range(3), repeat=3):
        expected = books(agent, now, by_methods, order, in_thread)
        assert books(agent, now, timed_calls.timed, order, in_thread) == expected and any(expected[0][2:])
