"""What a rule and a table maker are, and where they are found: one module each, so no list to keep."""

import difflib
import importlib
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from ..recording.model import Recording, UnusableInput
from ..recording.vocabulary import Area, Subject
from .types import Finding, Row

T = TypeVar("T")


class NotApplicable(Exception):
    """The program does nothing that the rule is about."""


class Unknown(Exception):
    """The rule applies, but what it needs could not be seen."""


@dataclass(frozen=True, kw_only=True)
class Rule:
    name: str
    summary: str
    # Markdown.
    explanation: str
    check: Callable[[Recording], Iterable[Finding]]
    # The agent's areas that it relies on. A fault in one turns a pass into `unknown`.
    needs: tuple[Area, ...] = ()
    # Tables to show beside its findings.
    tables: tuple[str, ...] = ()
    # The commands whose facts it judges.
    subjects: tuple[Subject, ...] = (Subject.RUN,)
    # It judges a trend, which may yet level off while the program runs.
    is_trend: bool = False
    # It is about the install and not the program. This sets the type of issue in a ticket.
    is_about_install: bool = False
    # How it judges a log. By default, each known message that belongs to it is a finding.
    check_log: Callable[[Recording], Iterable[Finding]] | None = None


@dataclass(frozen=True, kw_only=True)
class TableMaker:
    name: str
    title: str
    columns: dict[str, str]
    rows: Callable[[Recording], Iterable[Row]]
    caption: Callable[[Recording], str] = lambda _: ""
    # Its caption says why there are no rows, if that is so.
    explains_absence: bool = False
    subjects: tuple[Subject, ...] = (Subject.RUN,)
    # The commands that always show it.
    featured_by: tuple[Subject, ...] = ()
    # It is shown whenever it has rows or a caption, since an option asked for it.
    is_asked_for: bool = False
    # Picks the rows to show without -v.
    brief: Callable[[list[Row]], list[Row]] | None = None
    # See `Table`.
    is_detail: bool = False
    verbose_rows: int = 10
    # Lower comes first.
    order: int = 50


@cache
def all_rules() -> dict[str, Rule]:
    return {rule.name: rule for rule in sorted(_defined_in("rules", Rule), key=lambda rule: rule.name)}


def known_rule(name: str) -> str:
    if name not in all_rules():
        close = difflib.get_close_matches(name, all_rules(), n=1)
        hint = f"did you mean {close[0]}?" if close else "`tfdoctor explain` lists them"
        raise UnusableInput(f"there is no rule {name}; {hint}")
    return name


@cache
def all_tables() -> list[TableMaker]:
    return sorted(_defined_in("tables", TableMaker), key=lambda maker: (maker.order, maker.name))


def _defined_in(folder: str, kind: type[T]) -> list[T]:
    package = importlib.import_module(f"{__package__}.{folder}")
    modules = [
        importlib.import_module(f"{package.__name__}.{module.name}")
        for module in pkgutil.iter_modules(package.__path__)
    ]
    return [member for module in modules for member in vars(module).values() if isinstance(member, kind)]
