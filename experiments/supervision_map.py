"""Which steps are learned exactly from traces, answers and rewards, and what helps.

python experiments/supervision_map.py
"""

import argparse
import functools
from typing import Any

import common
import jax
import numpy as np

import cotjax
from cotjax.choices import SUPERVISIONS
from cotjax.reports.marks import line_style
from cotjax.reports.tables import table

REGEX = "regex:(a|b)*abb"
TASKS = REGEX, "parity", "Z5", "S3", "A4", "A5"
UNTUNED = "D4", "even-pairs", "dyck:1,2"  # these played no part in choosing the defaults
GOOD = 0.99
# Each changes one or two settings of `answer`.
CHANGES = [
    (REGEX, {"symbols": 4}),
    (REGEX, {"lengths": "1-5"}),
    (REGEX, {"symbols": 4, "lengths": "1-5"}),
    *(
        ("S3", {"lengths": lengths, "symbols": symbols, "curriculum": curriculum})
        for lengths in ("2-6", "3-6")
        for symbols, curriculum in ((6, False), (6, True), (18, False))
    ),
]


def swept(arguments: argparse.Namespace, job: tuple[str, dict[str, Any]]) -> cotjax.Sweep:
    """One cell of the map."""
    name, settings = job
    grid = {axis: [value] for axis, value in ({"supervision": "answer"} | settings).items()}
    if settings.get("supervision") == "trace":  # the same words as the rest, not the whole rule
        grid["lengths"] = ["1-10" if name == REGEX else "1-4"]
    grid |= {"steps": [arguments.steps]} if arguments.steps else {}
    seeds = arguments.seeds // 2 if name == "A5" else arguments.seeds
    found = cotjax.sweep(cotjax.load_task(name), seeds, grid=grid, length=arguments.length)
    common.track([], str(row(job, found)))
    return found


def row(job: tuple[str, dict[str, Any]], found: cotjax.Sweep) -> tuple[Any, ...]:
    """Counts of seeds: all, the exact, and those that only seem so."""
    settings = ", ".join(f"{axis} {value}" for axis, value in job[1].items())
    seeming = sum(run.accuracy >= GOOD and not run.exact for run in found.runs)
    exact = sum(run.exact for run in found.runs)
    return job[0], settings, len(found.runs), exact, found.accuracy, seeming


def from_a_sharp_start(seed: int) -> bool:
    """Whether S3 is learned with no word under 3 tokens. The certificate tells the lucky seeds."""
    options: dict[str, Any] = {"lengths": (3, 4), "initial_scale": 3, "steps": 4000, "batch": 256}
    return cotjax.learn(
        jax.random.key(seed), cotjax.load_task("S3"), supervision="answer", **options
    ).exact


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--seeds", type=int, default=8, help="A5 gets half as many")
    options.add_argument("--length", type=int, default=8, help="of the test words")
    arguments = options.parse_args()
    jobs = [(name, {"supervision": kind}) for name in TASKS for kind in SUPERVISIONS]
    jobs += [
        (name, {"supervision": kind}) for name in UNTUNED for kind in SUPERVISIONS[1:]
    ] + CHANGES
    sweeps = list(common.on_each_core(functools.partial(swept, arguments), jobs))
    header = ["task", "settings", "seeds", "exact", "accuracy", f"not exact at {GOOD}"]
    print(table(header, map(row, jobs, sweeps), text_columns=2))
    sharp = list(common.on_each_core(from_a_sharp_start, range(4 * arguments.seeds)))
    print(f"S3 at lengths 3 and 4, from a sharp start: {sum(sharp)} of {len(sharp)} exact")

    figure, (left, right) = common.panels(2)
    for number, kind in enumerate(SUPERVISIONS):
        line = sweeps[number : len(TASKS) * len(SUPERVISIONS) : len(SUPERVISIONS)]
        places, style = np.arange(len(TASKS)) + 0.17 * (number - 1.5), line_style(number, number)
        style["linestyle"] = "none"
        left.vlines(
            places, *zip(*(each.interval for each in line), strict=True), style["color"], alpha=0.4
        )
        left.plot(places, [each.exact_share for each in line], label=kind, **style)
        right.plot(places, [each.accuracy for each in line], **style)
    for axes, title in (
        (left, "share exact, with 95% intervals"),
        (right, f"accuracy at n = {arguments.length}"),
    ):
        axes.set_xticks(range(len(TASKS)), ["regex", *TASKS[1:]])
        axes.set_title(title)
    common.save(figure, arguments.out, "supervision_map")


if __name__ == "__main__":
    main()
