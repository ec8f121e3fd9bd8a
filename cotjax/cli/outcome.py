"""What a command hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Outcome:
    """A command's result, as a record for `--json` and as text, and the files still to write."""

    record: Any
    text: str
    passed: bool = True
    save: Callable[[], None] = lambda: None
