"""A transformer that learns its chain from rewards, and one that satisfies a weak verifier.

python experiments/transformer_rewards.py
"""

import argparse
import functools
from typing import Any

import common
import jax
import numpy as np

import cotjax
from cotjax.reports.tables import table

RUNS: dict[str, dict[str, Any]] = {
    "process": {"supervision": "process"},
    "process, recall 0.5": {"supervision": "process", "verifier": cotjax.Verifier(recall=0.5)},
    "outcome": {"supervision": "outcome"},
    "outcome after 16 traces": {"supervision": "outcome", "traces": 16},
}
TRAINED, TESTED = 4, 32


def trained(arguments: argparse.Namespace, name: str) -> tuple[tuple[Any, ...], np.ndarray]:
    """A row of the table, and the update, reward and accuracy along the way."""
    task, events = cotjax.load_task(arguments.task), []
    found = cotjax.compare(
        task,
        ["cot"],
        train_length=TRAINED,
        test_lengths=[TRAINED, TESTED],
        settings=common.settings(arguments, width=32),
        callback=events.append,
        horizon_limit=0,
        **RUNS[name],
    )
    run, (short, long) = found.runs[0], found.rows
    words = cotjax.sample(jax.random.key(0), task, 400, TRAINED)
    true, request = (
        cotjax.decode(task, *cotjax.true_rule(task), words).answer,
        run.layout.request(words),
    )

    def accuracy(params: Any) -> float:
        return np.mean(
            run.layout.answers(words, cotjax.generate(run.model, params, **request)) == true
        )

    curve = np.array([(event.update, 1 - event.loss, accuracy(event.params)) for event in events])
    row = name, short.reward, short.accuracy, short.planted, long.accuracy, short.proved[0]
    common.track([], str(row))
    return row, curve


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--task", default="S3")
    arguments = options.parse_args()
    rows, curves = zip(
        *common.on_each_core(functools.partial(trained, arguments), RUNS), strict=True
    )
    header = ["run", "reward", f"n = {TRAINED}", "planted", f"n = {TESTED}", "proved"]
    print(table(header, rows, text_columns=1))
    figure, row = common.panels(2)
    for column, (axes, title) in enumerate(
        zip(row, ["mean reward", f"accuracy at n = {TRAINED}"], strict=True), 1
    ):
        for name, curve in zip(RUNS, curves, strict=True):
            axes.plot(curve[:, 0], curve[:, column], label=name)
        axes.set(xlabel="update", title=title)
    common.save(figure, arguments.out, "transformer_rewards")


if __name__ == "__main__":
    main()
