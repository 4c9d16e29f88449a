"""What a ticket masks and drops, and what it keeps."""

import re
from string import ascii_letters, digits

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import Struct, field

from tfdoctor.diagnosis.knowledge.messages import MATTERS, identify
from tfdoctor.recording.events.base import Event
from tfdoctor.recording.events.content import FilePath, Host, Source, Value, Word
from tfdoctor.recording.events.devices import Card, Driver, Machine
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
    "Authorization: Token {}",
    "Server=db;Uid=me;Pwd={};",
    "OPENAI_API_KEY_2={}",
    "--api_key_prod={}",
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
        "--key_dim=64 at 12:30:45, tensorflow::Status in placer.cc:125",
        "https://www.tensorflow.org/guide",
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


@pytest.mark.parametrize(
    "address",
    [
        "worker7.corp.example:2222",
        "10.1.2.3:80",
        "[2001:db8::7]:2222",
        "mlflow.corp.example.com:443",
        "http://a.corp/x",
    ],
)
def test_a_peers_address_is_masked(address):
    assert re.fullmatch(r"(http://|\[)?<address>\]?(:\d+|/x)", Masker([], [], [], []).mask(address))


def shared_command(*words, user="wilhelmina"):
    original = launch(command=["python", f"/home/{user}/job.py", *words])
    return redact(without_source_and_data(original, ()), masker_for([original])).manifest.command[2:]


@example("Xy7(k9zQ", "--password")
@example("ab&Zk9zQ88", "--db-password")
@given(
    st.text(min_size=1).filter(lambda value: not value.startswith("-")),
    st.sampled_from(["--password", "--api_key_prod", "-token", "--wandb-key-2", "--db.pwd_secret"]),
)
def test_a_secret_argument_is_masked_whole_whatever_it_holds(value, option):
    assert shared_command(f"{option}={value}", f"OPENAI_API_KEY_2={value}") == [
        f"{option}=<secret>",
        "OPENAI_API_KEY_2=<secret>",
    ]
    assert shared_command(option, value)[1] == "<secret>"


@pytest.mark.parametrize("user", ["ubuntu", "debian", "nvidia", "data", "tesla", "epochs"])
def test_a_mask_eats_no_option_and_neither_the_system_nor_the_card(user):
    words = ["--use_auth_token", "--epochs", "3", f"--{user}", f"--{user}-dir=3"]
    assert shared_command(*words, user=user) == words
    events = [Machine(distribution=f"{user.title()} 22.04"), Card(index=0, name=f"{user.upper()} A100")]
    original = launch(
        stream(Machine(distribution=events[0].distribution), Driver(cards=events[1:])), command=[f"/home/{user}/a.py"]
    )
    machine, driver = redact(original, masker_for([original])).streams[0].events[-2:]
    assert (machine.distribution, driver.cards) == (events[0].distribution, events[1:])


NUMBERS = st.integers(10_000, 10**9).map(str) | st.floats(1000, 1e6).map("{:.3f}".format)
FORMS = (
    "Received a label value of {0} which is outside the valid range of [0, 3).  Label values: 0 1 {0}",
    "assertion failed: [{0} x] [{0}]",
    "Arguments received by Dense.call():\n  • inputs=[{{'name': '{0}', 'age': {0}}}]\n  • mask={0}",
    "indices[0] = {0} is not in [0, 2)",
    "StringToNumberOp could not correctly convert string: {0} [Op:StringToNumber]",
    "Attempt to convert a value (({0}, {0})) with an unsupported type",
    "tf.Tensor({0}, shape=(), dtype=int32)",
    'bad row {0} in "{0}"',
    "'{0}'",
    "array([{0},\n       {0}",
    "in converted code:\n\n    /a/job.py:7 outer  *\n        return batch_size * {0}\n",
)


@given(WORDS | NUMBERS | st.sampled_from(["Alice", "Müller", "ann@example.com"]), st.sampled_from(FORMS))
def test_a_value_is_taken_out_of_an_error_in_any_form(value, form):
    assert value not in shared(UncaughtError(error="ValueError", message=form.format(value))).message


@pytest.mark.parametrize(
    "message",
    [
        "outside the valid range of [0, 3).",
        "Matrix size-incompatible: In[0]: [2,3], In[1]: [2,3] [Op:MatMul]",
        "Dimensions must be equal, but are 3 and 2 in {{node MatMul}}",
        'Input 0 of layer "dense_1" is incompatible with the layer: expected shape=(None, 4), found shape=(32, 5)',
        "Input to reshape is a tensor with 12 values, but the requested shape has 10",
        "module 'tensorflow' has no attribute 'Sesion'",
        "'NoneType' object is not subscriptable",
        "Unrecognized keyword arguments: ['batch_shape']",
        "OOM when allocating tensor with shape[9,9] and type float on /job:a/device:GPU:0 by allocator GPU_0_bfc",
    ],
)
def test_the_librarys_words_shapes_and_ranges_stay(message):
    assert shared(UncaughtError(error="ValueError", message=message)).message == message


def test_a_known_error_is_still_known():
    for phrase in (phrase for known in MATTERS for phrase in known.phrases):
        assert identify(shared(UncaughtError(error="ValueError", message=phrase)).message) == identify(phrase)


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
