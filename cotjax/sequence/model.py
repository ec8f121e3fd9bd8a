"""What every sequence model is. Shapes: B sequences, T tokens, V logits."""

from abc import ABC, abstractmethod
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from cotjax.errors import InputError
from cotjax.step.model import Params
from cotjax.tasks.cells import lookup

# All that a model remembers of what it has read, as any pytree: hidden state, or a cache.
State: TypeAlias = Any


class SequenceModel(ABC):
    """A model of the next token, as pure functions over any pytree of parameters.

    `causal` and `recurrent` make one from less. Subclass it for a model with a cache of its own.
    An instance must be hashable, and equal ones share their compiled programs.

    Attributes:
        positions: how the model uses position ids, for reports. Under "coupled", a chain's ids
            tell each step which token to read.
        holds_no_arrays: it computes from its arguments alone, so `generate` need trace it only
            once. Otherwise every call looks afresh at what the model closes over.
        takes_ids: give it coupled ids wherever the task and the mode offer them.
        usual_mode: what a sweep trains it in, unless told otherwise.
        smoothing: the share of each label that training spreads over all tokens.
        weight_decay: under the default optimizer. Like `smoothing`, it is only a default.

    Examples:
        >>> model = cotjax.Transformer(vocabulary=5, width=8)
        >>> params, ids = model.init(jax.random.key(0)), jnp.arange(3)[None]
        >>> state, _ = model.extend(params, None, jnp.array([[4, 1]]), ids[:, :2])
        >>> _, last = model.extend(params, model.with_room(state, 1), jnp.array([[2]]), ids[:, 2:])
        >>> np.allclose(last, model.apply(params, jnp.array([[4, 1, 2]]))[:, -1], atol=1e-5)
        True
    """

    positions: str = "none"
    holds_no_arrays: bool = False
    takes_ids: bool = False
    usual_mode: str = "cot"
    smoothing: float = 0.0
    weight_decay: float = 0.0

    @abstractmethod
    def init(self, key: Array) -> Params:
        """Random parameters."""

    @abstractmethod
    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        """Next-token logits [B, T, V] for tokens [B, T], at position ids [T] or [B, T]."""

    @abstractmethod
    def extend(
        self, params: Params, state: State, tokens: Array, ids: Array, present: Array | None = None
    ) -> tuple[State, Array]:
        """Read more tokens. Returns the new state, and the logits [B, V] after the last token.

        Args:
            state: None before the first tokens. Any other has been given room for these.
            ids: the position ids of these tokens, [B, T] or [1, T].
            present: with the first tokens only; bool[B, T], false at padding on the left.
        """

    def training_logits(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        """What `apply` returns, by whichever form is the cheapest to differentiate."""
        return self.apply(params, tokens, ids)

    def labelled_logits(
        self, params: Params, tokens: Array, ids: Array | None, places: Array | None
    ) -> Array:
        """`training_logits` at each row's `places` [B, L], for which a model may compute less."""
        return at_places(self.training_logits(params, tokens, ids), places)

    def last_logits(self, params: Params, tokens: Array, count: int) -> Array:
        """What `apply` returns at the last `count` tokens, for which a model may read fewer."""
        return self.apply(params, tokens)[:, -count:]

    def activations(self, params: Params, tokens: Array, ids: Array) -> tuple[Array, Array | None]:
        """Each layer's output [layers, B, T, width], and any attention [layers, B, heads, T, T]."""
        raise InputError(
            "this model shows only its logits; to look inside, subclass SequenceModel and give it "
            "a method `activations`"
        )

    def with_room(self, state: State, tokens: int) -> State:
        """The state with room for that many more tokens. One of fixed size needs none."""
        return state

    def vocabulary_size(self, params: Params) -> int:
        """How many logits there are."""
        return int(jax.eval_shape(self.apply, params, jnp.zeros((1, 1), jnp.int32)).shape[-1])

    @property
    def position_limit(self) -> int | None:
        """How many position ids the model knows, or None if it has no table of them."""
        return None

    def require_room(self, tokens: int) -> None:  # noqa: B027 (most models have no limit)
        """Refuse a sequence that is too long for the model."""

    def hidden_matrices(self, params: Params) -> Params | None:
        """`params` with True at each matrix that suits Muon. None leaves all to Adam."""
        return None

    def settings(self) -> dict[str, Any]:
        """The sizes that a checkpoint should remember, in JSON values."""
        return {}


def at_places(rows: Array, places: Array | None) -> Array:
    """The entries of each row [B, T, ...] at its places [B, L]; with None, all of them."""
    return rows if places is None else jax.vmap(lookup)(rows, places)
