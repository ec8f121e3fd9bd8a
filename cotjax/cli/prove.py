"""`cotjax prove`: from its arguments to its outcome."""

import argparse
from typing import Any

from cotjax.choices import HARDEN_UPDATES
from cotjax.cli import console, model_options, options
from cotjax.cli.outcome import Outcome
from cotjax.errors import InputError
from cotjax.io.as_json import plain
from cotjax.io.user_code import is_user_code
from cotjax.proofs.checker.saved import check_proof
from cotjax.proofs.files import was_hardened
from cotjax.reports.proof import check_text, proving_text
from cotjax.sequence.checkpoints import load_run
from cotjax.sequence.settings import DecoderSettings
from cotjax.studies.proving import discretised_verdict, prove
from cotjax.tasks.task import Task


def run(arguments: argparse.Namespace) -> Outcome:
    _refuse_bad_options(arguments)
    task = options.task(arguments)
    if arguments.check:
        check = check_proof(arguments.check, task, arguments.arch)
        return Outcome(check, check_text(check), passed=check.valid)
    most = arguments.harden_updates or HARDEN_UPDATES * arguments.harden
    proofs = prove(
        task,
        **_network(task, arguments),
        harden_updates=most,
        seed=arguments.seed,
        seeds=arguments.seeds or 1,
        out=arguments.out,
        track=console.track,
    )
    if most and proofs[0].unbounded:
        console.say(f"It cannot be hardened, since {proofs[0].unbounded}.")
    if arguments.out:
        console.say(f"Saved to {arguments.out}")

    records, texts = [], []
    for proof in proofs:
        step = discretised_verdict(task, proof)
        verdict = {"exact": None, "reason": step} if isinstance(step, str) else step
        records.append(plain(proof) | {"given": proof.given or proof, "discretised": verdict})
        texts.append(f"Seed {proof.seed}\n\n" * bool(arguments.seeds) + proving_text(proof, step))
    record = {"runs": records} if arguments.seeds else records[0]
    is_proved = all(proof.status == "proved" for proof in proofs)
    return Outcome(record, "\n\n".join(texts), passed=is_proved)


def _network(task: Task, arguments: argparse.Namespace) -> dict[str, Any]:
    """The arguments of `prove` that say what to train, or what was trained."""
    if arguments.model is None:
        settings = model_options.settings(arguments)
        return {
            "model": arguments.arch,
            "mode": arguments.mode,
            "settings": settings,
            "train_length": arguments.train_length,
        }
    saved = load_run(arguments.model, task, arguments.arch)
    if arguments.mode not in (None, saved.mode):
        raise InputError(
            f"{arguments.model} was trained in the mode {saved.mode}, not {arguments.mode}"
        )
    hardened = was_hardened(arguments.model)
    return {
        "model": saved.model,
        "params": saved.params,
        "layout": saved.layout,
        "hardened": hardened,
    }


def _refuse_bad_options(arguments: argparse.Namespace) -> None:
    opened = "--model" if arguments.model else "--check" if arguments.check else None
    if opened is None:
        if arguments.arch is None:
            raise InputError("give --arch to train a network, or --model to open one")
        return
    if arguments.arch and not is_user_code(arguments.arch):
        raise InputError(f"the file names its architecture; with {opened}, --arch is for your own")
    if arguments.train_length or model_options.settings(arguments) != DecoderSettings():
        raise InputError(f"{opened} opens a trained network, so leave out the options for training")
    searching = (
        arguments.harden,
        arguments.harden_updates,
        arguments.seeds,
        arguments.out,
        arguments.mode,
    )
    if arguments.check and any(searching):
        raise InputError("--check only checks; leave out --mode, --harden, --seeds and --out")
