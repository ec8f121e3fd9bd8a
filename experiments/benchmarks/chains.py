"""A coupled transformer's chain for a long word, against a short one and against full attention.

python experiments/benchmarks/chains.py
"""

import dataclasses
import functools

import jax
import numpy as np
from timing import machine, race, seconds

import cotjax

SHORT, LONG, MOST = 1024, 8192, 12


class Unwindowed(cotjax.Transformer):
    """`generate` lets a subclass attend to its whole cache."""


if __name__ == "__main__":
    print(machine())
    task = cotjax.load_task("S3")
    (run,) = cotjax.compare(task, ["cot"], train_length=8, test_lengths=[8], horizon_limit=0).runs
    full = Unwindowed(**dataclasses.asdict(run.model))
    for count in 1, 8:
        ours, peers = {}, {}
        for n in SHORT, LONG:
            request = run.layout.request(cotjax.sample(jax.random.key(0), task, count, n))
            ours[n] = functools.partial(cotjax.generate, run.model, run.params, **request)
            # A row at a time, since full attention needs over 1 GB for a long prompt.
            first = request | {name: request[name][:1] for name in ("prompts", "ids")}
            peers[n] = functools.partial(cotjax.generate, full, run.params, **first)
            np.testing.assert_array_equal(ours[n]()[:1], peers[n]())
        times = race(ours, 5)
        growth = times[LONG] / times[SHORT]
        print(
            f"{count} words, equal tokens: {1e3 * times[SHORT]:.0f} ms at {SHORT:,} and "
            f"{1e3 * times[LONG]:.0f} ms at {LONG:,}, {growth:.1f} times as long "
            f"(target {MOST} at most: {'met' if growth <= MOST else 'MISSED'})"
        )
        if count == 1:
            short, long = (min(seconds(peers[n]) for _ in range(2)) for n in (SHORT, LONG))
            print(
                f"  full attention: {1e3 * short:.0f} and {1e3 * long:.0f} ms, {long / short:.0f}"
            )
