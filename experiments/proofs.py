"""Which networks are proved, which are refuted, and whether discretising makes them exact.

python experiments/proofs.py
"""

import argparse
import functools
import os
from typing import Any

# XLA logs a false alarm about the processor's features for each program read from a cache.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

import common
import jax

import cotjax
from cotjax.reports.tables import table
from cotjax.studies.proving import discretised_verdict

TASKS = ["parity", "S3", "flip-flop", "dyck:1,3", "A5:generators"]
# For each architecture: its seeds, the most updates of hardening, and its training. That of rnn is
# the default; the others cost more, and get less.
BRIEF = {"steps": 500, "primer": 2000, "batch": 32}
RUNS = {
    "rnn": (3, 20_000, {}),
    "gru": (1, 6_000, BRIEF),
    "lstm": (1, 6_000, BRIEF),
    "diagonal-negative": (1, 0, BRIEF),
    "deltaproduct": (1, 0, BRIEF),
}


def examined(
    arguments: argparse.Namespace, job: tuple[str, str]
) -> list[tuple[cotjax.Proof, bool]]:
    """Each seed of one task and architecture: its proof, and if it is exact once discretised."""
    # Hardening compiles anew for each network, and the seeds' programs are the same.
    jax.config.update("jax_compilation_cache_dir", str(arguments.out / "compiled"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    task, (seeds, most, training) = cotjax.load_task(job[0]), RUNS[job[1]]
    proofs = cotjax.prove(
        task,
        job[1],
        settings=common.settings(arguments, **training),
        train_length=arguments.train_length,
        harden_updates=most,
        seeds=arguments.seeds or seeds,
    )
    common.track([], ", ".join(job))
    return [(proof, getattr(discretised_verdict(task, proof), "exact", False)) for proof in proofs]


def table_row(task: str, arch: str, runs: list[tuple[cotjax.Proof, bool]]) -> tuple[Any, ...]:
    """Counts of seeds, and the lengths of the wrong words."""
    given = [proof.given or proof for proof, _ in runs]
    counts = [sum(p.status == status for p in given) for status in ("proved", "refuted", "unknown")]
    lengths = ", ".join(f"{len(proof.word):,}" for proof in given if proof.word)
    hardened = sum(proof.status == "proved" for proof, _ in runs) if RUNS[arch][1] else None
    return arch, task, len(runs), *counts, lengths, hardened, sum(exact for _, exact in runs)


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--tasks", nargs="+", default=TASKS, help="names, or machines' files")
    options.add_argument("--archs", nargs="+", default=list(RUNS), choices=list(RUNS))
    options.add_argument("--train-length", type=int, default=16)
    options.add_argument("--seeds", type=int, help="default: as many as RUNS says")
    arguments = options.parse_args()
    jobs = [(task, arch) for arch in arguments.archs for task in arguments.tasks]
    work = functools.partial(examined, arguments)
    results = dict(zip(jobs, common.on_each_core(work, jobs), strict=True))

    header = ["arch", "task", "seeds", "proved", "refuted", "unknown", "wrong after"]
    rows = [table_row(*job, runs) for job, runs in results.items()]
    print(table([*header, "proved once hardened", "exact once discretised"], rows, text_columns=2))

    proofs = [(task, proof) for (task, _), runs in results.items() for proof, _ in runs]
    if drifting := [(task, p) for task, p in proofs if p.given and p.given.word and p.regions]:
        # A task of few states is the easiest to see, and a long word shows a slow drift.
        _, proof = max(drifting, key=lambda x: (x[0] == "S3", len(x[1].given.word)))
        common.save(cotjax.plot(proof), arguments.out, "proofs", legend_of=None)


if __name__ == "__main__":
    main()
