"""Open text as people really save it."""

import contextlib
import itertools
import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import charset_normalizer

from cotjax.errors import InputError

MAX_MACHINE_BYTES = 64 << 20

_BLOCK_BYTES = 1 << 20
_ENCODINGS = ["utf_8", "cp1252", *(f"utf_{n}{end}" for n in (16, 32) for end in ("", "_le", "_be"))]


def require_file(path: Path) -> None:
    """Refuse a path that is not an ordinary file."""
    if not path.is_file():
        cause = "it is not an ordinary file" if path.exists() else "there is no such file"
        raise InputError(f"cannot read {path}: {cause}")


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A stream of text in UTF-8, UTF-16, UTF-32 or Windows-1252, with any line endings."""
    try:
        require_file(path)
        with path.open(encoding=_encoding(path)) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path} is damaged, or is not text; save it as UTF-8") from None


def read_text(path: Path) -> str:
    """The whole of a file that describes a task."""
    if path.is_file() and path.stat().st_size > MAX_MACHINE_BYTES:
        raise InputError(f"{path} is over {MAX_MACHINE_BYTES >> 20} MiB, which is the limit")
    with open_text(path) as file:
        return unicodedata.normalize("NFC", file.read())


def _encoding(path: Path) -> str:
    # Its threshold and ranking are made for prose, and take a short table of symbols for UTF-16.
    readings = charset_normalizer.from_bytes(
        _sample(path), cp_isolation=_ENCODINGS, threshold=math.inf
    )
    if not readings:
        raise UnicodeError
    return max(readings, key=_line_breaks).encoding.replace("utf_8", "utf_8_sig")


def _sample(path: Path) -> bytes:
    """The first block that is more than ASCII, since a file may be far larger than memory."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
        block = next((each for each in blocks if not each.isascii() or b"\0" in each), b"")
        # In each of the encodings, a character ends where four bytes of ASCII do.
        ends: Iterator[bytes] = iter(lambda: file.read(4), b"")
        return b"".join([block, *itertools.takewhile(lambda end: not bytes(end).isascii(), ends)])


def _line_breaks(reading: charset_normalizer.CharsetMatch) -> tuple[int, bool]:
    start = reading.raw[:4096].decode(reading.encoding, "ignore")
    return start.count("\n") - start.count("\0"), reading.encoding == "utf_8"
