"""What the user says about a data file."""

from dataclasses import dataclass
from typing import Literal

DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Dialect:
    """None leaves a question to the file's own evidence."""

    has_header: bool = True
    decimal: str | None = None
    dates: DateOrder | None = None
    missing: tuple[str, ...] = ()
    zero_based: bool = False
