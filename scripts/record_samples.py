"""Records the samples of one format version, with every kind of event and a finding of every rule.

    python scripts/record_samples.py PYTHON PYTHON_WITH_KERAS_2 tests/samples/every-kind-vN.tar.xz

PYTHON has the newest TensorFlow, and the tfdoctor that writes that version. The archive holds each
sample, and beside it the JSON report that this tfdoctor gave. It needs two idle cores and a few minutes.
"""

import json
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent
sys.path.insert(0, str(ROOT))

from tests.standin import StandIn  # noqa: E402

# No command saves what `kernels`, `logs` or `threads --pid` found, so this saves it in a ticket's form.
SAVE_PROBE = """
import pathlib, sys
from tfdoctor.cli import main, output
from tfdoctor.ticket import archive
path = pathlib.Path(sys.argv.pop(1))
output.Output.finish = lambda _, launch: archive.write_ticket(path, {}, [archive.pack(launch)], {})
main.main()
"""
# A real kill for lack of memory would put the whole machine at risk, so the kernel's count is staged.
STAGE_KILL = """
import itertools
from tfdoctor.cli import main
from tfdoctor.launch import post_mortem
post_mortem.out_of_memory_kills = itertools.count().__next__
main.main()
"""
PROGRAMS = {
    "threads.py": """
        import os, time
        import numpy as np, tensorflow as tf
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.ones([2]) + 1
        os.environ["TF_NUM_INTRAOP_THREADS"] = "3"
        x, end = np.ones([1200, 1200]), time.time() + 3
        while time.time() < end:
            x @ x
        if os.fork() == 0:
            tf.sqrt(2.0)
            os._exit(0)
        os.wait()
        os.abort()
        """,
    "kept_tensors.py": """
        import time, tensorflow as tf
        x, kept = tf.ones([256, 1024]), []
        for _ in range(300):
            time.sleep(0.004)
            kept.append(x * 2)
        """,
    "full_card.py": "import tensorflow as tf\nsmall = tf.ones([1000])\ntf.ones([300 << 20])\n",
    "unseen.py": """
        import tensorflow as tf
        from tensorflow.python.client.session import BaseSession
        with tf.Graph().as_default():
            tf.compat.v1.Session().make_callable(tf.ones([2]))()
        BaseSession._do_run = BaseSession._do_run.__wrapped__
        tf.Session
        """,
    "small_disk.py": """
        import os, resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
        import tensorflow
        os.kill(os.getpid(), 9)
        """,
    "short.py": "import tensorflow as tf; tf.ones([2]) + 1",
}
BROKEN_INSTALL = {
    "tensorflow-2.19.0.dist-info/METADATA": "Name: tensorflow\nVersion: 2.19.0\nRequires-Dist: numpy<1\n",
    "tensorflow-2.19.0.dist-info/RECORD": "tensorflow/__init__.py,,\n",
    "tensorflow_cpu-2.19.0.dist-info/METADATA": "Name: tensorflow_cpu\nVersion: 2.19.0\nRequires-Dist: numpy<1\n",
    "tensorflow_cpu-2.19.0.dist-info/RECORD": "tensorflow/__init__.py,,\n",
    "tensorflow/__init__.py": "import os, signal\nos.kill(os.getpid(), signal.SIGILL)\n",
}


class Studio:
    """A folder of programs, and a folder of the samples made from them."""

    def __init__(self, python: str, folder: Path) -> None:
        self.python = python
        self.job, self.samples = folder / "job", folder / "samples"
        shutil.copytree(ROOT / "tests" / "programs", self.job)
        shutil.copytree(ROOT / "tests" / "samples" / "logs", self.job, dirs_exist_ok=True)
        self.samples.mkdir()
        for name, code in PROGRAMS.items():
            self.write(name, code.replace("\n        ", "\n"))

    def write(self, name: str, text: str) -> None:
        (self.job / name).parent.mkdir(parents=True, exist_ok=True)
        (self.job / name).write_text(text)

    def start(self, *words: object, **env: str) -> subprocess.Popen[bytes]:
        variables = {"PATH": os.defpath, "HOME": str(self.job), "TMPDIR": str(self.job), **env}
        command = [self.python, *map(str, words)]
        return subprocess.Popen(command, cwd=self.job, env=variables, stdout=subprocess.PIPE)

    def tfdoctor(self, *words: object, **env: str) -> bytes:
        return self.start("-m", "tfdoctor", *words, **env).communicate()[0]

    def run(self, name: str, *words: object, **env: str) -> None:
        self.tfdoctor("run", "--record", self.samples / name, *words, **env)

    def probe(self, name: str, *words: object, **env: str) -> None:
        self.start("-c", SAVE_PROBE, self.samples / f"{name}.zip", *words, **env).communicate()


