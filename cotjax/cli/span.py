"""Read the serial rounds and gates of answering from the compiled HLO."""

import argparse
from pathlib import Path

from cotjax.cli import console, options
from cotjax.errors import InputError, whole_number
from cotjax.io.writing import prepare_file, write_text
from cotjax.language.pretrained import load_network
from cotjax.reports.span import span_record, span_text
from cotjax.sequence.architectures.registry import find_architecture
from cotjax.sequence.layouts import Layout
from cotjax.sequence.planning import plan_model, usual_mode
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.checkpoints import load_step
from cotjax.studies.spans import generation_span, sequence_span, unrolled_span


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_task(parser, optional=True)
    options.add_length(parser)
    parser.add_argument(
        "--schedule", choices=("chain", "tree"), default="chain", help="default: %(default)s"
    )
    parser.add_argument(
        "--arch", metavar="A", help="a sequence model, not a step: a name or FILE.py:NAME"
    )
    parser.add_argument("--mode", metavar="M", help="default: tag if it is recurrent, else cot")
    parser.add_argument("--model", type=Path, metavar="FILE", help="a step checkpoint")
    parser.add_argument("--lm", metavar="NAME", help="a language model that writes N tokens")
    parser.add_argument(
        "--platform",
        metavar="NAME",
        help="cpu, tpu (if attached), cuda, or a card such as cuda:t4; default: JAX's own",
    )
    parser.add_argument("--hlo", type=Path, metavar="FILE", help="save the HLO text")


def run(arguments: argparse.Namespace) -> console.Outcome:
    task = options.task(arguments)
    if arguments.hlo:
        prepare_file(arguments.hlo)
    length, platform = arguments.length, arguments.platform
    if arguments.model:
        if arguments.lm or arguments.arch or arguments.mode or arguments.schedule == "tree":
            raise InputError("--model takes no --lm, --arch, --mode or --schedule")
        saved = load_step(arguments.model, task)
        found = unrolled_span(saved.task, length, model=saved.model, platform=platform)
    elif arguments.lm:
        has_task = arguments.task != options.DEFAULT_TASK
        if has_task or arguments.arch or arguments.mode or arguments.schedule == "tree":
            raise InputError("--lm takes no TASK, --arch, --mode or --schedule")
        steps = whole_number("--length", length, least=1)
        found = generation_span(arguments.lm, load_network(arguments.lm), steps, platform=platform)
    elif arguments.arch is None:
        if arguments.mode:
            raise InputError("--mode goes with --arch")
        found = unrolled_span(task, length, schedule=arguments.schedule, platform=platform)
    elif arguments.schedule == "tree":
        raise InputError("the tree is a schedule for a step model; leave out --arch or --schedule")
    else:
        architecture, sizes = find_architecture(arguments.arch), DecoderSettings()
        mode = arguments.mode or usual_mode(task, architecture, sizes)
        layout, model = plan_model(Layout(task, mode, length), sizes, architecture)
        found = sequence_span(layout, model, length, platform=platform)
    if arguments.hlo:
        write_text(arguments.hlo, found.span.hlo)
    return console.Outcome(span_record(found), span_text(found))
