"""`tfdoctor kernels`, and the rule that matches ops to kernels."""

import json
import zipfile

import pytest

from tfdoctor.diagnosis.knowledge.kernel_registry import Registry
from tfdoctor.probes.runner import run_probe
from tfdoctor.recording.model import Stream

from ..support.harness import NEWEST, PROGRAMS, ask, assert_refused, tfdoctor, write


@pytest.fixture(scope="module")
def models(forks, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    done = forks(watched=False).execute(PROGRAMS / "save_models.py", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def test_the_matching_rule_never_disagrees_with_tensorflow(
    forks,
):
    verdicts = json.loads(forks(watched=False).execute(PROGRAMS / "kernel_oracle.py").stdout)
    registry = Registry(Stream(run_probe(NEWEST, "kernels")))
    assert registry.measured and len(verdicts) > 5000
    assert 1000 < sum(found for *_, found in verdicts) < len(verdicts) - 1000
    assert [
        (op, attributes) for op, attributes, found in verdicts if bool(registry.fits_gpu(op, attributes)) != found
    ] == []


def test_ops_by_name_on_any_build(python):
    answer = ask("kernels", "--python", python, "ImageSummary", "MatMul")
    (summary,), (matmul,) = (answer.rows("kernels", op_type=name) for name in ("ImageSummary", "MatMul"))
    assert (summary["gpu"], summary["gpu_dtypes"], matmul["gpu"]) == (False, [], True)
    assert "float32" in matmul["gpu_dtypes"] and "int32" not in matmul["gpu_dtypes"]
    assert (matmul["basis"], "snapshot of TensorFlow 2." in matmul["source"]) in [
        ("measured", False),
        ("predicted", True),
    ]
    assert (matmul["basis"] == "measured") == (python == NEWEST)


def test_with_no_argument_all_cpu_only_ops_are_listed():
    rows = ask("kernels").rows("kernels")
    assert len(rows) > 500 and not any(row["gpu"] for row in rows)


def test_models_of_each_kind_are_read_and_no_stored_code_runs(models):
    answer = ask("kernels", "saved", "graph.pb", "graph.pbtxt", "graph.meta", "model.keras", cwd=models)
    assert answer.finding("cpu-only-op")["evidence"]["op_types"] == ["MatMul", "Mod"]
    assert answer.rows("kernels", op_type="MatMul", cpu_only_dtypes=["int32"], used_dtypes=["float32", "int32"])
    assert answer.rows("kernels", op_type="Softsign", gpu_as_used=True)
    assert not (models / "trap-ran").exists()


def test_a_keras_file_that_names_foreign_code_does_not_import_it(models, tmp_path):
    write(tmp_path / "payload.py", "open('payload-ran', 'w')\nclass Dense: pass")
    config = zipfile.ZipFile(models / "model.keras").read("config.json").decode()
    with zipfile.ZipFile(tmp_path / "model.keras", "w") as archive:
        archive.writestr("config.json", config.replace('"keras.initializers"', '"payload"'))
    done = tfdoctor("kernels", "model.keras", cwd=tmp_path)
    assert "was not examined" in " ".join(done.stdout.split()), done.stderr
    assert not (tmp_path / "payload-ran").exists()


def test_a_keras_files_weights_are_never_allocated(tmp_path):
    layer = {
        "module": "keras.layers",
        "class_name": "Embedding",
        "config": {"name": "table", "input_dim": 1 << 30, "output_dim": 4096},
    }
    start = {
        "module": "keras.layers",
        "class_name": "InputLayer",
        "config": {"batch_shape": [None, 3], "dtype": "int32"},
    }
    model = {"module": "keras", "class_name": "Sequential", "config": {"name": "huge", "layers": [start, layer]}}
    model["build_config"] = {"input_shape": [None, 3]}
    with zipfile.ZipFile(tmp_path / "huge.keras", "w") as archive:
        archive.writestr("config.json", json.dumps(model))
    assert "GatherV2" in tfdoctor("kernels", "-v", tmp_path / "huge.keras").stdout


@pytest.mark.parametrize("name", ["cut.pb", "notes.txt", "cut.keras"])
def test_a_corrupt_or_foreign_file_is_refused(models, name):
    source = {"cut.pb": "graph.pb", "cut.keras": "model.keras"}.get(name)
    (models / name).write_bytes((models / source).read_bytes()[:50] if source else b"hello\n")
    assert_refused(tfdoctor("kernels", name, cwd=models), f"cannot examine {name}", "damaged")


def test_an_unknown_op_gets_a_suggestion():
    assert_refused(tfdoctor("kernels", "mat_mul"), "did you mean MatMul")
    assert_refused(tfdoctor("kernels", "absent/model.pb"), "no such model file")


def test_a_random_ops_dtypes_are_those_of_its_values_and_not_of_its_shape():
    registry = Registry(Stream())
    assert "float32" in registry.gpu_dtypes("RandomStandardNormal") and "int64" in registry.gpu_dtypes(
        "RandomUniformInt"
    )
