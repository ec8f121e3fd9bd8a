"""Pose a task to language models, with and without a chain, and measure their errors."""

import argparse
import itertools
import json
import os
from typing import Any

import jax

from cotjax.cli import console, options
from cotjax.cli.data import add_wording
from cotjax.errors import InputError
from cotjax.language.asking.conversations import MODES
from cotjax.language.asking.endpoint import MAX_CONCURRENCY, OPENAI_KEY, Endpoint
from cotjax.language.asking.run import COUNT, LENGTHS, SHOTS, ask
from cotjax.reports.asked import asked_text, write_transcripts
from cotjax.reports.asked_figure import asked_figure
from cotjax.reports.asked_models import models_figure, models_text
from cotjax.reports.canvas import save_figure

_SERVER_OPTIONS: dict[str, tuple[str, Any, str]] = {
    "concurrency": ("N", options.number(1, MAX_CONCURRENCY), "requests open at once"),
    "rate": ("R", float, "the most requests a minute"),
    "timeout": ("SECONDS", float, "the wait for one reply"),
    "retries": ("N", options.number(0), "after a time-out, a 429 or a server error"),
    "extra": ("JSON", json.loads, "more fields for each request; null leaves one out"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser)
    parser.add_argument(
        "--lm",
        required=True,
        action="extend",
        type=_models,
        metavar="NAME,NAME",
        help="hub names or folders, or a server's models; several are compared",
    )
    parser.add_argument(
        "--modes",
        type=lambda text: [mode.strip() for mode in text.split(",")],
        default=MODES,
        metavar="M,M",
        help=f"default: {','.join(MODES)}",
    )
    lengths = f"default: {','.join(map(str, LENGTHS))}"
    parser.add_argument(
        "--lengths", type=options.numbers(1), default=LENGTHS, metavar="N,N", help=lengths
    )
    parser.add_argument(
        "--count",
        type=options.number(1),
        default=COUNT,
        metavar="K",
        help="words a length; default: %(default)s",
    )
    add_wording(parser, shots=SHOTS)
    parser.add_argument(
        "--temperature",
        type=float,
        default=0.0,
        metavar="T",
        help="default: 0, the likeliest tokens",
    )
    parser.add_argument(
        "--max-tokens",
        type=_limits,
        metavar="N",
        help="of a reply; or by mode, as in cot=4000,step=50",
    )
    parser.add_argument(
        "--chat-template-kwargs",
        type=json.loads,
        metavar="JSON",
        help='variables for the chat template, such as {"enable_thinking": false}',
    )
    parser.add_argument(
        "--corrupt-after",
        type=options.number(1),
        metavar="K",
        help="also plant a wrong state after step K, and let the model go on",
    )
    options.add_seed(parser)
    options.add_results_folder(parser, "save each reply to resume from, the results and a figure")
    parser.add_argument(
        "--saved-as",
        metavar="SOURCE",
        help="use the replies that --out holds under this source, as after a server has moved",
    )
    server = parser.add_argument_group(
        "a server", f"{OPENAI_KEY} goes only to OpenAI, or to the server in OPENAI_BASE_URL."
    )
    server.add_argument(
        "--endpoint",
        action="append",
        metavar="URL",
        help="such as http://127.0.0.1:8000/v1; give it once, or once for each model",
    )
    server.add_argument(
        "--api-key-env",
        action="append",
        metavar="NAME",
        help='the environment variable that holds its key; once for each endpoint, or "" for none',
    )
    for name, (metavar, kind, meaning) in _SERVER_OPTIONS.items():
        default = getattr(Endpoint, name, None)
        meaning += f"; default: {default:g}" if default else ""
        server.add_argument(_flag(name), type=kind, metavar=metavar, help=meaning)


def run(arguments: argparse.Namespace) -> console.Outcome:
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
    return console.Outcome(found, text(found), passed=passed, save=save)


def _models(text: str) -> list[str]:
    return [text] if os.path.exists(text) else options.names(text)  # noqa: PTH110 (long names)


def _endpoints(arguments: argparse.Namespace) -> list[Endpoint]:
    values = {name: getattr(arguments, name) for name in _SERVER_OPTIONS}
    given = {name: value for name, value in values.items() if value is not None}
    urls, keys = arguments.endpoint or [], arguments.api_key_env or []
    if not urls and (given or keys):
        raise InputError(
            f"{_flag(next(iter(given), 'api_key_env'))} is for a server; add --endpoint"
        )
    if len(keys) not in (0, len(urls)):
        raise InputError(
            'give --api-key-env once for each --endpoint, or "" for one without a key, so that no '
            "key goes to another's server"
        )
    pairs = itertools.zip_longest(urls, keys)
    return [Endpoint(url, api_key_env=key or None, **given) for url, key in pairs]


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _limits(text: str) -> int | dict[str, int]:
    if "=" not in text:
        return options.number(1)(text)
    pairs = (part.partition("=") for part in text.split(","))
    return {mode.strip(): options.number(1)(limit) for mode, _, limit in pairs}
