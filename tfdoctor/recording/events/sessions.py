"""Events about graphs and sessions. Graph and site numbers are local to a process."""

from msgspec import Struct, field

from .base import Event, Stack
from .content import Text, Word


class RunPoint(Struct):
    run: int
    ops: int
    run_seconds: float
    time: float | None = None
    # In a `GraphGrowth`, which addition came before this run.
    addition: int | None = None


class Graph(Event, kw_only=True):
    graph: int
    runs: int = 0
    ops_first_run: int = 0
    ops_last_run: int = 0
    variable_bytes: int = 0
    constant_bytes: int = 0
    # The constants and variables that were added after the first run.
    added_bytes: int = 0
    # How many of the gaps between runs added variables.
    stages: int = 0
    points: list[RunPoint] = []


class GraphGrowth(Event, kw_only=True):
    """A call stack that added ops to a graph in several gaps between runs."""

    graph: int
    stack: Stack = ()
    op_types: list[Word] = []
    times: int = 0
    ops: int = 0
    first_run: int = 0
    last_run: int = 0
    # Spent in the runs that came straight after an addition.
    run_seconds: float = 0.0
    points: list[RunPoint] = []


class SessionSite(Event, kw_only=True):
    """A line that opens sessions."""

    site_number: int = field(name="site")
    stack: Stack = ()
    # A wrapper such as MonitoredSession opened them, and makes runs of its own.
    managed: bool = False
    opened: int = 0
    open_now: int = 0
    open_peak: int = 0
    closed_by_script: int = 0
    # Sessions that ran again after a later one was opened here.
    revisited: int = 0
    graphs: int = 0
    # Spent in opening, in each session's first run, and in closing.
    setup_seconds: float = 0.0


class SessionGroup(Event, kw_only=True):
    """The sessions of one site on one graph, or on all its further graphs if `graph` is None."""

    site_number: int = field(name="site")
    graph: int | None
    count: int = 0
    runs: int = 0
    fed_bytes: int = 0
    fetched_bytes: int = 0
    variable_bytes: int = 0


class VariableCopies(Event, kw_only=True):
    """Open sessions initialised the same variables of one graph. The counters are the peak."""

    graph: int
    stack: Stack = ()
    first_stack: Stack = ()
    largest: Text = ""
    sessions: int = 0
    copy_bytes: int = 0
    duplicated_bytes: int = 0


class RepeatedFeed(Event, kw_only=True):
    graph: int
    stack: Stack = ()
    tensor: Text = ""
    array_bytes: int = 0
    feeds: int = 0
    unchanged: int = 0
    graph_runs: int = 0


class FetchIsFeed(Event, kw_only=True, tag="idle-run"):
    """Runs that fetched only what they were fed."""

    stack: Stack = ()
    tensors: list[Text] = []
    runs: int = 0
    fed_bytes: int = 0


class ClosePoint(Struct):
    time: float
    close: int | None = None


class SessionCloses(Event, kw_only=True):
    """When sessions were closed, thinned evenly."""

    count: int = 0
    points: list[ClosePoint] = []
