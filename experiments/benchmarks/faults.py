"""An exact prediction at a million steps.

python experiments/benchmarks/faults.py
"""

from timing import machine, seconds

import cotjax

if __name__ == "__main__":
    print(machine())
    took = seconds(lambda: cotjax.Forecast(cotjax.load_task("S5")).accuracy(1e-6, [10**6]))
    print(f"\nS5 at a million steps, exactly: {took:.1f} s")
