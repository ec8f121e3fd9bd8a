"""A looped transformer: the same blocks again and again, log n times."""

from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
from jax import Array, lax

from cotjax.sequence.architectures.parts import Sized, norm
from cotjax.sequence.architectures.transformer import (
    Transformer,
    stacked_activations,
    steep_slopes,
    usual_positions,
)
from cotjax.sequence.derived import Causal
from cotjax.sequence.layouts import Layout
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.model import Params

DILATED = "dilated"


@dataclass(frozen=True, kw_only=True)
class Looped(Sized, Causal):
    """The n-th token goes through the blocks ⌈log2 n⌉ times.

    Each token stops by its own place, so that later tokens never change its logits.

    Attributes:
        positions: a transformer's, or "dilated": loop r attends only at multiples of 2^r tokens
            back, and most at the first. Like coupling, that is a hint about where to look.
    """

    heads: int = 4
    positions: str = DILATED
    max_positions: int = 512

    usual_mode = "tag"

    def __post_init__(self) -> None:
        self._body  # noqa: B018 (making it checks the sizes)

    @classmethod
    def for_layout(cls, layout: Layout, settings: DecoderSettings, **options: Any) -> Self:
        positions = usual_positions(layout, settings).replace("coupled", DILATED)
        return super().for_layout(layout, settings, positions=positions)

    @property
    def _body(self) -> Transformer:
        settings = self.settings()
        settings["positions"] = self.positions.replace(DILATED, "none")
        return Transformer(**settings)

    def require_room(self, tokens: int) -> None:
        self._body.require_room(tokens)

    def hidden_matrices(self, params: Params) -> Params:
        return self._body.hidden_matrices(params)

    def init(self, key: Array) -> Params:
        return self._body.init(key)

    def apply(self, params: Params, tokens: Array, ids: Array | None = None) -> Array:
        return self._body.logits(params, self._run(params, tokens, keeps=False)[0])

    def activations(self, params: Params, tokens: Array, ids: Array) -> tuple[Array, Array]:
        """Each turn of the loop counts as layers of its own."""
        hidden, attention = self._run(params, tokens, keeps=True)[1]
        return lax.collapse(hidden, 0, 2), lax.collapse(attention, 0, 2)

    def _run(self, params: Params, tokens: Array, keeps: bool) -> tuple[Array, Any]:
        body, length = self._body, tokens.shape[1]
        self.require_room(length)
        places = jnp.arange(length)[None]

        def loop(x: Array, reach: Array) -> tuple[Array, Any]:
            bias = body.bias(places, places)
            if self.positions == DILATED:
                hops, rest = jnp.divmod(places.T - places, reach)
                penalty = jnp.abs(hops - 1) * steep_slopes(self.heads)[:, None, None]
                bias += jnp.where(rest == 0, -penalty, -jnp.inf)
            outputs, goes_on = body.through_blocks(params, x, places, bias), reach <= places.T
            after = jnp.where(goes_on, norm(outputs[-1].hidden), x)
            if not keeps:
                return after, None
            hidden, attention = stacked_activations(outputs)
            return after, (jnp.where(goes_on, hidden, x), attention * goes_on)

        reaches = 2 ** jnp.arange((length - 1).bit_length())
        return lax.scan(loop, norm(body.embedded(params, tokens, places)), reaches)
