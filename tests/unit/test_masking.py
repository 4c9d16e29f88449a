"""What a ticket masks and drops, and what it keeps."""

from string import ascii_letters, digits

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import Struct, field

from tfdoctor.recording.events.base import Event
from tfdoctor.recording.events.content import FilePath, Host, Source, Value, Word
from tfdoctor.recording.events.functions import RetraceCause
from tfdoctor.recording.events.process import UncaughtError
from tfdoctor.recording.vocabulary import Change
from tfdoctor.ticket.masks import Masker
from tfdoctor.ticket.redaction import masker_for, redact, without_source_and_data

from ..support.synthetic import launch, stream


def shared(event):
    """The event as a ticket holds it."""
    original = launch(stream(event))
    return redact(without_source_and_data(original, ()), masker_for([original])).streams[0].events[-1]


WORDS = st.text(ascii_letters + digits, min_size=8, max_size=30).map(lambda word: f"q{word}7")
PLACES = (
    "--api-key={}",
    "--hf_token {}",
    "PASSWORD='{} x'",
    '"client_secret": "{}"',
    "s3://me:{}@bucket/",
    "https://{}@host/",
    "https://host/?a=1&sig={}",
    "Authorization: Bearer {}",
    "/home/{}/data",
    "C:\\Users\\{}\\data",
    "/Users/{}",
    'token = f"{}"',
    "password: str = '{}'",
    'os.environ.get("API_TOKEN", "{}")',
)


@example("q0000007", "/Users/{}", "", "/")
@given(WORDS, st.sampled_from(PLACES), st.text(max_size=20), st.text(max_size=20))
def test_a_secret_is_masked_where_it_is_named_and_wherever_else_it_stands(secret, place, before, after):
    text, masker = f"{before} {place.format(secret)} {after}", Masker([], [], [], [])
    masker.learn(text)
    assert secret not in masker.mask(text)
    assert " x" in place or secret not in masker.mask(f"{before}{secret}{after}")


@pytest.mark.parametrize(
    "text",
    [
        "tokenizer=bert --max_tokens 512",
        "input_signature=[spec]",
        "Conv2DBackpropFilterV2",
        "v2.22.0-rc1-2-gb3c3b32d1f3",
        "/opt/tensorflow/annual.py",
        "KeyError: 'label'",
        "crop_to_bounding_box",
        "token_ids = tf.constant(x); token = vocabulary[word]",
        "127.0.0.1:2222 at my.long.module.py:1234",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert Masker(["/root"], ["tensorflow", "ann"], ["gpu", "box"], []).mask(text) == text


@pytest.mark.parametrize(
    ("message", "gone", "kept"),
    [
        ("bad: tf.Tensor([1.5 2.5], shape=(2,))", "2.5", "shape=(2,)"),
        ("[1 2\n...\n77 78] in all", "78", "in all"),
        ("x = [[31 32]\n [33 34]] and shape [2,3]", "33", "[2,3]"),
        ("<tf.Tensor: numpy=0.125> [b'name' b'other']", "125", "tf.Tensor"),
        ('  File "a.py", line 3, in f\n    private()\n  File "b.py", line 4\nIt failed', "private", "It failed"),
    ],
)
def test_values_and_source_are_taken_out_of_errors(message, gone, kept):
    text = shared(UncaughtError(error="ValueError", message=message)).message
    assert gone not in text and kept in text


@pytest.mark.parametrize(
    ("command", "hidden"),
    [
        ("python3 -u -X dev -c X", True),
        ("python -uc X", True),
        ("srun bash -c X", True),
        ("python train.py -c X", False),
    ],
)
def test_code_on_the_command_line_is_dropped(command, hidden):
    assert (without_source_and_data(launch(command=command.split()), ()).manifest.command[-1] == "<code>") == hidden


def test_a_peers_address_is_masked():
    assert Masker([], [], [], []).mask("worker7.corp.example:2222, 10.1.2.3:80") == "<address>:2222, <address>:80"


PRIVATE = "/home/wilhelmina/data [1.5 2.5]"


class Inner(Struct):
    device: str


class Future(Event, kw_only=True):
    """Its fields have names that are safe in other events."""

    cause: str = PRIVATE
    role: list[str] | None = None
    attributes: dict[str, Inner] = field(default_factory=lambda: {PRIVATE: Inner(PRIVATE)})
    word: Word = "wilhelmina"
    path: FilePath = "/home/wilhelmina/job.py"
    code: list[Source] = field(default_factory=lambda: ["step()"])
    loss: Value | None = "0.125"
    machine: Host = "node7"


def test_a_field_is_treated_by_what_it_says_it_holds_and_masked_if_it_says_nothing():
    masked = "~/data [<values>] "
    assert shared(Future(role=[PRIVATE])) == Future(
        cause=masked,
        role=[masked],
        attributes={masked: Inner(masked)},
        word="wilhelmina",
        path="~/job.py",
        code=[],
        loss="",
        machine="host-2",
    )


@pytest.mark.parametrize(("cause", "kept"), [(Change.PYTHON_NUMBER, ["7"]), (Change.PYTHON_VALUE, [])])
def test_the_numbers_that_cause_retracing_stay_and_other_values_go(cause, kept):
    assert shared(RetraceCause(number=1, cause=cause, values=["7"])).values == kept
