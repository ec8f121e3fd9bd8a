"""`cotjax compare` as a whole process with no cache, beside an earlier commit of this repository.

python experiments/benchmarks/comparison.py
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import machine, verdict

ROOT = Path(__file__).resolve().parents[2]
SHARED = "compare S3 --modes direct,cot --train-length 8 --test-lengths 2,8,32 --json"
OPTIONS = {"the defaults": "", "rope, 2 layers": "--positions rope --layers 2"}


def run(tree: Path, options: str) -> tuple[float, str]:
    """The seconds that the cotjax in `tree` takes, and its accuracies."""
    command = [sys.executable, "-m", "cotjax", *SHARED.split(), *options.split()]
    uncached = {"PYTHONPATH": str(tree), "COTJAX_CACHE": "off", "JAX_ENABLE_COMPILATION_CACHE": "0"}
    start = time.perf_counter()
    ran = subprocess.run(
        command, cwd=tree, env=os.environ | uncached, capture_output=True, check=True
    )
    seconds, rows = time.perf_counter() - start, json.loads(ran.stdout)["rows"]
    return seconds, ", ".join(f"{row['mode']} at {row['n']}: {row['accuracy']}" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="93711bd", help="a commit")
    parser.add_argument("--rounds", type=int, default=1, help="turns for each contender")
    given = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", given.against, "cotjax"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=earlier, check=True)
        for name, options in OPTIONS.items():
            turns = [
                [run(tree, options) for tree in (Path(earlier), ROOT)] for _ in range(given.rounds)
            ]
            before, now = map(min, zip(*turns, strict=True))
            print(f"\n{name}: ratio {verdict(before[0] / now[0], 2)}")
            for who, (seconds, accuracies) in (given.against, before), ("now", now):
                print(f"  {who:8}{seconds:5.0f} s; {accuracies}", flush=True)


if __name__ == "__main__":
    main()
