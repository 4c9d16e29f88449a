"""Measures each thread pool as it is created, and records who uses it with what request."""

from __future__ import annotations

import itertools
import os
import weakref
from _thread import RLock, get_ident
from copy import copy
from typing import Any, NamedTuple

from ...recording.variables import THREAD_VARIABLES
from ...recording.vocabulary import Area, PoolKind, Role, SetBy, Trigger
from .. import internals
from ..core.agent import Agent
from ..core.callsites import Frames
from ..core.observer import Observer
from ..sessions.lifecycle import SESSION_OPENING
from .intra_probe import measure_intra_op_pool
from .new_threads import NewThreads
from .pool_model import Plan, PoolModel, PoolState, Use, usable_cpus
from .pool_sizes import expected_threads, measure_sizes
from .settings import ThreadRequestState, ThreadSettings

# Calls that differ in their line or their settings. Counting threads takes time, so it must be bounded.
MAX_DISTINCT_CALLS = 100
# Creating pools takes milliseconds. After this long, the program goes on even if the count is then not exact.
_TURN_SECONDS = 10


class Creation(NamedTuple):
    trigger: Trigger
    site: Frames
    config: Any
    plan: Plan
    new_threads: NewThreads | None
    has_turn: bool


class Pools(Observer):
    area = Area.THREADS
    inherited = ("started_at", "first_config")

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._settings = agent.get(ThreadSettings)
        self._model = PoolModel(self._settings)
        self._numbers = itertools.count(1)
        self._seen: set[object] = set()
        # For each thread, the session that it is opening, and whether that takes the eager context's config.
        self._opening: dict[int, tuple[Any, bool]] = {}
        # Two threads that open sessions at once take turns, so that each pool has one known creator.
        self._turn = RLock()
        # Where the runtime started; None until it has.
        self.started_at: Frames | None = None
        self.first_config: Any = None
        self._made_by_parent = False

    def start(self) -> None:
        self.subscribe(SESSION_OPENING, self._opening_session)
        self.hook(internals.NEW_SESSION, self._making_session, self._made, self._failed)
        self.hook(internals.NEW_CONTEXT, self._making_context, self._made, self._failed)
        self.hook(internals.LIST_DEVICES, self._listing, self._made, self._failed)

    def forked(self) -> None:
        self._made_by_parent = self.started_at is not None

    def catch_up(self) -> None:
        """Record the pools that were made before the agent came. Only the intra-op pool can still be measured."""
        context, had_session = internals.eager_context(), internals.sessions_opened() > 0
        if context is None and not had_session:
            return
        self.started_at = ()
        plans = [self._model.plan(Trigger.SESSION, internals.proto("ConfigProto")(), {})] if had_session else []
        for pool in plans[0].new[1:] if plans else ():
            pool.size = None
        if context is not None:
            plans.append(self._model.plan(Trigger.EAGER, context.config, dict(self._settings.through_api)))
        intra = plans[0].new[0]
        self._probe(intra)
        for pool in (intra, *(pool for plan in plans for pool in plan.new[1:])):
            pool.seen_made = False
            self._record_pool(pool, None, ())
        if context is not None:
            for use in plans[-1].uses:
                use = use._replace(pool=intra) if use.role == Role.INTRA else use
                self._record_use(use, Creation(Trigger.EAGER, (), context.config, plans[-1], None, False))
        for session in internals.open_sessions() if had_session else ():
            self._record_earlier_session(internals.session_config(session))

    def _record_earlier_session(self, config: Any) -> None:
        plan = self._model.plan(Trigger.SESSION, config, self._requests_in(config, (), from_context=False))
        for pool in plan.new:
            pool.seen_made = False
            self._record_pool(pool, None, ())
        for use in plan.uses:
            self._record_use(use, Creation(Trigger.SESSION, (), config, plan, None, False))

    def _requests_in(self, config: Any, site: Frames, from_context: bool) -> dict[Role, ThreadRequestState]:
        asked = {Role.INTRA: config.intra_op_parallelism_threads, Role.INTER: config.inter_op_parallelism_threads}
        return {
            role: (from_context and self._settings.through_api.get(role))
            or ThreadRequestState(SetBy.CONFIG, f"{role}_op_parallelism_threads={size}", size, site)
            for role, size in asked.items()
            if size
        }

    def _opening_session(self, session: Any, config: Any) -> None:
        self._opening[get_ident()] = (weakref.proxy(session), config is None)

    def _making_session(self, *_: Any) -> Creation | None:
        if self.agent.probing or get_ident() not in self._opening:
            return None
        session, from_context = self._opening.pop(get_ident())
        # A remote session's pools are on its server.
        return (
            None if session.sess_str else self._begin(Trigger.SESSION, internals.session_config(session), from_context)
        )

    def _making_context(self, *_: Any) -> Creation | None:
        return None if self.agent.probing else self._begin(Trigger.EAGER, internals.any_context().config, True)

    def _listing(self, session_config: Any = None) -> Creation | None:
        if self.agent.probing:
            return None
        return self._begin(Trigger.LISTING, session_config or internals.proto("ConfigProto")(), False)

    def _begin(self, trigger: Trigger, config: Any, from_context: bool) -> Creation | None:
        if self._made_by_parent:
            return None
        site = self.sites.here()
        key = (trigger, site[:1], config.SerializeToString(), from_context, self._settings.changes)
        # A repeated call waits too. Otherwise it could overtake the first, and make the pools uncounted.
        has_turn = self._turn.acquire(timeout=_TURN_SECONDS)
        if key in self._seen or len(self._seen) >= MAX_DISTINCT_CALLS:
            self._end_turn(has_turn)
            if key not in self._seen:
                self.fault(f"only the first {MAX_DISTINCT_CALLS} lines and settings that may make a pool were followed")
            return None
        self._seen.add(key)
        try:
            plan = self._model.plan(trigger, config, self._requests_in(config, site, from_context))
            return Creation(trigger, site, config, plan, _watch_new_threads() if plan.new else None, has_turn)
        except BaseException:
            self._end_turn(has_turn)
            raise

    def _made(self, creation: Creation, _: object) -> None:
        try:
            if self.started_at is None:
                self.started_at, self.first_config = creation.site, copy(creation.config)
                values = {name: os.environ[name] for name in THREAD_VARIABLES if name in os.environ}
                self.writer.event("thread-variables", values=values)
            self._measure(creation)
            for pool in creation.plan.new:
                self._record_pool(pool, creation.trigger, creation.site)
            for use in creation.plan.uses:
                self._record_use(use, creation)
        finally:
            self._end_turn(creation.has_turn)

    def _failed(self, creation: Creation, _: BaseException) -> None:
        self._end_turn(creation.has_turn)
        self._seen.clear()
        if creation.new_threads is not None:
            creation.new_threads.finish(None)

    def _end_turn(self, has_turn: bool) -> None:
        if has_turn:
            self._turn.release()

    def _measure(self, creation: Creation) -> None:
        pools = creation.plan.new
        kinds = {pool.kind for pool in pools}
        idle = internals.idle_threads(
            listing=creation.trigger == Trigger.LISTING,
            first=PoolKind.INTRA_OP in kinds,
            first_session=PoolKind.SESSION_INTER_OP in kinds,
            configured_size=creation.config.intra_op_parallelism_threads or len(usable_cpus()),
        )
        counted = creation.new_threads.finish(expected_threads(pools, idle)) if creation.new_threads else None
        # With a pool for each device, the probe would measure a new pool of its own.
        measure_sizes(pools, idle, counted, self._probe if self._model.has_one_intra_pool else lambda _: None)

    def _probe(self, pool: PoolState) -> None:
        with self.agent.unobserved():
            size = self.attempt(measure_intra_op_pool)
        if size is not None:
            pool.size, pool.measured = size, True

    def _record_pool(self, pool: PoolState, trigger: Trigger | None, site: Frames) -> None:
        pool.number = next(self._numbers)
        if pool.shared_as:
            self._model.shared[pool.shared_as] = pool
        request = pool.request if pool.seen_made else None
        self.writer.event(
            "pool",
            number=pool.number,
            pool=pool.kind,
            size=pool.size,
            measured=pool.measured,
            requested=request and request.size,
            source=request.source if request else SetBy.DEFAULT if pool.seen_made else SetBy.UNKNOWN,
            trigger=trigger if pool.seen_made else None,
            stack=self.stack(site if pool.seen_made else ()),
            thread_ids=pool.thread_ids,
            cpus=usable_cpus(),
        )

    def _record_use(self, use: Use, creation: Creation) -> None:
        variable, request = self._settings.from_variable(use.role), use.request
        if request is not None and request.source == SetBy.CONFIG:
            request = request._replace(site=creation.site)
        self.writer.event(
            "pool-use",
            role=use.role,
            pool=use.pool and use.pool.number,
            trigger=creation.trigger,
            stack=self.stack(creation.site),
            wish=self._settings.describe(request),
            overridden=self._settings.describe(variable if request and request.source != SetBy.ENVIRONMENT else None),
            per_session_threads=creation.config.use_per_session_threads,
        )


def _watch_new_threads() -> NewThreads | None:
    try:
        return NewThreads()
    except OSError:
        return None
