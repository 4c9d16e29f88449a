"""Python imports this at start-up, because `tfdoctor run` puts its folder on PYTHONPATH."""

import os
import sys

# Not "tfdoctor": whether the script can import that name must not change.
_PACKAGE = "_tfdoctor"
_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _start_agent() -> None:
    if _PACKAGE in sys.modules:
        return
    package = type(sys)(_PACKAGE)
    package.__path__ = [os.path.dirname(os.path.dirname(_FOLDER))]
    sys.modules[_PACKAGE] = package
    __import__(_PACKAGE + ".agent.bootstrap", fromlist=["arm"]).arm()


def _run_shadowed_sitecustomize() -> None:
    this = sys.modules.pop("sitecustomize", None)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        if this is not None:
            sys.modules.setdefault("sitecustomize", this)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
sys.path_importer_cache.pop(_FOLDER, None)
try:  # noqa: SIM105 - importing contextlib here would change what the script starts with
    _start_agent()
except Exception:
    pass
_run_shadowed_sitecustomize()
