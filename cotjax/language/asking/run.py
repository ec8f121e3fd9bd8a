"""`ask`: a task posed at several lengths, without a chain, with one, and a step at a time."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import jax

from cotjax.choices import ASK_COUNT, ASK_LENGTHS, ASK_MODES, ASK_SHOTS
from cotjax.errors import (
    MAX_SEED,
    InputError,
    listing,
    positive,
    printable,
    suggestion,
    whole_number,
)
from cotjax.language.asking.conversations import Conversation, Questions
from cotjax.language.asking.endpoint import Endpoint
from cotjax.language.asking.local import ChatFunction, CheckpointModel, FunctionModel
from cotjax.language.asking.pairing import compare_models
from cotjax.language.asking.records import Asked, FailedRequest
from cotjax.language.asking.requests import ChatModel
from cotjax.language.asking.saved import open_replies, temporary_folder
from cotjax.language.asking.scheduling import Scheduler
from cotjax.language.asking.scoring import score_mode, score_planted
from cotjax.language.asking.server import ServedModel
from cotjax.language.pretrained import LanguageModel, load_language_model
from cotjax.progress import Track, silently
from cotjax.stopping import on_interrupt
from cotjax.tasks.sources import AnyTask, source_of

_MOST_SYMBOLS = 1 << 24  # in the words of one run

AnyModel: TypeAlias = str | os.PathLike[str] | LanguageModel | ChatFunction


def ask(
    task: AnyTask,
    lm: AnyModel | Sequence[AnyModel],
    *,
    endpoint: str | Endpoint | Sequence[str | Endpoint | None] | None = None,
    modes: Sequence[str] = ASK_MODES,
    lengths: Sequence[int] = ASK_LENGTHS,
    count: int = ASK_COUNT,
    style: str = "table",
    shots: int = ASK_SHOTS,
    temperature: float = 0.0,
    max_tokens: int | Mapping[str, int] | None = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
    corrupt_after: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    saved_as: str | None = None,
    track: Track = silently,
    say: Callable[[str], None] = lambda message: None,
) -> Any:
    """Measure language models on a task. Every mode and model gets the same `count` words a length.

    Args:
        task: one that has a statement and a reader of chains, as every automaton has.
        lm: a checkpoint, or its hub name or folder; the name of a model at `endpoint`; or your own
            function from a chat's messages to the reply. Or a list of those, to compare.
        endpoint: one for all the models, or a list with one for each; None is for a local model.
        modes: "direct" asks for the answer only, and "cot" for the whole chain. "step" asks for
            each state in a fresh prompt, and carries over only the state that was written.
        style: "table" or "story"; `shots` are worked examples, for "direct" and "cot".
        temperature: at 0, the model writes its likeliest tokens, and "step" asks each distinct
            prompt once. So give a function that samples any other temperature.
        max_tokens: the limit on a reply, for all modes or by mode.
        chat_template_kwargs: variables for the chat template, such as `enable_thinking`.
        corrupt_after: also plant a wrong state after this step, and let the model go on.
        out: a folder in which each reply is saved as it arrives, so that it is never asked again.
        saved_as: names the model there, in place of its address or the digest of its weights or
            code. Give the old one after a server has moved.
        say: is told the number of requests, before the first.

    Returns:
        An `Asked`; or `AskedModels`, for a list.

    Examples:
        >>> def adder(messages):  # finishes a line such as "1,2->", and thinks that 2+2 is 0
        ...     state, token = map(int, messages[-1]["content"][-5:-2].split(","))
        ...     return "0" if state == token == 2 else str((state + token) % 3)
        >>> found = cotjax.ask(cotjax.load_task("Z3"), adder, modes=["step"], lengths=[1, 30])
        >>> [(row.n, row.accuracy == 1) for row in found.rows], found.requests
        ([(1, True), (30, False)], 9)
        >>> [(wrong.state, wrong.token) for wrong in found.modes[0].by_transition]
        [('2', '2')]
    """
    modes = _checked_modes(modes)
    lengths = _checked_lengths(lengths, whole_number("count", count, least=1))
    after = _checked_step(corrupt_after, lengths)
    temperature = positive("the temperature", temperature) if temperature else 0.0
    seed, lms = whole_number("the seed", seed, most=MAX_SEED), _listed(lm)
    runs: list[_Run] = []
    for each, at in zip(lms, _endpoints(endpoint, len(lms)), strict=True):
        sent = at.extra.get("temperature", temperature) if at else temperature
        questions = Questions(
            task,
            modes,
            style=style,
            shots=shots,
            temperature=temperature,
            is_greedy=sent == 0,
            max_tokens=_limits(max_tokens),
            after=after,
            seed=seed,
            say=say,
        )
        chains = [chain for n in lengths for chain in questions.conversations(n, count)]
        model = _chat_model(each, at, chat_template_kwargs or {}, say)
        alike = sum(run.model.name == model.name for run in runs)
        name = f"{model.name} ({alike + 1})" if alike else model.name
        runs.append(_Run(model, name, at, sent, questions, chains))

    def is_complete() -> bool:
        return not any(chain.failure for run in runs for chain in run.chains)

    with contextlib.ExitStack() as stack:
        folder = None if out is None else Path(out)
        if folder is None and any(run.endpoint for run in runs):
            folder = stack.enter_context(temporary_folder(is_complete, say))
        finished = [run.finish(folder, saved_as, track, say) for run in runs]
    chance = {n: source_of(task).chance(jax.random.key(seed), count, n) for n in lengths}

    def scored(run: _Run, requests: Scheduler) -> Asked:
        reader, name, chains = run.questions.reader, printable(run.name), run.chains
        by_mode = {mode: [chain for chain in chains if chain.id.mode == mode] for mode in modes}
        scores = [score_mode(task, reader, name, by_mode[mode], chance) for mode in modes]
        refused = sorted(set().union(*(chain.refused for chain in chains)))
        return Asked(
            task.name,
            name,
            run.endpoint.shown if run.endpoint else None,
            style,
            shots,
            None if "temperature" in refused else run.temperature,
            refused,
            seed,
            requests=requests.made,
            reused=requests.reused,
            rows=[row for score in scores for row in score.rows],
            modes=[score.steps for score in scores if score.steps],
            horizons=[score.horizon for score in scores],
            planted=[
                score_planted(reader, [chain for chain in by_mode[mode] if chain.id.n == n], after)
                for mode in modes
                for n in lengths
                if mode != "direct" and 0 < after < n
            ],
            failures=[FailedRequest(*c.id[:3], c.failure) for c in chains if c.failure],
            transcripts=[transcript for score in scores for transcript in score.transcripts],
        )

    found = list(map(scored, runs, finished))
    return compare_models(found) if isinstance(lm, list | tuple) else found[0]


@dataclass(frozen=True)
class _Run:
    """One model's part of a run. Its `name` tells it from an earlier model that is called alike."""

    model: ChatModel
    name: str
    endpoint: Endpoint | None
    temperature: float | None
    questions: Questions
    chains: list[Conversation]

    def finish(
        self, folder: Path | None, saved_as: str | None, track: Track, say: Callable[[str], None]
    ) -> Scheduler:
        with contextlib.ExitStack() as stack:
            saved = stack.enter_context(open_replies(folder, self.model, self.name, saved_as, say))
            if isinstance(self.model, ServedModel):
                stack.enter_context(on_interrupt(self.model.stop))
                stack.callback(self.model.close)
            scheduler = Scheduler(self.questions, self.model, saved, say)
            scheduler.finish(self.chains, track)
        if all(chain.reply is None for chain in self.chains):
            reason, name = self.chains[0].failure, printable(self.name)
            raise InputError(f"{name}: no chain was finished, since requests failed: {reason}")
        return scheduler


