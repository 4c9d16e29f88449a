"""Tables of graphs and sessions."""

from collections.abc import Iterator

from ...recording.events.sessions import Graph, SessionGroup
from ...recording.model import Recording
from ..analysis.session_sites import session_sites
from ..catalog import TableMaker
from ..types import Row


def _graphs(recording: Recording) -> Iterator[Row]:
    for process, graph in recording.each(Graph):
        groups = [group for group in process.all(SessionGroup) if group.graph == graph.graph]
        yield {
            "process": process.id,
            "graph": recording.graph_id(process, graph.graph),
            "runs": graph.runs,
            "ops_first_run": graph.ops_first_run,
            "ops_last_run": graph.ops_last_run,
            "variable_bytes": graph.variable_bytes,
            "sessions": sum(group.count for group in groups) or None,
        }


def _growth(recording: Recording) -> Iterator[Row]:
    for process, graph in recording.each(Graph):
        for point in graph.points:
            yield {
                "process": process.id,
                "graph": recording.graph_id(process, graph.graph),
                "run": point.run,
                "ops": point.ops,
                "run_seconds": point.run_seconds,
            }


def _sessions(recording: Recording) -> Iterator[Row]:
    for totals in session_sites(recording):
        many_graphs = any(group.graph is None for group in totals.groups)
        for groups in [totals.groups] if many_graphs else [[group] for group in totals.groups]:
            graph = None if many_graphs else groups[0].graph
            runs = sum(group.runs for group in groups)
            fed = sum(group.fed_bytes for group in groups)
            fetched = sum(group.fetched_bytes for group in groups)
            yield {
                "process": totals.process.id,
                "graph": graph and recording.graph_id(totals.process, graph),
                "graphs": totals.site.graphs if many_graphs else 1,
                "opened_at": totals.site.stack[0] if totals.site.stack else None,
                "count": sum(group.count for group in groups),
                "runs": runs,
                "fed_bytes": fed,
                "fetched_bytes": fetched,
                "crossing_per_run_bytes": round((fed + fetched) / runs) if runs else None,
                # Variables are sized at the first run.
                "variable_bytes": max(group.variable_bytes for group in groups) if runs else None,
            }


GRAPHS = TableMaker(
    name="graphs",
    title="Graphs",
    order=10,
    rows=_graphs,
    columns={
        "process": "process",
        "graph": "graph",
        "sessions": "sessions",
        "runs": "runs",
        "ops_first_run": "ops at first run",
        "ops_last_run": "ops at last run",
        "variable_bytes": "variables",
    },
)
GRAPH_GROWTH = TableMaker(
    name="graph_growth",
    is_detail=True,
    title="Graph size and run time, sampled",
    order=90,
    rows=_growth,
    columns={"process": "process", "graph": "graph", "run": "run", "ops": "ops", "run_seconds": "run time"},
)
SESSIONS = TableMaker(
    name="sessions",
    title="Sessions",
    order=11,
    rows=_sessions,
    caption=lambda _: (
        "Sessions with one graph number share that graph, but each holds its own variables. "
        "Those stay in place between runs; only feeds and fetches cross."
    ),
    columns={
        "process": "process",
        "opened_at": "opened at",
        "graph": "graph",
        "count": "count",
        "runs": "runs",
        "fed_bytes": "fed",
        "fetched_bytes": "fetched",
        "crossing_per_run_bytes": "per run",
        "variable_bytes": "variables",
    },
)
