"""Events about the install under diagnosis."""

from .base import Event


class Interpreter(Event, kw_only=True):
    executable: str = ""
    version: str = ""
    implementation: str = ""
    compiler: str = ""
    bits: int = 64
    # "venv", "conda", or None for neither.
    environment: str | None = None
    libc: str | None = None
    # What a requirement's marker is evaluated against.
    markers: dict[str, str] = {}


class Package(Event, kw_only=True):
    """An installed distribution that has to do with TensorFlow."""

    name: str
    version: str
    location: str = ""
    installer: str | None = None
    requires: list[str] = []
    owns_tensorflow: bool = False
    # Another copy comes before it on the path.
    hidden: bool = False


class TensorflowFound(Event, kw_only=True):
    """Where `import tensorflow` would go."""

    origin: str | None


class Shadow(Event, kw_only=True):
    """A file of the user's that would be imported in place of a module that TensorFlow needs."""

    module: str
    file: str


class Variables(Event, kw_only=True):
    values: dict[str, str] = {}


class Tools(Event, kw_only=True):
    """The first line that each tool on PATH prints of its version."""

    versions: dict[str, str] = {}


class Imported(Event, kw_only=True):
    """What came of importing TensorFlow and running one op."""

    # The versions of the modules that were really loaded, by distribution name.
    modules: dict[str, str] = {}
    git_version: str | None = None
    compiler: str | None = None
    error: str | None = None
    op_ran: bool = False


class ProbeFailed(Event, kw_only=True):
    probe: str
    reason: str
    # The end of what it printed.
    output: str = ""
