"""The summary in each format, the comparison of phases, and the samples of stacks."""

import pytest
from msgspec.structs import replace

from tfdoctor.agent.core.source_loops import loop_start
from tfdoctor.diagnosis.comparison import compare
from tfdoctor.diagnosis.engine import diagnose
from tfdoctor.launch import stack_tree
from tfdoctor.launch.py_spy import Samples, SpyFrame
from tfdoctor.launch.torn_samples import main_thread_shares
from tfdoctor.recording.events.base import Frame
from tfdoctor.recording.events.devices import DevicesCreated, GpuReading, GpuSeries
from tfdoctor.recording.events.placement import OpsUsed, OpUse
from tfdoctor.recording.events.process import ProcessStarted, StepPoint, Steps
from tfdoctor.recording.events.sessions import Graph, SessionGroup, SessionSite
from tfdoctor.recording.events.stacks import StackNode, StackSampling
from tfdoctor.recording.events.threads import Pool, PoolUse, ThreadRequest
from tfdoctor.recording.events.timing import Activity
from tfdoctor.recording.manifest import save_manifest
from tfdoctor.recording.model import Manifest, Recording
from tfdoctor.recording.reader import read_launch
from tfdoctor.recording.stream_files import StreamFiles
from tfdoctor.recording.vocabulary import StepUnit, Work
from tfdoctor.recording.writer import Writer
from tfdoctor.reporter.as_json import as_data
from tfdoctor.reporter.formats import render
from tfdoctor.reporter.style import Style

from ..support.synthetic import MIB, at, judge, launch, stream, timed

HOSTILE = "<script>|`x`\x1b[31m"
EVENTS = [
    *timed(steps=8.0),
    Graph(graph=1, runs=10, ops_first_run=212, ops_last_run=212),
    SessionSite(site_number=1, opened=2, graphs=1),
    SessionGroup(
        site_number=1, graph=1, count=2, runs=10, fed_bytes=10 * MIB, fetched_bytes=400, variable_bytes=38 * MIB
    ),
    DevicesCreated(devices=["CPU:0", "GPU:0"]),
    OpsUsed(
        ops=[
            OpUse("ImageSummary"),
            OpUse("MatMul"),
            OpUse("SaveV2"),
            OpUse("BatchDatasetV2"),
            OpUse("DummySeedGenerator"),
        ]
    ),
    GpuSeries(device="GPU:0"),
    GpuReading(device="GPU:0", moment="before-close", allocator_bytes=40 * MIB),
    GpuReading(device="GPU:0", moment="after-close", allocator_bytes=2 * MIB, process_bytes=769 * MIB),
    Pool(number=1, pool="intra-op", size=8, stack=at(3)),
    PoolUse(role="intra", pool=1, trigger="Session", request=ThreadRequest(source="config", text="", size=1)),
]
LINE = StackNode(pid=100, number=1, frame=Frame("/job/train.py", 16, "train", HOSTILE), is_users=True, seconds=6.0)


def test_the_summary_has_the_five_measurements():
    assert {row["topic"]: row["text"] for row in judge(*EVENTS, watcher=[LINE]).rows("summary")} == {
        "time": f"15 s: steps 53%, import 33%, other 13%\n40% train.py:16  {HOSTILE}",
        "graphs": "1 graph of 212 ops, not growing; 2 sessions, each with its own 38 MiB of variables; "
        "1.0 MiB fed and 40 B fetched per run",
        "devices": "a GPU, with no op seen; CPU-only: ImageSummary\nclose() freed 38 MiB; the process kept 769 MiB",
        "threads": "intra-op 8 (1 was asked for; train.py:3 had fixed it) in force",
    }


@pytest.mark.parametrize("format_name", ["text", "markdown", "html"])
def test_each_format_shows_the_summary_as_text_unless_it_is_quiet(format_name):
    report = diagnose(Recording([launch(stream(*EVENTS), watcher=[LINE])]))
    shown = render(report, format_name, Style())
    assert "not growing" in shown and "train.py:16" in shown and "\x1b" not in shown
    assert format_name == "text" or "<script>" not in shown
    assert "not growing" not in render(report, format_name, Style(quiet=True))


def test_a_process_that_was_cut_off_has_been_in_its_last_phase_ever_since():
    phases = replace(timed(steps=8.0)[0], current=4)
    answer = judge(phases, ended=60.0, exit_status=137, watcher_pid=0)
    assert {row["phase"]: row["seconds"] for row in answer.rows("phases")} == {"steps": 53, "import": 5, "other": 2}