def _listed(given: Any) -> list[Any]:
    if not (items := list(given) if isinstance(given, list | tuple) else [given]):
        raise InputError("ask needs at least one model, and an endpoint or None for each")
    return items


def _endpoints(given: Any, models: int) -> list[Endpoint | None]:
    found = [Endpoint(each) if isinstance(each, str) else each for each in _listed(given)]
    if len(found) not in (1, models):
        raise InputError(
            f"there are {len(found)} endpoints for {models} models; give 1 or {models}"
        )
    return found * (models // len(found))


def _chat_model(
    lm: object, endpoint: Endpoint | None, variables: Mapping[str, Any], say: Callable[[str], None]
) -> ChatModel:
    try:
        json.dumps({**variables})
    except (TypeError, ValueError):
        raise InputError("the variables for a chat template must be a JSON object") from None
    if endpoint is not None:
        if not isinstance(lm, str):
            raise InputError("with an endpoint, name the model as the server knows it")
        fields = {"chat_template_kwargs": dict(variables)} if variables else {}
        return ServedModel(lm, replace(endpoint, extra={**endpoint.extra, **fields}), say)
    if isinstance(lm, str | os.PathLike | LanguageModel):
        loaded = lm if isinstance(lm, LanguageModel) else load_language_model(lm)
        return CheckpointModel(loaded, variables)
    if not callable(lm):
        raise InputError(f"ask takes a language model, its name or a function, not {lm!r}")
    if variables:
        raise InputError("a function has no chat template to take variables")
    return FunctionModel(lm)


def _checked_modes(modes: Sequence[str]) -> list[str]:
    names = list(dict.fromkeys([modes] if isinstance(modes, str) else modes))
    for name in names or [""]:
        if name not in ASK_MODES:
            hint = suggestion(name, ASK_MODES) or f"; it has {listing(ASK_MODES)}"
            raise InputError(f"ask has no mode {name!r}{hint}")
    return names


def _checked_lengths(lengths: Sequence[int], count: int) -> list[int]:
    found = sorted({whole_number("a length", n, least=1) for n in lengths})
    if not found:
        raise InputError("ask needs at least one length")
    whole_number("the count times the sum of the lengths", count * sum(found), most=_MOST_SYMBOLS)
    return found


def _checked_step(after: int | None, lengths: list[int]) -> int:
    if after is None:
        return 0
    if whole_number("the step of the wrong state", after, least=1) >= lengths[-1]:
        raise InputError(f"a wrong state after step {after:,} needs a length over {after:,}")
    return after


def _limits(max_tokens: int | Mapping[str, int] | None) -> dict[str, int]:
    if max_tokens is None:
        return {}
    limits = max_tokens if isinstance(max_tokens, Mapping) else dict.fromkeys(ASK_MODES, max_tokens)
    modes = _checked_modes(list(limits)) if limits else []
    return {mode: whole_number("max_tokens", limits[mode], least=1) for mode in modes}
