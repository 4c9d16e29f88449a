"""Notices open sessions that each hold their own values for the same variables."""

from __future__ import annotations

from ...recording.vocabulary import Area
from ..core.agent import Agent
from ..core.observer import Observer
from .lifecycle import SESSION_CLOSING, SessionState
from .runs import FIRST_RUNS, RUN_STARTING, Run

# This only bounds the recording. There is one record for each graph.
MAX_RECORDS = 100


class VariableHolders(Observer):
    area = Area.VARIABLES

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent)
        self._records = 0

    def start(self) -> None:
        self.subscribe(RUN_STARTING, self._running)
        self.subscribe(SESSION_CLOSING, self._closing)

    def _running(self, run: Run) -> None:
        """A session holds a variable only once it has given it a value."""
        state, variables = run.state, run.state.graph.variables
        if not (state.local and variables.total_bytes and (state.timed_runs <= FIRST_RUNS or run.growths)):
            return
        with self.agent.lock:
            names = variables.assigned_by(run.ops) - state.variables
            if not names:
                return
            if not state.variables:
                variables.holding_sessions += 1
                if variables.holding_sessions == 1:
                    variables.first_holder = state.site.frames
            state.variables |= names
            variables.hold(names)
            if variables.duplicated_bytes:
                self._record_copies(state)

    def _closing(self, _: object, state: SessionState) -> None:
        if state.variables:
            state.graph.variables.holding_sessions -= 1
            state.graph.variables.release(state.variables)

    def _record_copies(self, state: SessionState) -> None:
        variables = state.graph.variables
        if variables.record is None:
            if self._records >= MAX_RECORDS:
                self.fault(f"copies of variables were recorded for only the first {MAX_RECORDS} graphs")
                return
            self._records += 1
            variables.record = self.writer.counters(
                "variable-copies",
                ("sessions", "copy_bytes", "duplicated_bytes"),
                graph=state.graph.number,
                stack=self.stack(state.site.frames),
                first_stack=self.stack(variables.first_holder),
                largest=max(state.variables, key=variables.sizes.__getitem__),
            )
        if variables.duplicated_bytes > variables.record.duplicated_bytes:
            variables.record.duplicated_bytes = variables.duplicated_bytes
            variables.record.sessions = variables.holding_sessions
            variables.record.copy_bytes = sum(variables.sizes[name] for name in state.variables)
