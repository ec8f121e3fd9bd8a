import itertools
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import jax
import numpy as np
import pytest

import cotjax
from cotjax.data.batches import Batch, draw_batches
from cotjax.studies.reference_experiment import protocol
from cotjax.studies.reference_experiment.opponent import Opponent
from cotjax.studies.reference_experiment.records import OpponentSettings, Row, Settings


def test_seen_and_unseen_words_are_scored_apart():
    words = np.array(list(itertools.product([1, 2], repeat=5)), np.int32)
    answers = np.repeat(np.int32([0, 1]), 16)
    # Taught on the first 8 words, it says 0 to everything, which suits 8 of the other 24.
    lesson, test = Batch(5, words[:8], answers[:8]), Batch(5, words, answers)
    opponent = Opponent(
        jax.random.key(0), OpponentSettings(), [lesson], [test], ThreadPoolExecutor()
    )
    row = opponent.scored(Row(5, 5, 1.0, 5), test)
    assert (row.seen_share, row.fixed_seen) == (8 / 32, 1)
    assert (row.fixed, row.fixed_unseen) == (16 / 32, 8 / 24)


@pytest.mark.slow
def test_the_typical_opponent_memorises():
    """A few runs end unfitted, and a processor's rounding decides which, so no one seed will do."""
    task = cotjax.load_task("S3:nonidentity")
    rows = []
    for seed in range(9):
        keys = protocol._keys(np.uint32(seed))
        tests = draw_batches(keys.test, task, 400, (6, 16))
        rows.append(
            protocol._opponent(task, Settings(), keys, tests, ThreadPoolExecutor()).scored(
                Row(6, 6, 1, 6), tests[0]
            )
        )
    assert median(row.fixed_seen for row in rows) > 0.9
    assert median(row.fixed_unseen for row in rows) < 0.7
