"""What the user can choose about a diagnosis."""

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    # The names of the rules to leave out of the report.
    ignore: Collection[str] = ()


DEFAULTS = Settings()
