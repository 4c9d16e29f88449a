"""Where ops ran and why, in sessions, functions and eager code."""

import csv
import json

import pytest

from ..support.harness import PROGRAMS, V1, V2, diagnose, write


@pytest.fixture(scope="module")
def faults(standin, tmp_path_factory):
    log = tmp_path_factory.mktemp("log") / "placement.tsv"
    answer = diagnose(PROGRAMS / "placement_faults.py", env=standin.gpu(), options=["--placement-log", log])
    with log.open() as file:
        answer.log = list(csv.DictReader(file, delimiter="\t"))
    return answer


def test_each_fault_gives_one_finding_and_the_script_prints_nothing(faults):
    assert faults.alarms == ["cpu-only-op"] * 4 + ["device-fallback"] * 2
    assert faults.done.stdout == "" and "Executing op" not in faults.done.stderr
    assert faults.unknown == {}


@pytest.mark.parametrize(
    ("marker", "op_type"),
    [("in a function", "TruncateMod"), ("eager", "Mod"), ("in a session", "MatMul"), ("pinned", "ImageSummary")],
)
def test_a_cpu_only_op_is_blamed_where_it_is_made(faults, marker, op_type):
    assert faults.finding("cpu-only-op", marker)["evidence"]["op_type"] == op_type


@pytest.mark.parametrize(("marker", "device"), [("function request", "GPU:2"), ("eager request", "GPU:1")])
def test_a_fallback_is_blamed_on_the_request(faults, marker, device):
    evidence = faults.finding("device-fallback", marker)["evidence"]
    assert (evidence["requested"], evidence["ran_on"]) == (device, ["GPU:0"])


@pytest.mark.parametrize(
    ("op_type", "device", "reason"),
    [
        ("MatMul", "GPU:0", "default"),
        ("MatMul", "CPU:0", "no kernel for this dtype"),
        ("Sin", "CPU:0", "requested"),
        ("Tanh", "GPU:0", "soft placement"),
        ("ReadVariableOp", "GPU:0", "colocated"),
    ],
)
def test_the_table_gives_the_reason(faults, op_type, device, reason):
    assert faults.rows("placement", op_type=op_type, device=device, reason=reason), faults.rows("placement")


def test_nodes_are_counted_and_not_executions(faults):
    assert [row["count"] for row in faults.rows("placement", op_type="TruncateMod")] == [1]


def test_transfers_are_sized(faults):
    (back,) = faults.rows("transfers", unit="session run", source="GPU:0", runs=30)
    assert back["per_run_bytes"] == 32 * 32 * (8 + 4)


def test_the_full_log_names_each_op_and_its_line(faults):
    (row,) = [row for row in faults.log if row["type"] == "Tanh"]
    assert (row["requested"], row["device"]) == ("GPU:2", "GPU:0")
    assert row["source"] == f"{faults.script}:{faults.line('function request') + 1}"


def test_pipelines_summaries_savers_and_a_filling_cache_are_normal(forks, one_gpu):
    answer = forks(env=one_gpu).diagnose(PROGRAMS / "gpu_habits.py")
    assert answer.report["findings"] == [] and answer.unknown == {}
    assert answer.rows("placement", op_type="WriteSummary", device="CPU:0", reason="no kernel")


def test_on_a_cpu_it_finds_fallbacks_and_predicts_kernels(forks, python, tmp_path):
    script = write(
        tmp_path / "laptop.py",
        V2,
        """
        v1 = tf.compat.v1
        whole = tf.ones([4, 4], tf.int32)
        tf.matmul(whole, whole)
        tf.function(lambda x: tf.cos(x))(tf.ones([4]))
        with tf.Graph().as_default():
            x = v1.placeholder(tf.float32, [4])
            with tf.device("/gpu:0"):  # request
                y = tf.tanh(x)
            v1.Session(config=v1.ConfigProto(allow_soft_placement=True)).run(y, {x: np.ones(4)})
        """,
    )
    answer = forks(python).diagnose(script)
    assert answer.alarms == ["device-fallback"] and answer.unknown == {}
    assert answer.finding("device-fallback", "request")["evidence"]["ran_on"] == ["CPU:0"]
    assert {"MatMul", "Cos", "Tanh"} <= {row["op_type"] for row in answer.rows("placement", device="CPU:0")}
    (matmul,) = answer.rows("kernels", op_type="MatMul")
    assert (matmul["gpu"], matmul["gpu_as_used"], matmul["cpu_only_dtypes"]) == (True, False, ["int32"])
    assert answer.rows("kernels", op_type="Tanh", gpu_as_used=True)


def test_the_scripts_own_traces_are_untouched_and_xla_is_one_unit(forks, tmp_path):
    script = write(
        tmp_path / "traces.py",
        V2,
        """
        from tensorflow.python.eager import context
        v1 = tf.compat.v1

        @tf.function(jit_compile=True)
        def compiled(x):
            return tf.sin(x) + 1

        x = tf.ones([3])
        compiled(x)
        tf.function(lambda x: x * 2)(x)
        tf.summary.trace_on()
        tf.function(lambda x: x * 3)(x)
        print([len(one.pre_optimization_graph.node) for one in context.export_run_metadata().function_graphs])
        tf.summary.trace_off()
        with tf.Graph().as_default(), v1.Session() as sess:
            for options in (None, v1.RunOptions(timeout_in_ms=9000), v1.RunOptions(trace_level=1)):
                metadata = v1.RunMetadata()
                sess.run(tf.random.normal([2]), options=options, run_metadata=metadata)
                print([field.name for field, _ in metadata.ListFields()])
        """,
    )
    answer = forks().diagnose(script)
    assert answer.done.stdout == forks(watched=False).execute(script).stdout
    assert answer.rows("placement", op_type="XLA(compiled)", device="CPU:0", count=1)
    assert not answer.rows("placement", op_type="Sin")


def test_fetch_lists_that_end_alike_are_told_apart(forks, one_gpu, tmp_path):
    code = """
        x = tf.placeholder(tf.float32, [64, 64])
        step = tf.matmul(x, x)
        metric = tf.matmul(tf.raw_ops.TruncateMod(x=step, y=step + 1), x)  # host
        loss, feed, sess = tf.tanh(step), {x: np.ones([64, 64])}, tf.Session()
        sess.run([loss, step], feed)
        for _ in range(100):
            sess.run([metric, step], feed)
    """
    assert forks(env=one_gpu).diagnose(write(tmp_path / "job.py", V1, code)).finding("cpu-only-op", "host")


def test_a_fused_op_has_its_gpu_kernel(forks, tmp_path):
    code = "tf.function(lambda x: tf.nn.relu(tf.nn.bias_add(x @ x, x[0])))(tf.ones([64, 64]))"
    answer = forks().diagnose(write(tmp_path / "job.py", V2, code))
    assert "MatMul" in json.dumps(answer.report["tables"]) and "none for" not in json.dumps(answer.report["tables"])
