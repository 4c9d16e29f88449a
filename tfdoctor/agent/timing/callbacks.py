"""Books the time of each Keras callback, without touching the callback.

Keras calls them in a loop over a list. That list is replaced by one that switches accounts as it is read.
"""

from __future__ import annotations

import sys
from itertools import chain, repeat
from typing import Any, Iterable, Iterator

from ...recording.vocabulary import Area, Phase, Work
from .. import internals
from ..core.agent import Agent
from ..core.clock import Account, Clock, Rank
from ..core.observer import Observer
from ..functions.traces import code_of

_METHODS = {
    Work.BATCH_CALLBACK: tuple(
        f"on_{mode}batch_{edge}" for edge in ("end", "begin") for mode in ("train_", "", "test_", "predict_")
    ),
    Work.EPOCH_CALLBACK: ("on_epoch_end", "on_epoch_begin"),
    Work.OTHER_CALLBACK: tuple(
        f"on_{mode}_{edge}" for edge in ("end", "begin") for mode in ("train", "test", "predict")
    ),
}


class TimedCallbacks(list):  # type: ignore[type-arg]
    def __init__(self, callbacks: Iterable[Any], times: CallbackTimes) -> None:
        super().__init__(callbacks)
        self._times = times
        # The callbacks' accounts, by the name of the method of Keras's that reads the list.
        self._accounts: dict[str, list[Account | None]] = {}

    def __iter__(self) -> Iterator[Any]:
        caller = sys._getframe(1).f_code.co_name
        if "epoch" in caller:
            self._times.attempt(self._times.at_epoch_edge, caller)
            # The script may have swapped one callback for another.
            self._accounts.clear()
        accounts = self._accounts.get(caller)
        if accounts is None or len(accounts) != len(self):
            times = self._times
            accounts = self._accounts[caller] = [times.attempt(times.account_of, one, caller) for one in self[:]]
        return self._timed(accounts) if any(accounts) else list.__iter__(self)

    def __reduce_ex__(self, _: Any) -> Any:
        return list, (self[:],)

    def _timed(self, accounts: list[Account | None]) -> Iterator[Any]:
        clock = self._times.clock
        # A callback may add another while the list is read.
        for callback, account in zip(list.__iter__(self), chain(accounts, repeat(None))):
            outer = account and clock.enter(account)
            try:
                yield callback
            finally:
                if outer is not None:
                    clock.leave(outer)


class CallbackTimes(Observer):
    area = Area.TIMING

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self.clock = agent.get(Clock)

    def start(self) -> None:
        self.hook(internals.CALLBACK_LIST_INIT, lambda owner, *_, **__: [owner], self._made)

    def _made(self, token: list[Any], _: None) -> None:
        fields = vars(token[0])
        if type(fields.get("callbacks")) is list:
            fields["callbacks"] = TimedCallbacks(fields["callbacks"], self)

    def at_epoch_edge(self, caller: str) -> None:
        clock = self.clock
        if clock.account.rank == Rank.KERAS_LOOP and clock.follows_this_thread:
            clock.switch(clock.account.between_epochs)
            clock.account.calls += caller == "on_epoch_end"

    def account_of(self, callback: Any, caller: str) -> Account | None:
        """None if this is no call of a callback, or one that does nothing."""
        if not caller.startswith(("on_", "_on_", "_call_")) or self.agent.finished:
            return None
        work = (
            Work.BATCH_CALLBACK
            if "batch" in caller
            else Work.EPOCH_CALLBACK
            if "epoch" in caller
            else Work.OTHER_CALLBACK
        )
        name, methods = type(callback).__name__, _METHODS[work]
        # Keras 3 names the method in its own, and Keras 2 has one for all the batch methods.
        own = caller.lstrip("_")
        wanted = (own, own.replace("train_batch", "batch")) if own.startswith("on_") else methods
        if name == "History" or internals.callback_method(callback, wanted) is None:
            return None
        code, _ = code_of(internals.callback_method(callback, methods))
        is_own = code is not None and self.sites.is_users(code.co_filename)
        site = ((code.co_filename, code.co_firstlineno, code.co_name),) if code and is_own else self.sites.here()
        return self.clock.named(Phase.CALLBACKS, Rank.CALLBACK, work, site, name, library=not is_own)
