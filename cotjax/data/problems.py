"""Rows that each pose one instance to a language model, with the right reply."""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence

from cotjax.choices import SPLITS
from cotjax.data.drawing import Solved, draw_many
from cotjax.data.prompts import Prompter
from cotjax.errors import MAX_SEED, InputError, whole_number
from cotjax.tasks.sources import AnyTask, source_of
from cotjax.tasks.text import Row, quoted

# Marks the right reply among a chat's messages, so that an audit never takes it for a model's.
SOLUTION = "solution"


def problems(
    task: AnyTask,
    lengths: int | Sequence[int],
    count: int = 100,
    *,
    seed: int = 0,
    split: str | None = None,
    chat: bool = False,
    style: str = "table",
    shots: int = 0,
) -> list[Row]:
    """`count` problems of each length, with the lengths taking turns.

    For the library's tasks it takes no JAX device, and compiles nothing.

    Args:
        split: "train" or "test". The two share no instance, whatever their seeds, and worked
            examples then come from "train". Without it, instances come from both.
        chat: give each "prompt" as messages, and the right reply as messages under "completion".
        style: "table" states the machine, or a group's rule. "story" tells permutations as people
            who trade balls, and parity as a coin.
        shots: the number of worked examples in each prompt.

    Returns:
        Dicts of plain values. "solution" is a right reply to "prompt", and "states" and "answer"
        are its parts. The others are "id", "input", "length", and the name and
        the "fingerprint" of the "task".

    Examples:
        >>> rows = cotjax.problems(cotjax.load_task("Z3"), lengths=[2, 4], count=50, split="test")
        >>> len(rows), [row["length"] for row in rows[:3]]
        (100, [2, 4, 2])
        >>> rows[0]["prompt"].splitlines()[0]
        'A machine starts in state "0".'
    """
    rows = each_problem(
        task, lengths, count, seed=seed, split=split, chat=chat, style=style, shots=shots
    )
    return list(rows)


def each_problem(
    task: AnyTask,
    lengths: int | Sequence[int],
    count: int,
    *,
    seed: int,
    split: str | None,
    chat: bool,
    style: str,
    shots: int,
) -> Iterator[Row]:
    """The rows of `problems`, made as they are needed."""
    prompter = Prompter(task, style, shots, seed, shots_from="train" if split else None)
    examples = each_example(task, lengths, count, seed, split)
    text, fingerprint, mark = source_of(task).text, task.fingerprint, short_fingerprint(task)

    def problem(number: int, drawn: tuple[int, Solved]) -> Row:
        length, example = drawn
        word, block = prompter.word(example), prompter.block(example)
        row, solution = text.prompt_row(block, *example), quoted(block)
        # The digest keeps other files' rows apart, so that no reply is matched to the wrong one.
        digest = hashlib.sha256(json.dumps([fingerprint, seed, row["input"]]).encode()).hexdigest()
        prompt = prompter.messages(word) if chat else prompter.text(word)
        row = {"id": f"p{number}-{digest[:8]}", "prompt": prompt} | row | {"solution": solution}
        if chat:
            row["completion"] = [{"role": "assistant", "name": SOLUTION, "content": solution}]
        return row | {"length": length, "task": task.name, "fingerprint": mark}

    return map(problem, itertools.count(1), examples)


def short_fingerprint(task: AnyTask) -> str:
    """Tells tasks of one name apart. It begins with a letter, so no spreadsheet sees a number."""
    return f"t{task.fingerprint[:11]}"


def each_example(
    task: AnyTask,
    lengths: int | Sequence[int],
    count: int,
    seed: int,
    split: str | None,
    *,
    on_host: bool = True,
) -> Iterator[tuple[int, Solved]]:
    """`count` examples of each length in turn, each with its length."""
    if split not in (None, *SPLITS):
        raise InputError(f"the split is {' or '.join(SPLITS)}, not {split!r}")
    whole_number("count", count, least=1)
    whole_number("the seed", seed, most=MAX_SEED)
    sizes = distinct_lengths(lengths)
    drawn = [draw_many(task, seed, count, n, split, on_host=on_host) for n in sizes]
    turns = itertools.chain.from_iterable(zip(*drawn, strict=True))
    return zip(itertools.cycle(sizes), turns)


def distinct_lengths(lengths: int | Sequence[int]) -> list[int]:
    """One length or several, as a list in which none is repeated."""
    given = lengths if hasattr(lengths, "__iter__") else [lengths]
    if not (found := list(dict.fromkeys(whole_number("length", n) for n in given))):
        raise InputError("give at least one length")
    return found
