"""`cotjax ask`: from its arguments to its outcome."""

import argparse
import itertools

import jax

from cotjax.cli import console, options
from cotjax.cli.arguments.language import SERVER_OPTIONS, flag
from cotjax.cli.outcome import Outcome
from cotjax.errors import InputError
from cotjax.language.asking.endpoint import Endpoint
from cotjax.language.asking.run import ask
from cotjax.reports.asked import asked_text, write_transcripts
from cotjax.reports.asked_figure import asked_figure
from cotjax.reports.asked_models import models_figure, models_text
from cotjax.reports.canvas import save_figure


def run(arguments: argparse.Namespace) -> Outcome:
    if endpoints := _endpoints(arguments):
        # JAX would take most of an accelerator's memory, which the server may well be using.
        jax.config.update("jax_platforms", "cpu")
    task, folder = options.any_task(arguments), arguments.out
    save_to_folder = console.results_folder(arguments, task)
    passed_on = "modes", "lengths", "count", "style", "shots", "temperature", "max_tokens", "seed"
    are_several = len(arguments.lm) > 1
    found = ask(
        task,
        arguments.lm if are_several else arguments.lm[0],
        endpoint=endpoints or None,
        corrupt_after=arguments.corrupt_after,
        chat_template_kwargs=arguments.chat_template_kwargs,
        out=folder,
        saved_as=arguments.saved_as,
        track=console.track,
        say=console.say,
        **{name: getattr(arguments, name) for name in passed_on},
    )
    runs = found.models if are_several else [found]
    text, figure = (models_text, models_figure) if are_several else (asked_text, asked_figure)

    def save() -> None:
        save_to_folder(
            found,
            lambda to: save_figure(figure(found), to / "asked.png"),
            tables=lambda to: write_transcripts(runs, to / "chains.csv"),
        )

    passed = not any(each.failures for each in runs)
    return Outcome(found, text(found), passed=passed, save=save)


def _endpoints(arguments: argparse.Namespace) -> list[Endpoint]:
    values = {name: getattr(arguments, name) for name in SERVER_OPTIONS}
    given = {name: value for name, value in values.items() if value is not None}
    urls, keys = arguments.endpoint or [], arguments.api_key_env or []
    if not urls and (given or keys):
        raise InputError(
            f"{flag(next(iter(given), 'api_key_env'))} is for a server; add --endpoint"
        )
    if len(keys) not in (0, len(urls)):
        raise InputError(
            'give --api-key-env once for each --endpoint, or "" for one without a key, so that no '
            "key goes to another's server"
        )
    pairs = itertools.zip_longest(urls, keys)
    return [Endpoint(url, api_key_env=key or None, **given) for url, key in pairs]
