"""TensorFlow's rules for which pools a call creates and uses, and at what size. They only predict."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from ...recording.vocabulary import PoolKind, Role, SetBy, Trigger
from .. import internals
from .settings import ThreadRequestState, ThreadSettings


class PoolState:
    def __init__(self, kind: PoolKind, size: int, request: ThreadRequestState | None, shared_as: str | None) -> None:
        self.kind = kind
        self.size: int | None = size
        # The setting that TensorFlow took, if any.
        self.request = request
        # The name under which later calls find it, if they do.
        self.shared_as = shared_as
        self.number = 0
        self.measured = False
        self.seen_made = True
        self.thread_ids: list[int] = []


class Use(NamedTuple):
    role: Role
    # None if ops run in the calling thread.
    pool: PoolState | None
    request: ThreadRequestState | None


class Plan(NamedTuple):
    # In TensorFlow's order of creation: intra-op first.
    new: list[PoolState]
    uses: list[Use]


def usable_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(os.cpu_count() or 1))


class PoolModel:
    def __init__(self, settings: ThreadSettings) -> None:
        self._settings = settings
        self.shared: dict[str, PoolState] = {}
        # TensorFlow reads each of these variables once.
        self._intra_per_device: bool | None = None
        self._variables: dict[str, ThreadRequestState | None] = {}

    @property
    def has_one_intra_pool(self) -> bool:
        return not self._intra_per_device

    def plan(self, trigger: Trigger, config: Any, explicit: dict[Role, ThreadRequestState]) -> Plan:
        """`explicit` holds the sizes that the call's config asks for, by role."""
        if self._intra_per_device is None:
            self._intra_per_device = os.environ.get("TF_OVERRIDE_GLOBAL_THREADPOOL", "").lower() in ("1", "true")
        new: list[PoolState] = []
        intra = self._obtain(
            new, Role.INTRA, PoolKind.INTRA_OP, None if self._intra_per_device else Role.INTRA, explicit.get(Role.INTRA)
        )
        uses = [Use(Role.INTRA, intra, self._request(Role.INTRA, explicit))]
        if trigger == Trigger.EAGER:
            inter = self._obtain(new, Role.INTER, PoolKind.EAGER_INTER_OP, None, explicit.get(Role.INTER))
            uses.append(Use(Role.INTER, inter, self._request(Role.INTER, explicit)))
        elif trigger == Trigger.SESSION:
            uses += self._session_uses(new, config, explicit)
        return Plan(new, uses)

    def _session_uses(self, new: list[PoolState], config: Any, explicit: dict[Role, ThreadRequestState]) -> list[Use]:
        request = self._request(Role.INTER, explicit)
        if config.session_inter_op_thread_pool:
            uses = []
            for index, listed in enumerate(config.session_inter_op_thread_pool):
                text = f"session_inter_op_thread_pool[{index}].num_threads={listed.num_threads}"
                own = (
                    ThreadRequestState(SetBy.CONFIG, text, listed.num_threads, ())
                    if listed.num_threads
                    else explicit.get(Role.INTER)
                )
                name = f"named {listed.global_name}" if listed.global_name else None
                uses.append(
                    Use(Role.INTER, self._obtain(new, Role.INTER, PoolKind.PER_SESSION_INTER_OP, name, own), own)
                )
            return [*uses, Use(Role.INTER, uses[0].pool, explicit.get(Role.INTER))]
        if config.use_per_session_threads:
            return [
                Use(
                    Role.INTER,
                    self._obtain(new, Role.INTER, PoolKind.PER_SESSION_INTER_OP, None, explicit.get(Role.INTER)),
                    request,
                )
            ]
        taken = explicit.get(Role.INTER) or self._variable(Role.INTER)
        in_caller = taken is not None and (taken.size or 0) < 0
        pool = self._obtain(new, Role.INTER, PoolKind.SESSION_INTER_OP, Role.INTER, explicit.get(Role.INTER))
        if in_caller and pool in new and not internals.is_version_1():
            pool.size = 1
        return [Use(Role.INTER, None if in_caller else pool, request)]

    def _request(self, role: Role, explicit: dict[Role, ThreadRequestState]) -> ThreadRequestState | None:
        return explicit.get(role) or self._settings.through_api.get(role) or self._settings.from_variable(role)

    def _obtain(
        self,
        new: list[PoolState],
        role: Role,
        kind: PoolKind,
        shared_as: str | None,
        explicit: ThreadRequestState | None,
    ) -> PoolState:
        if shared_as in self.shared:
            return self.shared[shared_as]
        taken = explicit if _is_positive(explicit) else self._variable(role)
        size = taken.size if taken is not None and _is_positive(taken) else None
        new.append(PoolState(kind, size or len(usable_cpus()), taken if size else None, shared_as))
        return new[-1]

    def _variable(self, role: Role) -> ThreadRequestState | None:
        if role not in self._variables:
            self._variables[role] = self._settings.from_variable(role)
        return self._variables[role]


def _is_positive(request: ThreadRequestState | None) -> bool:
    return request is not None and (request.size or 0) > 0
