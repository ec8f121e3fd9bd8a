"""What is known of one set of weights: proved, refuted or unknown."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from cotjax.bounds.rounding import Interval
from cotjax.display import Displayed
from cotjax.errors import InputError
from cotjax.proofs.checker.transformer.check import Splits
from cotjax.proofs.counterexamples import SearchExtent
from cotjax.sequence.derived import Recurrent
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.step.model import Params
from cotjax.tasks.automata.automaton import require_automaton
from cotjax.tasks.task import Task

Status = Literal["proved", "refuted", "unknown"]
_NOT_JSON = {"json": False}


@dataclass(frozen=True)
class Proof(Displayed):
    """What `prove` found of one set of weights.

    Attributes:
        margin: if proved, the least that the right token's logit leads by, on any word.
        regions: if a recurrent network is proved, the boxes' `lower` and `upper` corners,
            float64[states, tokens, width]. Box [s, a] holds the hidden state, as one vector, after
            token a of the alphabet is read in state s. An array of the state that no answer
            depends on counts as zeros.
        cases: if a transformer is proved, how many cases were bounded; `splits` says which.
        longest: and the most tokens that a sequence may have, with its chain and its answer.
        word: if refuted, token ids after which the answer is wrong; `spelled` has their names.
        reason: if unknown, why there is no proof.
        search: unless proved, how far the search for a wrong word went: its `words`, the
            `longest` of them, and the `tokens` in all.
        unbounded: what has no bound, if that stands in the way of any proof.
        covers: the code that the verdict is about. "step" is the model's `start`, `step` and
            `readout`; "apply" is its own form for whole sequences, where that was refuted;
            "generate" is the whole free run of a model that is not a recurrent one in `tag`.
        uncovered: if proved, the model's methods that are other code, such as that `apply`.
        device: if proved, the kind of device whose rounding the proof allows for.
        hardened: whether the weights came from hardening; None if that is not known.
        updates: those that `prove` spent on hardening. If any, `given` is what it found before.
        params: the weights of `model` that all this is about, under `layout`.

    Examples:
        >>> task, rnn = cotjax.load_task("Z2"), cotjax.architecture("rnn", 2, width=2)
        >>> proof = cotjax.prove(task, rnn, rnn.init(jax.random.key(0)))
        >>> isinstance(proof, cotjax.Proof), proof.status, proof.covers
        (True, 'refuted', 'step')
    """

    task: str
    status: Status
    margin: float | None = None
    word: list[int] | None = field(default=None, repr=False)
    spelled: list[str] | None = field(default=None, repr=False)
    reason: str | None = None
    search: SearchExtent | None = None
    unbounded: str | None = None
    covers: Literal["step", "apply", "generate"] = "step"
    uncovered: tuple[str, ...] = ()
    device: str | None = None
    mode: str = "tag"
    cases: int | None = None
    longest: int | None = None
    seed: int = 0
    hardened: bool | None = None
    updates: int = 0
    given: "Proof | None" = field(default=None, repr=False)
    regions: Interval | None = field(default=None, repr=False, compare=False, metadata=_NOT_JSON)
    splits: Splits | None = field(default=None, repr=False, compare=False, metadata=_NOT_JSON)
    layout: Any = field(default=None, repr=False, compare=False, metadata=_NOT_JSON)
    model: Any = field(default=None, repr=False, compare=False, metadata=_NOT_JSON)
    params: Params = field(default=None, repr=False, compare=False, metadata=_NOT_JSON)

    def refuted_by(self, word: list[int], search: SearchExtent) -> "Proof":
        """The same weights, with a word on which they gave a wrong answer."""
        names = getattr(self.layout.task, "tokens", None)
        spelled = [str(names[token] if isinstance(names, tuple) else token) for token in word]
        return replace(
            self, status="refuted", word=word, spelled=spelled, reason=None, search=search
        )


def has_boxes(layout: Layout, model: SequenceModel) -> bool:
    """Whether a proof follows the model's hidden state, and not the tokens that it writes."""
    return layout.mode == "tag" and isinstance(model, Recurrent)


def proof_layout(task: Task, model: SequenceModel, layout: Layout | None) -> Layout:
    """The layout that a user gave, checked. A recurrent model's is that of `tag` by default."""
    if layout is None and not isinstance(model, Recurrent):
        raise InputError(
            f"a {type(model).__name__} has no state of a fixed size to follow; to prove the chain "
            "that it writes, give its run's layout as layout="
        )
    if layout is None:
        return Layout(require_automaton(task, "a proof of a recurrent network"), "tag", 1)
    if not isinstance(layout, Layout):
        raise InputError(f"layout must be a cotjax.Layout, not {layout!r:.60}")
    if layout.task != task:
        raise InputError(f"the layout is for {layout.task.name}, and not for this {task.name}")
    return layout
