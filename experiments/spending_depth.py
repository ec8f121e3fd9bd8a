"""Five ways to spend depth, and the tree against the chain in time and under one wrong symbol.

python experiments/spending_depth.py
"""

import argparse
import functools
from typing import Any

import common
import jax
import numpy as np
from benchmarks.timing import race

import cotjax
from cotjax.reports.comparison import horizon_text
from cotjax.reports.tables import table

TRAINED, FAULTS = 16, 256
# An architecture, a mode, and its positions if they are not the usual ones.
WAYS = {
    "no chain": ("transformer", "direct", None),
    "a loop": ("looped", "tag", None),
    "a tree": ("transformer", "tree", None),
    "every second state": ("transformer", "every:2", None),
    "a chain": ("transformer", "cot", None),
    "a tree, with rope": ("transformer", "tree", "rope"),
    "a tree, with no positions": ("transformer", "tree", "none"),
}
JOBS = [
    *((task, way) for task in ("S3", "A5") for way in list(WAYS)[:5]),
    ("flip-flop", "a tree"),
    ("flip-flop", "a chain"),
    *(("S3", way) for way in list(WAYS)[5:]),
]


def trained(arguments: argparse.Namespace, job: tuple[str, str]) -> tuple[tuple[Any, ...], Any]:
    """A row of the first table, and the first seed's run."""
    (name, way), longest = job, arguments.longest
    arch, mode, positions = WAYS[way]
    is_main = way == "a tree"
    found = cotjax.compare(
        cotjax.load_task(name),
        [mode],
        architectures=[arch],
        train_length=TRAINED,
        test_lengths=[longest - 24, longest] if is_main else [TRAINED, longest],
        settings=common.settings(arguments, positions=positions, count=200 if is_main else 50),
        seeds=3 if is_main else 1,
        out=arguments.out / "spending_depth" / f"{name}, {way}",
    )
    last = found.rows[-1]
    scores = "; ".join(f"{row.n}: {min(row.by_seed):.3f}" for row in found.rows)
    proved = f"{sum(last.proved)} of {len(last.proved)}"
    row = name, way, scores, last.written, last.rounds, horizon_text(found.horizons[0]), proved
    common.track([], str(row))
    return row, found.runs[0]


def against_the_chain(runs: dict[str, cotjax.TrainedModel], length: int) -> list[tuple[Any, ...]]:
    """For each run: its time for one word, and how often one wrong symbol changes an answer."""
    task, random = next(iter(runs.values())).layout.task, np.random.default_rng(0)
    words = cotjax.sample(jax.random.key(0), task, FAULTS, length)
    true, calls, changed = cotjax.decode(task, *cotjax.true_rule(task), words).answer, {}, {}
    for way, run in runs.items():
        write = functools.partial(cotjax.generate, run.model, run.params)
        calls[way] = functools.partial(write, **run.layout.request(words[:1]))
        assert run.layout.answers(words[:1], calls[way]()) == true[0]
        answers = []
        for some in np.split(words, FAULTS // 16):
            request = run.layout.request(some)
            after = random.integers(1, request["steps"], len(some))
            fault = cotjax.Corruption(after, random.integers(1, request["symbols"], len(some)))
            answers.append(run.layout.answers(some, write(**request, fault=fault)))
        changed[way] = float(np.mean(np.concatenate(answers) != true))
    times = race(calls, rounds=5)
    return [(task.name, way, 1000 * times[way], changed[way]) for way in runs]


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--longest", type=int, default=1024)
    arguments = options.parse_args()
    results = dict(
        zip(JOBS, common.on_each_core(functools.partial(trained, arguments), JOBS), strict=True)
    )
    header = ["task", "way", "least accuracy", "tokens", "rounds", "horizon", "proved"]
    print(table(header, [row for row, _ in results.values()], text_columns=3), flush=True)
    rows = []
    for name in "S3", "A5", "flip-flop":
        runs = {way: results[name, way][1] for way in ("a tree", "a chain")}
        rows += against_the_chain(runs, arguments.longest)
    print(table(["task", "way", "milliseconds", "answers changed"], rows, text_columns=2))


if __name__ == "__main__":
    main()
