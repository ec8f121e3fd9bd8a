"""`cotjax span`: from its arguments to its outcome."""

import argparse

from cotjax.cli import options
from cotjax.cli.arguments.shared import DEFAULT_TASK
from cotjax.cli.outcome import Outcome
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


def run(arguments: argparse.Namespace) -> Outcome:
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
        has_task = arguments.task != DEFAULT_TASK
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
    return Outcome(span_record(found), span_text(found))
