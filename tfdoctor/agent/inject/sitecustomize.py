"""Python imports this at start-up, because `tfdoctor run` puts its folder on PYTHONPATH."""

import _imp
import os
import sys
from _frozen_importlib_external import PathFinder, SourceFileLoader

TYPE_CHECKING = False  # typing is slow to import, and this runs in every interpreter
if TYPE_CHECKING:
    from typing import Any

# Not "tfdoctor": whether the script can import that name must not change.
_PACKAGE = "_tfdoctor"
_FOLDER = os.path.dirname(os.path.abspath(__file__))
_ROOT = os.path.dirname(os.path.dirname(_FOLDER))


def _without_file(code: "Any", path: str) -> "Any":
    """Coverage tools measure all code that has a file, and pass over names in angle brackets."""
    _imp._fix_co_filename(code, "<tfdoctor>" + path[len(_ROOT) :])  # type: ignore[attr-defined]
    return code


class _AgentLoader(SourceFileLoader):
    @classmethod
    def find_spec(cls, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        spec: Any = PathFinder.find_spec(name, path) if name.startswith(_PACKAGE + ".") else None
        if spec is not None:
            spec.loader, spec.has_location = cls(name, spec.origin), False
        return spec

    def get_code(self, fullname: str) -> "Any":
        return _without_file(super().get_code(fullname), self.path)


def _start_agent() -> None:
    if _PACKAGE in sys.modules:
        return
    _without_file(sys._getframe(1).f_code, os.path.join(_FOLDER, "sitecustomize.py"))
    del globals()["__file__"]
    package = type(sys)(_PACKAGE)
    package.__path__ = [_ROOT]
    sys.modules[_PACKAGE] = package
    sys.meta_path.insert(0, _AgentLoader)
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