@pytest.mark.parametrize(
    ("later", "real"),
    [
        ({"callbacks": 0.5, "steps": 4.0}, {"callbacks": "1/8 as much", "other": "2.8 times as much"}),
        ({"callbacks": 4.3, "steps": 3.6}, {}),
        ({"callbacks": 4.0, "steps": 4.0, "saving": 0.1}, {}),
        ({"callbacks": 5.2, "steps": 2.8, "importing": 6.5}, {}),
    ],
)
def test_a_phase_has_changed_only_beyond_the_noise(later, real):
    runs = [Recording([launch(stream(*timed(**phases)))]) for phases in ({"callbacks": 4.0, "steps": 4.0}, later)]
    rows = as_data(compare(*runs))["tables"]["phase_changes"]
    assert {row["phase"]: row["change"] for row in rows if row["beyond_noise"]} == real
    assert all(row["change"] == "within noise" for row in rows if not row["beyond_noise"])


def test_lost_samples_go_to_the_stacks_that_change_fast():
    frames = [SpyFrame("<module>", "/job/train.py", 1), *(SpyFrame("op", "/job/ops.py", line) for line in range(30))]
    frames.append(SpyFrame("y", "parent_op", 3238567177))
    waiting, torn = [(0,)] * 50, [(0, 31), (5, 6)]
    shares = main_thread_shares(Samples(frames, [*waiting, *((0, index) for index in range(1, 31)), *torn], [], 18, 0))
    assert shares[0,] == pytest.approx(0.5) and sum(shares.values()) == pytest.approx(1) and len(shares) == 31


def test_the_tree_of_stacks_is_bounded_and_loses_no_time(tmp_path):
    save_manifest(tmp_path, Manifest())
    writer = Writer(StreamFiles(str(tmp_path), "watcher"))
    tree = stack_tree.StackTree(writer, ProcessStarted(pid=1), stack_tree.Room(), lambda _: None)
    frames = [SpyFrame("<module>", "/job/train.py", 1), *(SpyFrame("f", "/job/ops.py", line) for line in range(9000))]
    tree.add(Samples(frames, [(0, index) for index in range(1, 9001)], [], 0, 0), 9.0)
    watcher = read_launch(tmp_path).watcher
    assert len(watcher.all(StackNode)) == stack_tree.MAX_NODES and watcher.gap is None
    assert sum(node.seconds for node in watcher.all(StackNode)) == pytest.approx(9)
    assert watcher.last(StackSampling).cut_seconds == pytest.approx(5, abs=0.01)


SOURCE = """\
for epoch in epochs:
    def helper():
        outside()
    with tape:

# a comment
        inside(
            argument,
        )
    while True:
        nested()
values = [f(x) for x in xs]
after()  # not for this in particular
"""


def test_the_loop_around_a_line_is_found_by_indentation(tmp_path):
    (tmp_path / "job.py").write_text(SOURCE)
    starts = {line: loop_start(str(tmp_path / "job.py"), line) for line in (3, 7, 8, 11, 12, 13, 99)}
    assert starts == {3: None, 7: 1, 8: 1, 11: 10, 12: 12, 13: None, 99: None}


@pytest.mark.parametrize(
    ("late_seconds", "fits", "text"),
    [
        (0.01, 0, "1,000 function calls, one every 10 ms, steady"),
        (0.03, 1, "1,000 Keras batches, at first one every 10 ms, later every 30 ms"),
        (0.01, 2, "1,000 Keras batches, in 2 different fits, one every 10 ms, steady"),
        (0.03, 2, "1,000 Keras batches, in 2 different fits, at first one every 10 ms, later every 30 ms"),
    ],
)
def test_the_steps_are_calls_rather_than_their_input(late_seconds, fits, text):
    points = [StepPoint(n, 0.01 * min(n, 600) + late_seconds * max(n - 600, 0)) for n in range(0, 1001, 10)]
    steps = [
        Steps(unit=unit, count=n, points=points)
        for unit, n in ((StepUnit.FUNCTION_CALL, 1000), (StepUnit.ITERATOR_ELEMENT, 1001))
    ]
    loops = [Activity(phase="other", work=Work.EPOCH_SET_UP, name="fit", stack=at(line)) for line in range(fits)]
    assert [row["text"] for row in judge(*steps, *loops).rows("summary", topic="steps")] == [text]
