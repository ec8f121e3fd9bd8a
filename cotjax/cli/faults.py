"""`cotjax faults`: from its arguments to its outcome."""

import argparse
from dataclasses import replace
from typing import Any

from cotjax.choices import MAX_LEAD, MAX_VOTES
from cotjax.cli import console, options
from cotjax.cli.language_step import load_table
from cotjax.cli.outcome import Outcome
from cotjax.cli.train import trained
from cotjax.errors import InputError, positive, probability
from cotjax.faults.verdict import in_own_symbols, judge
from cotjax.io.as_json import plain
from cotjax.reports.fragility import draw_fragility, fragility_text, guard_text, unguarded_text
from cotjax.reports.language_table import entries_text
from cotjax.reports.machine_text import verdict_text
from cotjax.step.checkpoints import load_step
from cotjax.step.guards import Guard
from cotjax.studies.fragility import Fragility, check_simulation, fragility
from cotjax.studies.guard_search import cheapest_guard, unguarded


def run(arguments: argparse.Namespace) -> Outcome:
    _refuse_bad_options(arguments)
    check_simulation(arguments.length, arguments.chains or 1)
    task, length, rate = options.task(arguments), arguments.length, arguments.error_rate or 0.0
    target, temperature, step = arguments.target, arguments.temperature, None
    save = console.results_folder(arguments, task)
    record: dict[str, Any] = {}
    sections = []
    if arguments.lm:
        read = load_table(task, arguments.lm, temperature or 1.0)
        # The temperature acts on each token of a name, so it is in the table already.
        step, temperature = read.step(), None if temperature is None else 1.0
        verdict, entries = judge(task, *step), read.entries()
        record |= {"lm": arguments.lm, "exact": verdict.exact, "entries": entries}
        sections += [verdict_text(replace(verdict, diagnosis=None)), entries_text(entries)]
    elif arguments.model:
        saved = load_step(arguments.model, task)
        task, step = in_own_symbols(*saved[:3]), (saved.model, saved.params)
        if saved.stops is not None:
            sections.append("The model runs to the end of each word here, without its stops.")
    elif temperature is not None:
        step = trained(task, arguments.seed)

    guard: Guard | None
    bare = unguarded(task, step, rate, temperature, target) if step and target is not None else None
    if target is None:
        votes, retries = arguments.votes or 1, arguments.retries or 0
        guard = Guard(
            votes=votes, verifier=arguments.verifier, retries=retries, lead=arguments.lead
        )
    else:
        recall = arguments.verifier
        guard = cheapest_guard(
            task, length, rate, target, recall=recall, step=step, temperature=temperature
        )
    found = fragility(
        task,
        length,
        rate,
        guard=guard,
        chains=arguments.chains or 1,
        step=step,
        temperature=temperature,
        count=arguments.count,
        seed=arguments.seed,
        track=console.track,
    )
    found = replace(found, temperature=arguments.temperature)
    if target is not None:
        record |= {"target": target, "guard": _guard_record(guard)}
        advice = _choice_text(found, guard, target, with_leads=step is not None)
        if bare:
            record, advice = record | plain(bare), f"{advice}\n{unguarded_text(bare, target)}"
        sections.append(advice.rstrip())
    record = plain(found) | record
    return Outcome(
        record,
        "\n\n".join([*sections, fragility_text(found)]),
        save=lambda: save(record, lambda to: draw_fragility(found, to)),
    )


def _guard_record(guard: Guard | None) -> dict[str, Any] | None:
    """`lead` is there only if the guard has one."""
    if guard is None:
        return None
    return {key: value for key, value in plain(guard).items() if key != "lead" or guard.lead}


def _choice_text(found: Fragility, guard: Guard | None, target: float, *, with_leads: bool) -> str:
    # With no prediction, a guard is judged by the no-error bound, and a weaker one may be enough.
    reaches = "is sure to reach" if found.predicted is None else "reaches"
    if guard is None:
        leads = f", or a lead of up to {MAX_LEAD:,}," * with_leads
        return f"No guard of up to {MAX_VOTES} votes{leads} {reaches} {target:g}."
    if found.predicted is None:
        return f"The cheapest guard that {reaches} {target:g}: {guard_text(found)}."
    return f"The cheapest way to reach {target:g}: {guard_text(found)}."


def _refuse_bad_options(arguments: argparse.Namespace) -> None:
    given = {name for name, value in vars(arguments).items() if value is not None}
    for name in given & {"error_rate", "verifier", "target"}:
        probability(f"--{name.replace('_', '-')}", getattr(arguments, name))
    if "temperature" in given:
        positive("--temperature", arguments.temperature)
    if not given & {"error_rate", "temperature"}:
        raise InputError("give --error-rate, --temperature or both")
    for pair in ("lm", "model"), ("votes", "lead"):
        if given.issuperset(pair):
            raise InputError("give --{} or --{}, not both".format(*pair))
    if "target" in given:
        if clash := sorted(given & {"votes", "lead", "retries", "chains"}):
            raise InputError(f"--target chooses the guard; leave out --{clash[0]}")
        if "temperature" in given and not given & {"lm", "model"}:
            raise InputError(
                "--target needs to know what is sampled; give --lm or --model, "
                "or leave out --temperature"
            )
    elif len(given & {"verifier", "retries"}) == 1:
        raise InputError("--verifier and --retries go together")
