"""How a command talks on stderr while it works, and where it saves its results."""

import argparse
import contextlib
import datetime
import importlib.util
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from cotjax.io.results import COMPANIONS, NamedTask, claim_folder
from cotjax.progress import Item
from cotjax.reports.canvas import can_draw

_SECONDS_BETWEEN_LINES = 5.0
_Writer = Callable[[Path], None]  # of files, into the folder that it is given


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    print(message, file=sys.stderr, flush=True)


@contextlib.contextmanager
def timed(label: str) -> Iterator[None]:
    """Announce one piece of work, and then how long it took."""
    start = time.monotonic()
    say(f"{label} ...")
    yield
    say(f"{label}: {time.monotonic() - start:.1f} s")


def track(items: Sequence[Item], label: str) -> Iterable[Item]:
    """Show progress: a bar on a terminal if tqdm is installed, and plain lines otherwise."""
    if sys.stderr.isatty() and importlib.util.find_spec("tqdm"):
        from tqdm import tqdm

        yield from tqdm(
            items,
            desc=label,
            bar_format="{desc:24}{bar:24} {n}/{total} {elapsed}, {remaining} left",
        )
        return
    start = shown = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if done == len(items) or now - shown > _SECONDS_BETWEEN_LINES:
            left = datetime.timedelta(seconds=round((now - start) * (len(items) / done - 1)))
            say(
                f"{label}: {done:,}/{len(items):,} in {now - start:.1f} s"
                + f", {left} left" * bool(left)
            )
            shown = now


def results_folder(
    arguments: argparse.Namespace, task: NamedTask | None = None
) -> Callable[..., None]:
    """Check `--out` before the work. Returns the function that saves there afterwards."""
    if arguments.out is None:
        return lambda *_, **__: None
    folder = claim_folder(arguments.out, arguments.command, task)
    if not can_draw() and any(name.endswith(".png") for name in COMPANIONS[arguments.command]):
        say("No figures will be saved: they need matplotlib, from the extra 'report'.")

    def save(record: Any, draw: _Writer | None = None, *, tables: _Writer | None = None) -> None:
        def write_more(scratch: Path) -> None:
            for write in filter(None, [tables, draw if can_draw() else None]):
                write(scratch)

        earlier = folder.save(record, write_more)
        say(f"Saved to {folder.path}" + (f"; what it held is in {earlier}" if earlier else ""))

    return save
