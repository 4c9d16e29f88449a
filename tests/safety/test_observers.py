"""Further observers read the same run's metadata, and a broken one among them costs only its own area."""

from ..support.harness import ask, write

PROGRAM = """
    import sys, tensorflow as tf, tfdoctor
    from tfdoctor.agent.core.observer import Observer
    from tfdoctor.agent.functions.calls import FIRST_CALL
    from tfdoctor.agent.sessions.runs import RUN_STARTING
    from tfdoctor.recording.vocabulary import Area

    class Reader(Observer):
        area = Area.XLA

        def start(self):
            self.subscribe(RUN_STARTING, lambda run: run.metadata.ask(self, self.read, trace_level=1))
            self.subscribe(FIRST_CALL, lambda function, loop, metadata: metadata.ask(self, self.read))

        def read(self, metadata, *results):
            print([field.name for field, _ in metadata.ListFields() if field.name != "session_metadata"])

    class Broken(Reader):
        area = Area.FEEDS

        def read(self, *_):
            raise RuntimeError("oops")

    with tfdoctor.watch(sys.argv[1]) as watch:
        watch._agent.start(Broken)
        watch._agent.start(Reader)
        tf.function(lambda x: tf.cos(x))(tf.ones([2]))
        with tf.Graph().as_default():
            tf.compat.v1.Session().run(tf.tanh(tf.random.normal([2])))
    """


def test_several_observers_read_one_runs_metadata(forks, tmp_path):
    done = forks(watched=False).execute(write(tmp_path / "readers.py", PROGRAM), tmp_path / "run")
    assert done.stdout == "['partition_graphs', 'function_graphs']\n['step_stats', 'partition_graphs']\n", done.stderr
    answer = ask("report", tmp_path / "run")
    assert answer.rows("placement", op_type="Cos") and answer.rows("placement", op_type="Tanh")
    assert list(answer.unknown) == ["repeated-feed"] and "oops" in answer.unknown["repeated-feed"]
