"""`cotjax benchmark`: from its arguments to its outcome."""

import argparse
import dataclasses

from cotjax.cli import console
from cotjax.cli.outcome import Outcome
from cotjax.reports.benchmark import benchmark_text
from cotjax.studies.benchmark import benchmark
from cotjax.studies.benchmark_protocols import BenchmarkSettings


def run(arguments: argparse.Namespace) -> Outcome:
    sizes = {
        each.name: getattr(arguments, each.name) for each in dataclasses.fields(BenchmarkSettings)
    }
    found = benchmark(
        arguments.name,
        tasks=arguments.tasks,
        architectures=arguments.arch,
        modes=arguments.modes,
        settings=BenchmarkSettings(**sizes),
        data=arguments.data,
        seed=arguments.seed,
        out=arguments.out,
        track=console.track,
    )
    passed = all(None not in row.by_seed for row in found.rows)
    return Outcome(found, benchmark_text(found), passed=passed)
