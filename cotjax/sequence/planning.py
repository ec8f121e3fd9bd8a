"""From one set of sizes to what each run trains: its layout, its model and its updates."""

import math
from dataclasses import replace

import jax

from cotjax.choices import ARCHITECTURE
from cotjax.errors import InputError, whole_number
from cotjax.sequence.architectures.following import HeadFollower
from cotjax.sequence.architectures.registry import Architecture
from cotjax.sequence.conformance import check_model, footprint, parameter_shapes
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.modes import Mode, needed_part
from cotjax.sequence.optimizers import Optimizer
from cotjax.sequence.settings import USUAL_STEPS, DecoderSettings
from cotjax.sequence.training import UPDATES_A_BLOCK, RunConfig
from cotjax.tasks.sources import AnyTask, source_of

MAX_NUMBERS = 1_500_000_000  # in one array: 6 GB
MAX_PARAMETERS = MAX_NUMBERS // 4  # each has a gradient and two moments


def plan_model(
    layout: Layout, settings: DecoderSettings, architecture: Architecture
) -> tuple[Layout, SequenceModel]:
    """The model for a layout, and that layout with the position ids that the model wants."""
    model, has_places = architecture.build(layout, settings), layout.source.has("places")
    is_usual = model.takes_ids and settings.positions is None and has_places
    if isinstance(model, HeadFollower):
        return layout, model
    is_asked = model.positions == "coupled" or (model.takes_ids and settings.positions == "coupled")
    if is_asked and not has_places and not isinstance(layout.mode, Mode):
        raise InputError(
            f"{layout.task.name} cannot offer coupled positions, since its steps do not "
            "read the tokens of the prompt in order; choose other positions"
        )
    return replace(layout, coupled=(is_asked or is_usual) and layout.can_couple), model


def plan_run(
    task: AnyTask,
    mode: str | Mode,
    train_length: int,
    longest_test: int,
    settings: DecoderSettings,
    architecture: Architecture = Architecture(ARCHITECTURE),  # noqa: B008 (it is frozen)
    optimizer: Optimizer | None = None,
    *,
    ends: bool = True,
) -> RunConfig:
    """What one mode trains and how. It refuses whatever would fail later."""
    whole_number("the training length", train_length, least=max(1, settings.shortest))
    longest = max(train_length, longest_test)
    layout, model = plan_model(Layout(task, mode, longest, ends=ends), settings, architecture)
    if (layout.stride or 1) > train_length:
        raise InputError(
            f"to learn {mode}, a model needs a training length of {layout.stride} or more"
        )
    if settings.weight_decay and optimizer is not None:
        raise InputError("weight_decay is for the default optimizer; put it in your own")
    stages = _checked_curriculum(settings, train_length)
    lengths = tuple(range(settings.shortest, train_length + 1))
    if mode == "tag":  # a word's prefixes are labelled too, so shorter words would add nothing
        lengths = tuple(sorted({*(stages or ()), train_length}))
    is_stepwise = mode in ("tag", "tree") or isinstance(mode, Mode)
    config = RunConfig(
        layout=layout,
        model=model,
        lengths=lengths,
        steps=_updates(layout, settings, train_length),
        batch=settings.batch,
        learning_rate=settings.learning_rate,
        favours_short=not (stages or layout.stride or is_stepwise),
        curriculum=stages,
        smoothing=model.smoothing if settings.smoothing is None else settings.smoothing,
        weight_decay=model.weight_decay if settings.weight_decay is None else settings.weight_decay,
        optimizer=optimizer,
        primer=settings.primer or 0,
    )
    _require_fit(config, architecture)
    return config


def usual_mode(task: AnyTask, architecture: Architecture, sizes: DecoderSettings) -> str:
    """The mode that suits a model, where the task can offer it."""
    suited = architecture.build(Layout(task, "direct", 1), sizes).usual_mode
    return next(
        mode for mode in (suited, "cot", "direct") if source_of(task).has(needed_part(mode))
    )


def _updates(layout: Layout, settings: DecoderSettings, length: int) -> int:
    steps = USUAL_STEPS if settings.steps is None else settings.steps
    if not (settings.steps is None or settings.equal_tokens) or not layout.source.has("trace"):
        return steps
    with_chain = replace(layout, mode="cot", coupled=False).shapes(length).read
    equal = whole_number("steps", steps, least=1) * with_chain // layout.shapes(length).read
    return equal + -equal % UPDATES_A_BLOCK


def _checked_curriculum(settings: DecoderSettings, longest: int) -> tuple[int, ...] | None:
    if settings.curriculum is None:
        return None
    least = settings.shortest
    stages = [whole_number("a stage's length", n, least=least) for n in settings.curriculum]
    if max(stages, default=0) != longest:
        raise InputError(
            f"a curriculum must go up to the training length, {longest}, and no further"
        )
    return tuple(stages)


def _require_fit(config: RunConfig, architecture: Architecture) -> None:
    layout, model, name = config.layout, config.model, architecture.name
    taught, tested = (layout.shapes(n).read for n in (config.lengths[-1], layout.longest))
    model.require_room(tested)
    weights = sum(math.prod(leaf.shape) for leaf in jax.tree.leaves(parameter_shapes(model, name)))
    if weights > MAX_PARAMETERS:
        raise InputError(
            f"{name} would have {weights:,} parameters; the limit is {MAX_PARAMETERS:,}. Narrow it"
        )
    if architecture.own is not None:
        check_model(model, layout.vocabulary, length=taught, name=name)
    for what, tokens, rows in ("train on", taught, config.batch), ("score", tested, 1):
        if (numbers := rows * footprint(model, tokens)) > MAX_NUMBERS:
            raise InputError(
                f"to {what} {tokens:,} tokens in the mode {layout.mode}, {name} needs "
                f"an array of {numbers:,} numbers; the limit is {MAX_NUMBERS:,}. Shorten it"
            )
