"""`tfdoctor logs`, on logs in the forms in which people bring them."""

import bz2
import csv
import gzip
import html
import io
import json
import lzma
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfdoctor.probes import log_text
from tfdoctor.recording.model import UnusableInput

from ..support.harness import ROOT, ask, assert_refused, tfdoctor, write
from ..support.synthetic import judge_log

SAMPLES = ROOT / "tests" / "samples" / "logs"
READINGS = {
    "healthy-cpu": [],
    "missing-libraries": ["gpu-not-visible"],
    "numpy2-on-tf215": ["tensorflow-import-failed"],
    "out-of-memory": ["gpu-out-of-memory"],
    "placement-tf2": ["cpu-only-op"],
}


def each_line(form):
    return lambda text: "".join(form.format(line=line, n=n) + "\n" for n, line in enumerate(text.splitlines()))


def rewrapped(text):
    return textwrap.fill(" ".join(text.split()), 70, break_long_words=False, break_on_hyphens=False)


def records(text, key):
    return [{"timestamp": 1_800_000_000 + number, key: line} for number, line in enumerate(text.splitlines())]


def as_csv(text, delimiter=","):
    file = io.StringIO()
    writer = csv.DictWriter(file, ["timestamp", "message"], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(records(text, "message"))
    return file.getvalue()


def as_notebook(text):
    output = {"output_type": "stream", "name": "stderr", "text": text.splitlines(keepends=True)}
    cell = {"cell_type": "code", "source": ["print('Segmentation fault')"], "outputs": [output]}
    return json.dumps({"cells": [cell], "nbformat": 4}, indent=1)


FORMS = {
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "gzip without its end": lambda text: gzip.compress(text.encode())[:-8],
    "notebook": as_notebook,
    "Docker": lambda text: "".join(
        json.dumps({"log": line, "stream": "stderr"}) + " \n" for line in text.splitlines(True)
    ),
    "CloudWatch": lambda text: json.dumps({"events": records(text, "message"), "nextToken": "f/1"}, indent=4),
    "Google Cloud, latest first": lambda text: json.dumps(records(text, "textPayload")[::-1]),
    "CSV": as_csv,
    "CSV from a spreadsheet": lambda text: as_csv(text, ";").encode("utf-8-sig"),
    "JSON among plain lines": lambda text: '{"loss": 0.3}\n' + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": lambda text: text.encode("utf-16-le"),
    "UTF-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "a stray byte": lambda text: b"caf\xe9\n" + text.encode(),
    "rotated while open": lambda text: bytes(5000) + b"\n" + text.encode(),
    "progress bars": lambda text: ("\b" * 60 + "\r 3/9 \x1b[32m━━━━━━━━━\x1b[0m loss 0.3\n") * 200 + text,
    "gzip": lambda text: gzip.compress(text.encode()),
    "colours": each_line("\x1b[1;31m{line}\x1b[0m"),
    "quoted": each_line("> > {line}"),
    "HTML": html.escape,
    "Kubernetes": each_line("2026-01-02T03:04:05.{n:06}Z stderr F {line}"),
    "a prefix of its own": each_line("job/{n} ~ {line}"),
    "rewrapped": rewrapped,
    "rewrapped and quoted": lambda text: each_line("> {line}")(rewrapped(text)),
    "rewrapped and labelled": lambda text: each_line("worker-1  | {line}")(rewrapped(text)),
}


def sample(name):
    return (SAMPLES / f"{name}.log").read_text()


def reading(answer):
    counts = {(row["verdict"], row["meaning"]): row["count"] for row in answer.rows("log_messages")}
    return [(one["title"], one["location"]) for one in answer.report["findings"]], counts, answer.rows("placement")


@pytest.mark.parametrize("name", READINGS)
def test_the_reading_of_each_sample(name):
    assert ask("logs", SAMPLES / f"{name}.log").alarms == READINGS[name]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", READINGS)
def test_the_form_makes_no_difference(name, form):
    assert reading(judge_log(FORMS[form](sample(name)))) == reading(judge_log(sample(name)))


@pytest.mark.parametrize("name", READINGS)
def test_nor_does_the_size_of_the_pieces(name, monkeypatch):
    whole = judge_log(sample(name) * 3)
    monkeypatch.setattr(log_text, "PIECE_BYTES", 1500)
    in_pieces = judge_log(sample(name) * 3)
    assert reading(in_pieces) == reading(whole)
    assert [row["line"] for row in in_pieces.rows("log_messages")] == [
        row["line"] for row in whole.rows("log_messages")
    ]


def test_the_details():
    assert {row["verdict"] for row in judge_log(sample("healthy-cpu")).rows("log_messages")} == {"harmless"}
    assert "libcudnn.so.9" in tfdoctor("logs", "-", input=sample("missing-libraries")).stdout
    failure = judge_log(sample("out-of-memory")).finding("gpu-out-of-memory")
    assert (failure["severity"], failure["location"]["line"], failure["evidence"]["log_line"]) == ("error", 6, 74)
    placed = judge_log(sample("placement-tf2"))
    assert [row["op_type"] for row in placed.rows("placement", device="CPU:0")] == ["TruncateMod"]
    assert placed.rows("placement", op_type="MatMul")[0]["count"] == 2


DEVICE = "I tensorflow/gpu_device.cc:975] Creating TensorFlow device (/gpu:0) -> (device: 0, name: A Card)\n"
BANNER = "I tensorflow/cpu_feature_guard.cc:45] This TensorFlow binary is optimized with a number of instructions\n"
ALLOCATOR = "W bfc_allocator.cc:296] Allocator ({}) ran out of memory trying to allocate 2GiB. {}\n"


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (BANNER + DEVICE * 6, ["session-churn"]),
        (rewrapped(BANNER + DEVICE * 6), ["session-churn"]),
        ((BANNER + DEVICE) * 6, []),
        (ALLOCATOR.format("GPU_0_bfc", ""), ["gpu-out-of-memory"]),
        (ALLOCATOR.format("GPU_0_bfc", "The caller indicates that this is not a failure"), []),
        (ALLOCATOR.format("mklcpu", ""), []),
        ("AttributeError: module 'tensorflow' has no attribute 'Session'", ["removed-api"]),
        ("bash: line 1: 77 Illegal instruction (core dumped) python", ["process-killed"]),
        ("epoch 1: loss 0.3", []),
    ],
)
def test_other_logs(text, rules):
    assert judge_log(text).alarms == rules


