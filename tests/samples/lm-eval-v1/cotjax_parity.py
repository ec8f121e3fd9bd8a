# Written by `cotjax data --harness lm-eval`.
from cotjax.harnesses.lm_eval import StoredTask, step_error_rate  # noqa: F401

task = StoredTask(__file__)
rows, score = task.rows, task.score