def record_runs(studio: Studio, standin: StandIn, keras_2: str) -> None:
    studio.run("sessions", "session_faults.py")
    studio.run("functions", "function_faults.py")
    studio.run("models", "--python", keras_2, "keras_faults.py")
    studio.run("late-settings", "late_settings.py", **standin.driver("nvml", "cuda"))
    studio.run("placement", "placement_faults.py", **standin.gpu())
    studio.run("closed-session", "close_session.py", **standin.gpu())
    studio.run("kept-tensors", "kept_tensors.py", **standin.gpu())
    studio.run("full-card", "full_card.py", **standin.gpu())
    studio.run("unseen", "unseen.py", **standin.gpu())
    studio.run("threads", "threads.py")
    studio.start("-c", STAGE_KILL, "run", "--record", studio.samples / "killed", "small_disk.py").communicate()


def record_workers(studio: Studio) -> None:
    (studio.samples / "workers").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (one, other)]}
    workers = []
    for index in (0, 1):
        config = json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})
        words = ["run", "--record", studio.samples / "workers" / str(index), "two_workers.py", 0.05 * index, 60]
        workers.append(studio.start("-m", "tfdoctor", *words, TF_CONFIG=config, TF_ENABLE_ONEDNN_OPTS=str(index)))
    for worker in workers:
        worker.communicate()


def record_probes(studio: Studio, standin: StandIn) -> None:
    ticket = ["ticket", studio.samples / "full-card", "-o", studio.samples / "ticket.zip"]
    studio.tfdoctor(*ticket, **standin.gpu(), SLURM_CPUS_PER_TASK="1", TF_NUM_INTRAOP_THREADS="4")
    studio.probe("legacy-keras", "env", TF_USE_LEGACY_KERAS="1")
    venv.create(studio.job / "empty")
    studio.probe("no-tensorflow", "env", "--python", studio.job / "empty")
    studio.start("save_models.py").communicate()
    studio.probe("kernels", "kernels", "saved", "model.keras")
    studio.probe("tune", "threads", "--tune", "--budget", 20, "short.py")
    studio.probe("pid", "threads", "--pid", os.getpid())
    for log in sorted(studio.job.glob("*.log")):
        studio.probe(f"log-{log.stem}", "logs", log.name)
    for name, text in BROKEN_INSTALL.items():
        studio.write(f"broken/{name}", text)
    studio.probe("broken-install", "env", PYTHONPATH=str(studio.job / "broken"))
    studio.write("numpy.py", "")
    studio.probe("shadowed", "env")
    (studio.job / "numpy.py").unlink()


def rename(samples: Path, names: dict[str, str]) -> None:
    """Take this machine's name and folders out of the samples."""

    def renamed(data: bytes) -> bytes:
        for old, new in names.items():
            data = data.replace(old.encode(), new.encode())
        return data

    for path in [*samples.rglob("*.events"), *samples.rglob("*.json")]:
        path.write_bytes(renamed(path.read_bytes()))
    for path in samples.glob("*.zip"):
        with zipfile.ZipFile(path) as ticket:
            members = {name: renamed(ticket.read(name)) for name in ticket.namelist()}
        # Not compressed, so that the archive can compress what the samples have in common.
        with zipfile.ZipFile(path, "w") as ticket:
            for name, data in members.items():
                ticket.writestr(name, data)


def main() -> None:
    python, keras_2, archive = map(os.path.abspath, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        studio, standin = Studio(python, Path(folder)), StandIn(Path(folder))
        record_runs(studio, standin, keras_2)
        record_workers(studio)
        record_probes(studio, standin)
        names = {
            folder: "/home/me",
            str(Path(python).parent.parent): "/home/me/venv",
            str(Path(keras_2).parent.parent): "/home/me/old-venv",
            sys.base_prefix: "/usr",
            f'"{platform.node()}"': '"box"',
        }
        rename(studio.samples, names)
        for sample in sorted(studio.samples.iterdir()):
            report = studio.tfdoctor("report", "--format", "json", sample)
            sample.with_suffix(".json").write_bytes(report.replace(folder.encode(), b"/home/me"))
        shutil.make_archive(archive.removesuffix(".tar.xz"), "xztar", studio.samples)


if __name__ == "__main__":
    main()
