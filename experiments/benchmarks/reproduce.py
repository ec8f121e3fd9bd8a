"""Whole processes: start-up beside importing JAX, and `cotjax reproduce` beside plain NumPy.

python experiments/benchmarks/reproduce.py
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from timing import machine

PEER = Path(__file__).with_name("reproduce_numpy.py")


def run(*arguments: object, status: int = 0, **environment: str) -> tuple[float, bytes]:
    """The seconds that a Python process takes, and what it prints. Its checks must pass."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    ran = subprocess.run(command, env=os.environ | environment, capture_output=True)
    if ran.returncode != status:
        raise SystemExit(f"{command} ended with {ran.returncode}:\n{ran.stderr.decode()}")
    return time.perf_counter() - start, ran.stdout


def start_up() -> float:
    """Prints each quick command's share of the time that importing JAX takes, and returns that."""
    importing = min(run("-c", "import jax")[0] for _ in range(5))
    for command, status in {"--help": 0, "compare S3": 2, "tasks": 0}.items():
        best = min(run("-m", "cotjax", *command.split(), status=status)[0] for _ in range(5))
        print(f"cotjax {command}: {best:.2f} s, {best / importing:.2f} of importing JAX")
    return importing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="turns for each contender")
    times, printed = defaultdict(list), set()
    for turn in range(parser.parse_args().rounds):
        # NumPy gets one BLAS thread and all of them in turn, and its best time counts.
        threads = {"OPENBLAS_NUM_THREADS": "1"} if turn % 2 == 0 else {}
        times["30 rows"].append(run(PEER, **threads)[0])
        times["10,000 rows"].append(run(PEER, "--every-row", **threads)[0])
        with tempfile.TemporaryDirectory() as cache:
            for state in "cold", "warm":
                seconds, output = run("-m", "cotjax", "reproduce", COTJAX_CACHE=cache)
                times[state].append(seconds)
                printed.add(output)
    if len(printed) != 1:
        raise SystemExit("two runs of cotjax printed different bytes")

    print(machine())
    print(f"Importing JAX takes {start_up():.1f} s")
    best = {name: min(values) for name, values in times.items()}
    print(f"cotjax reproduce: {best['cold']:.1f} s cold, {best['warm']:.1f} s warm; same bytes")
    for peer in "30 rows", "10,000 rows":
        cold, warm = (best[state] / best[peer] for state in ("cold", "warm"))
        print(
            f"NumPy on {peer}: {best[peer]:.1f} s; cotjax takes {cold:.2f} and {warm:.2f} of that"
        )


if __name__ == "__main__":
    main()
