"""The arguments of the commands that pose problems to language models."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

from cotjax.choices import ASK_COUNT, ASK_LENGTHS, ASK_MODES, ASK_SHOTS, MAX_SHOTS, SPLITS, STYLES
from cotjax.cli.arguments import shared
from cotjax.language.asking.endpoint import MAX_CONCURRENCY, OPENAI_KEY, Endpoint

SERVER_OPTIONS: dict[str, tuple[str, Any, str]] = {
    "concurrency": ("N", shared.number(1, MAX_CONCURRENCY), "requests open at once"),
    "rate": ("R", float, "the most requests a minute"),
    "timeout": ("SECONDS", float, "the wait for one reply"),
    "retries": ("N", shared.number(0), "after a time-out, a 429 or a server error"),
    "extra": ("JSON", json.loads, "more fields for each request; null leaves one out"),
}


def data(parser: argparse.ArgumentParser) -> None:
    """Write random instances with their traces, or problems for a language model."""
    shared.add_task(parser)
    parser.add_argument(
        "--length",
        type=shared.numbers(0),
        required=True,
        metavar="N,N",
        help="the sizes of instances",
    )
    parser.add_argument(
        "--count", type=shared.number(1), required=True, metavar="K", help="rows of each length"
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help=".csv or .jsonl; for a harness, a folder",
    )
    parser.add_argument("--split", choices=SPLITS, help="the two share no instance; default: both")
    parser.add_argument(
        "--prompts", action="store_true", help="ask a language model for each chain (.txt, .jsonl)"
    )
    parser.add_argument("--chat", action="store_true", help="write each prompt as messages")
    _add_wording(parser, shots=0)
    parser.add_argument(
        "--batch", metavar="MODEL", help="write the prompts as an OpenAI batch file for this model"
    )
    parser.add_argument(
        "--harness",
        choices=["lm-eval"],
        help="write the prompts as a folder for its --include_path",
    )
    shared.add_seed(parser)


def ask(parser: argparse.ArgumentParser) -> None:
    """Pose a task to language models, with and without a chain, and measure their errors."""
    shared.add_task(parser)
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
        default=ASK_MODES,
        metavar="M,M",
        help=f"default: {','.join(ASK_MODES)}",
    )
    lengths = f"default: {','.join(map(str, ASK_LENGTHS))}"
    parser.add_argument(
        "--lengths",
        type=shared.numbers(1),
        default=ASK_LENGTHS,
        metavar="N,N",
        help=lengths,
    )
    parser.add_argument(
        "--count",
        type=shared.number(1),
        default=ASK_COUNT,
        metavar="K",
        help="words a length; default: %(default)s",
    )
    _add_wording(parser, shots=ASK_SHOTS)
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
        type=shared.number(1),
        metavar="K",
        help="also plant a wrong state after step K, and let the model go on",
    )
    shared.add_seed(parser)
    shared.add_results_folder(parser, "save each reply to resume from, the results and a figure")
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
    for name, (metavar, kind, meaning) in SERVER_OPTIONS.items():
        default = getattr(Endpoint, name, None)
        meaning += f"; default: {default:g}" if default else ""
        server.add_argument(flag(name), type=kind, metavar=metavar, help=meaning)


def audit(parser: argparse.ArgumentParser) -> None:
    """Check chains that any model wrote, step by step, against a task's rule."""
    shared.add_task(parser)
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="chains, a model's replies, or a harness's log or its folder",
    )
    parser.add_argument(
        "--prompts", type=Path, metavar="FILE", help="what was asked, from `cotjax data --prompts`"
    )
    shared.add_results_folder(parser)


def _add_wording(parser: argparse.ArgumentParser, *, shots: int) -> None:
    """`--style` and `--shots`."""
    parser.add_argument(
        "--style",
        choices=STYLES,
        default="table",
        help="how a prompt states the task; default: table",
    )
    parser.add_argument(
        "--shots",
        type=shared.number(0, MAX_SHOTS),
        default=shots,
        metavar="K",
        help="worked examples in a prompt; default: %(default)s",
    )


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _models(text: str) -> list[str]:
    return [text] if os.path.exists(text) else shared.names(text)  # noqa: PTH110 (long names)


def _limits(text: str) -> int | dict[str, int]:
    if "=" not in text:
        return shared.number(1)(text)
    pairs = (part.partition("=") for part in text.split(","))
    return {mode.strip(): shared.number(1)(limit) for mode, _, limit in pairs}
