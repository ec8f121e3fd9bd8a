"""Run every benchmark, each in its own process. It needs the extra `bench`.

python experiments/benchmarks/all.py
"""

import subprocess
import sys
from pathlib import Path

failed = False
NAMES = "reproduce decode data paper machines sizes generation chains recurrences "
NAMES += "comparison faults grading sweep rewards language"
for name in NAMES.split():
    print(f"\n== {name}", flush=True)
    failed |= subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")]) != 0
sys.exit(failed)