@pytest.mark.parametrize(
    "line",
    [
        "W0000 00:00:01.0 7 op_kernel.cc:1841] OP_REQUIRES failed: OUT_OF_RANGE: Read less bytes than requested",
        "F0000 00:00:01.0 7 mlir_graph_optimization_pass.cc:9] MLIR verification has gone wrong",
        "E0000 00:00:01.0 7 bridge.cc:9] MLIR lowering has gone wrong",
        "ValueError: step 10: NaN loss",
        "ValueError: that argument is deprecated",
    ],
)
def test_a_failure_is_not_harmless_for_holding_a_harmless_phrase(line):
    assert [row["verdict"] for row in judge_log(line).rows("log_messages")] == ["unknown"]


def test_a_packed_log_that_is_cut_short_is_read_and_says_so():
    packed = gzip.compress(sample("out-of-memory").encode())
    answer = judge_log(packed[: len(packed) // 2])
    assert answer.alarms == ["gpu-out-of-memory"] and "cut short" in answer.report["advice"][0]["text"]
    with pytest.raises(UnusableInput, match="zstd -dc"):
        judge_log(b"\x28\xb5\x2f\xfd" + bytes(50))


def test_what_is_not_known_is_listed_and_folded():
    text = (
        "".join(f"E0000 00:00:01.{n} 7 novel.cc:5] step {n} went \x1b[1modd\n" for n in range(900)) + "KeyError: 'x'\n"
    )
    rows = judge_log(text).rows("log_messages", verdict="unknown")
    assert [(row["count"], row["line"]) for row in rows] == [(900, 1), (1, 901)]


def test_a_utf_8_log_with_a_part_in_utf_16_is_refused():
    with pytest.raises(UnusableInput, match="in one encoding"):
        judge_log(sample("out-of-memory").encode() + sample("healthy-cpu").encode("utf-16"))


def test_bad_input(tmp_path):
    assert_refused(tfdoctor("logs", tmp_path / "none.log"), "cannot read", "No such file")
    assert_refused(tfdoctor("logs", tmp_path), "cannot read")
    assert_refused(tfdoctor("logs", ROOT / "tests/samples/recording-v1.zip"), "not a text file")
    assert_refused(tfdoctor("logs", "-", input="\n"), "is empty")
    log = write(tmp_path / "a.log", "kept")
    assert_refused(tfdoctor("logs", log, "-o", log), "the log itself")
    log.write_bytes(gzip.compress(b"x" * 999)[:11])
    assert_refused(tfdoctor("logs", log), "cannot read")


@given(st.sampled_from(list(READINGS)), st.lists(st.tuples(st.integers(0, 9000), st.binary(max_size=30)), max_size=9))
def test_a_damaged_log_is_read_or_refused(name, edits):
    data = bytearray(sample(name).encode())
    for place, noise in edits:
        data[place : place + 20] = noise
    try:
        assert judge_log(bytes(data)).unknown == {}
    except UnusableInput as error:
        assert "not a text file" in str(error) or "cannot read" in str(error)
