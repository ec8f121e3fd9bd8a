"""`--lm NAME`, for the commands that use a pretrained model as a step."""

from cotjax.cli import console
from cotjax.language.as_step import LanguageTable, language_table, step_prompt
from cotjax.language.pretrained import load_language_model
from cotjax.tasks.task import Task


def load_table(task: Task, name: str, temperature: float = 1.0) -> LanguageTable:
    """The model's answers to the whole rule, read while the user waits."""
    step_prompt(task)  # a task that does not suit is refused before any download
    with console.timed(f"loading {name}"):
        lm = load_language_model(name)
    return language_table(task, lm, temperature=temperature, track=console.track)
