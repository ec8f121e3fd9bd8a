"""Grading replies in memory, and auditing a file of them, beside merely parsing their JSON.

python experiments/benchmarks/grading.py
"""

import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from timing import machine, race

import cotjax

REPLIES, STEPS = 10_000, 32
CHAINS, LENGTH = 100_000, 100
PEAK = (
    "import cotjax, resource, sys; cotjax.audit(cotjax.load_task('S5'), sys.argv[1], "
    "prompts=sys.argv[2]); print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10)"
)


def spoilt(block: dict[str, Any], rng: random.Random) -> dict[str, Any]:
    """With one state changed for another of its chain."""
    states, step = list(block["states"]), rng.randrange(len(block["states"]))
    states[step] = rng.choice([state for state in states if state != states[step]])
    return block | {"states": states}


def grading(task: cotjax.Task, rows: list[dict[str, Any]], wrong_share: float) -> None:
    rng = random.Random(0)
    are_wrong = [rng.random() < wrong_share for _ in rows]
    blocks = [json.loads(row["solution"]) for row in rows]
    texts = [json.dumps(spoilt(b, rng) if w else b) for b, w in zip(blocks, are_wrong, strict=True)]
    pairs = [(row, f"Here is the chain.\n{text}") for row, text in zip(rows, texts, strict=True)]
    if [cotjax.grade(task, *pair).first_error is not None for pair in pairs] != are_wrong:
        raise SystemExit("grade does not find the planted errors")
    best = race(
        {
            "grade": lambda: sum(cotjax.grade(task, row, reply).correct for row, reply in pairs),
            "parse": lambda: sum(len(json.loads(text)) for text in texts),
        },
        rounds=5,
    )
    print(
        f"  {wrong_share:4.0%} with an error: {best['grade']:.3f} s, "
        f"{best['grade'] / best['parse']:.1f} times the parsing of their blocks (target 5 at most)"
    )


def parse(path: Path) -> int:
    with path.open() as file:
        return sum(len(json.loads(line)) for line in file)


def auditing(task: cotjax.Task, clean: Path, wrong_share: float) -> None:
    rng, path, planted = random.Random(0), clean.with_name("chains.jsonl"), 0
    with clean.open() as rows, path.open("w") as file:
        for row in map(json.loads, rows):
            planted += (is_wrong := rng.random() < wrong_share)
            print(json.dumps(spoilt(row, rng) if is_wrong else row), file=file)
    if CHAINS - cotjax.audit(task, path).first_errors.count(None) != planted:
        raise SystemExit("audit does not find the planted errors")
    best = race({"audit": lambda: cotjax.audit(task, path), "parse": lambda: parse(path)}, 2)
    print(
        f"  {wrong_share:4.0%} with an error: {best['audit']:.1f} s, "
        f"{best['parse'] / best['audit']:.2f} of the speed of parsing (target 0.4)"
    )


def memory(rows: list[dict[str, Any]], folder: Path, characters: int) -> None:
    replies, prompts = folder / "replies.jsonl", folder / "prompts.jsonl"
    prompts.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    with replies.open("w") as file:
        for row in rows:
            reply = "Hmm. " * (characters // 5) + row["solution"]
            print(json.dumps({"id": row["id"], "reply": reply}), file=file)
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, replies, prompts]))
    print(f"  {replies.stat().st_size >> 20} MiB of replies: the process peaks at {peak} MiB")


def main() -> None:
    s5, a5 = cotjax.load_task("S5"), cotjax.load_task("A5")
    rows = cotjax.problems(s5, STEPS, REPLIES)
    with tempfile.TemporaryDirectory() as folder:
        print(f"{machine()}\n\nAn audit of {REPLIES:,} replies to prompts")
        for characters in 0, 50_000:
            memory(rows, Path(folder), characters)
        print(f"Grading {REPLIES:,} replies of {STEPS} steps, on S5")
        for wrong_share in 0, 0.5, 1:
            grading(s5, rows, wrong_share)
        print(f"Auditing {CHAINS:,} chains of {LENGTH} steps, on A5")
        cotjax.write_dataset(clean := Path(folder, "clean.jsonl"), a5, length=LENGTH, count=CHAINS)
        for wrong_share in 0, 0.5:
            auditing(a5, clean, wrong_share)


if __name__ == "__main__":
    main()
