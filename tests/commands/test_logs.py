"""`tfdoctor logs`, on what TensorFlow really prints."""

from ..support.harness import V1, write
from ..support.synthetic import judge_log


def test_real_placement_lines(forks, python, tmp_path):
    code = (
        "tf.Session(config=tf.ConfigProto(log_device_placement=True)).run(tf.matmul(*[tf.random_normal([2, 2])] * 2))"
    )
    done = forks(python, watched=False).execute(write(tmp_path / "job.py", V1, code))
    assert judge_log(done.stdout + done.stderr).rows("placement", op_type="MatMul", device="CPU:0", count=1)
