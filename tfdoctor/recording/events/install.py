"""Events about the install under diagnosis."""

from .base import Event
from .content import FilePath, Message, Text, Word


class Interpreter(Event, kw_only=True):
    executable: FilePath = ""
    version: Text = ""
    implementation: Word = ""
    compiler: Text = ""
    bits: int = 64
    # "venv", "conda", or None for neither.
    environment: Text | None = None
    libc: Text | None = None
    # What a requirement's marker is evaluated against.
    markers: dict[Word, Word] = {}


class Package(Event, kw_only=True):
    """An installed distribution that has to do with TensorFlow."""

    name: Text
    version: Text
    location: FilePath = ""
    installer: Text | None = None
    requires: list[Text] = []
    owns_tensorflow: bool = False
    # Another copy comes before it on the path.
    hidden: bool = False


class TensorflowFound(Event, kw_only=True):
    """Where `import tensorflow` would go."""

    origin: FilePath | None


class Shadow(Event, kw_only=True):
    """A file of the user's that would be imported in place of a module that TensorFlow needs."""

    module: Text
    file: FilePath


class Variables(Event, kw_only=True):
    values: dict[Word, Text] = {}


class Tools(Event, kw_only=True):
    """The first line that each tool on PATH prints of its version."""

    versions: dict[Word, Text] = {}


class Imported(Event, kw_only=True):
    """What came of importing TensorFlow and running one op."""

    # The versions of the modules that were really loaded, by distribution name.
    modules: dict[Word, Text] = {}
    git_version: Text | None = None
    compiler: Text | None = None
    error: Message | None = None
    op_ran: bool = False


class ProbeFailed(Event, kw_only=True):
    probe: Word
    reason: Message
    # The end of what it printed.
    output: Message = ""
