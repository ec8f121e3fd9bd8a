"""What a step learned, as text, as JSON, as a drawing and as a figure."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cotjax.errors import InputError, listing
from cotjax.faults.halting import Halting
from cotjax.io.as_json import plain
from cotjax.reports.canvas import BLUE, drawing
from cotjax.reports.machine_drawing import draw_machine
from cotjax.reports.machine_text import verdict_text
from cotjax.reports.tables import counted, exact_share, table
from cotjax.studies.learning import Learned
from cotjax.tasks.spelling import join_symbols, symbol_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SYMBOLS, _MOST_NAMES = 24, 4


def learned_record(found: Learned) -> dict[str, Any]:
    """What `train --json` prints."""
    task = found.task
    machine = {
        "start": task.start,
        "table": found.table.tolist(),
        "answers": task.answer_of.tolist(),
    }
    return plain(found.verdict) | plain(found) | {"machine": machine}


def learned_text(found: Learned) -> str:
    """How it was trained, the verdict, what each symbol stands for, and any stops."""
    task, used = found.task, len(found.machine.states)
    heading = f"{task.name}: it uses {used:,} of its {counted(len(found.table), 'symbol')}."
    if found.supervision:
        source = (
            "words of {} to {} tokens".format(*found.lengths) if found.lengths else "the whole rule"
        )
        heading += f" It learned from {found.supervision}, on {source}."
    rows = [
        (f"s{symbol}", symbol_name(task.answers[task.answer_of[symbol]]), _names(states))
        for symbol, states in enumerate(found.stands_for)
        if states
    ]
    symbols = table(["symbol", "answers", "stands for"], rows[:_MOST_SYMBOLS], text_columns=3)
    if len(rows) > _MOST_SYMBOLS:
        symbols += f"\n  and {len(rows) - _MOST_SYMBOLS:,} more"
    sections = [heading, _verdict_text(found), symbols]
    return "\n\n".join(
        [*sections, *([_halting_text(found, found.halting)] if found.halting else [])]
    )


def _verdict_text(found: Learned) -> str:
    if found.spelled is None:
        return verdict_text(found.verdict)
    later = "It is wrong on words of ever greater length."
    if found.right_from:
        later = f"It is right on every word of {found.right_from:,} tokens or more."
    return (
        f"The step is NOT exact. A shortest word with a wrong answer: {join_symbols(found.spelled)}"
        f"\n{later} At n = {found.length:,} its accuracy is {exact_share(found.accuracy)}."
    )


def _halting_text(found: Learned, halting: Halting) -> str:
    def symbols(chosen: Any) -> str:
        return listing([f"s{symbol}" for symbol, is_chosen in enumerate(chosen) if is_chosen])

    lines = [
        f"It stops at {symbols(halting.halts)}." if any(halting.halts) else "It never stops early."
    ]
    if halting.safe and any(halting.halts):
        lines[0] += " That is safe: no continuation changes the answer."
    lines.append(
        f"On random words of {halting.length:,} tokens it saves {halting.saved:.3f} steps, "
        f"and a safe rule can save at most {halting.best_saved:.3f}."
    )
    if (word := halting.learned.word) is not None:
        fate = "were dropped" if halting.safe else "were KEPT"
        lines += [
            f"It learned stops that are not safe, and they {fate}. With them it saves "
            f"{halting.learned.saved:.3f} steps,\nloses {halting.unsafe_cost:.3g} of its accuracy, "
            f"and is wrong on: {join_symbols([found.task.tokens[token] for token in word])}"
        ]
    return "\n".join(lines)


def _names(states: list[str]) -> str:
    more = f" and {len(states) - _MOST_NAMES:,} more" * (len(states) > _MOST_NAMES)
    return ", ".join(states[:_MOST_NAMES]) + more


def draw_learned(found: Learned, path: Path) -> None:
    """Save its machine, with each symbol beside the true states that it stands for."""
    names = (f"s{symbol} = {_names(each)}" for symbol, each in enumerate(found.stands_for) if each)
    draw_machine(replace(found.machine, states=tuple(names)), path)


def learned_figure(found: Learned) -> "Figure":
    """The loss, or the reward, of each update."""
    if found.losses is None:
        raise InputError("only a run on words that `learn` has just made has a curve to plot")
    is_reward = found.supervision in ("outcome", "process")
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot(1 - found.losses if is_reward else found.losses, c=BLUE, lw=0.8)
        verdict = "exact" if found.exact else "not exact"
        title = f"{found.task.name}, from {found.supervision}: {verdict}"
        axes.set(xlabel="update", ylabel="mean reward" if is_reward else "loss", title=title)
    return figure
