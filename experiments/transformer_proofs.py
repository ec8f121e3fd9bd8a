"""Which transformers are proved as they are trained, which once hardened, and how long it takes.

python experiments/transformer_proofs.py
"""

import argparse
import functools
import time
from collections import Counter
from typing import Any

import common

import cotjax
from cotjax.reports.tables import table

# A task, a mode, the layers and the seeds.
RUNS = [
    *((task, "cot", 1, 3) for task in ("parity", "S3", "dyck:2,3", "regex:(a|b)*abb")),
    ("A5:generators", "cot", 1, 3),
    ("A5", "cot", 1, 1),
    ("S3", "every:2", 1, 3),
    ("S3", "cot", 2, 1),
    ("chomsky:binary_addition", "cot", 1, 1),
    ("chomsky:reverse_string", "cot", 1, 1),
]
HARDENING = 5000


def examined(arguments: argparse.Namespace, job: tuple[str, str, int, int]) -> tuple[Any, ...]:
    """One row of the table."""
    name, mode, layers, seeds = job
    task, proofs, times = cotjax.load_task(name), [], []
    options = {"mode": mode, "settings": common.settings(arguments, layers=layers)}
    for seed in range(seeds):
        begun = time.perf_counter()
        proofs.append(
            cotjax.prove(task, "transformer", harden_updates=HARDENING, seed=seed, **options)
        )
        times.append(time.perf_counter() - begun)
    last, begun = proofs[-1], time.perf_counter()
    if last.status == "proved":
        cotjax.prove(task, last.model, last.params, layout=last.layout)
    alone = round(time.perf_counter() - begun, 1)
    if (name, mode, layers) == ("S3", "cot", 1):
        common.save(cotjax.plot(proofs[0]), arguments.out, "attention_tails", legend_of=None)
    given = Counter((proof.given or proof).status for proof in proofs)
    hardened = [proof.updates for proof in proofs if proof.given and proof.status == "proved"]
    counts = given["proved"], given["refuted"], given["unknown"], len(hardened)
    cases = max(proof.cases or 0 for proof in proofs)
    row = *job, *counts, max(hardened, default=None), cases, round(max(times)), str(alone)
    common.track([], str(row))
    return row


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--tasks", nargs="+", help="only the rows of these")
    arguments = options.parse_args()
    jobs = [job for job in RUNS if job[0] in (arguments.tasks or job)]
    rows = common.on_each_core(functools.partial(examined, arguments), jobs)
    header = ["task", "mode", "layers", "seeds", "proved", "refuted", "unknown", "once hardened"]
    header += ["updates", "cases", "seconds in all", "for the proof"]
    print(table(header, rows, text_columns=2))


if __name__ == "__main__":
    main()
