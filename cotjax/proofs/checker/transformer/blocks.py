"""Bounds on a transformer's blocks and logits, with rounding. They too run in NumPy and in JAX.

Shapes: C cases, N directions, R rows, V tokens, W the width, and M that of the MLP.

A linear function of a block's output is pulled back through the MLP, in which each GELU is a line
with a bounded remainder. It is then minimised over what attention may gather.
"""

import math
from typing import Any, NamedTuple

from cotjax.bounds.rounding import UNDERFLOW, UNIT
from cotjax.proofs.checker.transformer.attention import Box, Gathered, gather, length, sum_error
from cotjax.proofs.checker.transformer.cases import Seen
from cotjax.sequence.architectures.parts import NORM_EPSILON
from cotjax.sequence.architectures.transformer import Transformer
from cotjax.step.model import Params

GELU_CURVATURE = 0.8  # its second derivative is largest in size at 0, where it is √(2 / π)
_PIECES = 8


class Leads(NamedTuple):
    """How the right token fares in each case.

    Attributes:
        least: [C, V], what its logit surely leads each token's by, but for the last norm's scale.
        hidden: the box around the last hidden state, [C, W].
        shares: of attention in the first block, as `Gathered` has them.
    """

    least: Any
    hidden: Box
    shares: Any


class _Residual:
    """The hidden states after attention: `centre`, one of each `shifts`, the balls, and `slack`."""

    def __init__(self, x: Box, gathered: Gathered, mix: Any) -> None:
        self._mix, self._radii = mix, gathered.radii
        self._shifts = [shift @ mix for shift in gathered.shifts]
        self.centre = x.centre + gathered.centre @ mix
        xp, heads = mix.__array_namespace__(), gathered.radii.shape[1]
        balls = xp.repeat(gathered.radii, len(mix) // heads, axis=1)
        size = abs(gathered.centre) + balls + sum(abs(s).max(axis=1) for s in gathered.shifts)
        self._slack = x.radius + sum_error(len(mix)) * (x.size + size @ abs(mix)) + UNDERFLOW
        rest = self._slack + self._radii @ self._by_head(xp.eye(len(mix))).T
        self.box = Box(self.centre, rest + sum(abs(s).max(axis=1) for s in self._shifts))
        self.reach = length(rest) + sum(length(s).max(axis=1) for s in self._shifts)

    def along(self, directions: Any) -> tuple[Any, Any]:
        """The least and the most [C, N] along directions [N, W] or [C, N, W]."""

        def dot(x: Any) -> Any:
            return x @ directions.mT

        centre = dot(self.centre[:, None])[:, 0]
        rest = self._slack[:, None] @ abs(directions).mT
        rest = (rest + self._radii[:, None] @ self._by_head(directions).mT)[:, 0]
        shifts = [*map(dot, self._shifts)]
        least, most = sum(s.min(axis=1) for s in shifts), sum(s.max(axis=1) for s in shifts)
        return centre + least - rest, centre + most + rest

    def scale(self) -> tuple[Any, Any]:
        """The least and the most that the norm multiplies by, each [C, 1]."""
        least, most = self.along((self.centre / length(self.centre)[:, None])[:, None])
        distance, width = length(self.centre)[:, None], self.centre.shape[1]
        squared = (2 * most - distance) * distance + self.reach[:, None] ** 2
        return _scale(squared, width), _scale(least.clip(min=0) ** 2, width)

    def _by_head(self, directions: Any) -> Any:
        """The most that a ball of radius 1 in each head adds along each direction: [..., N, H]."""
        pulled = _times(directions, self._mix.T)
        return length(pulled.reshape(*pulled.shape[:-1], self._radii.shape[1], -1))


class _Block:
    """One block in some cases.

    Attributes:
        box: around its output, [C, W].
    """

    def __init__(self, weights: Params, residual: _Residual, function_error: float) -> None:
        self._weights, self._residual = weights, residual
        up, bias, down = weights["up"], weights["up_bias"], weights["down"]
        xp = up.__array_namespace__()
        self._scales = small, large = residual.scale()
        least, most = residual.along(up.T)
        terms = large * (residual.box.size @ abs(up)) + abs(bias)
        doubt = _normed_error(len(up), function_error) * terms + _underflow(up)
        least = xp.minimum(small * least, large * least) + bias - doubt
        most = xp.maximum(small * most, large * most) + bias + doubt

        self._slope, line = gelu_line(least, most)
        inputs = Box((least + most) / 2, (most - least) / 2)
        rounding = (function_error + 16 * UNIT) * inputs.size + UNDERFLOW
        radius = line.radius + rounding
        self._line = Box(line.centre + self._slope * bias, radius + abs(self._slope) * doubt)
        hidden = Box(
            line.centre + self._slope * inputs.centre, radius + abs(self._slope) * inputs.radius
        )
        self._slack = sum_error(len(down)) * (residual.box.size + hidden.size @ abs(down))
        self._slack += _underflow(down)
        self.box = Box(
            residual.centre + hidden.centre @ down,
            residual.box.radius + hidden.radius @ abs(down) + self._slack,
        )

    def least_along(self, directions: Any) -> Any:
        """The least [C, N] of its output along directions [N, W] or [C, N, W]."""
        xp = directions.__array_namespace__()
        through = _times(directions, self._weights["down"].T)
        pulled = _times(through * self._slope[:, None], self._weights["up"].T)
        # It is linear in the norm's scale, and so least at one end of that.
        ends = (self._residual.along(directions + s[..., None] * pulled)[0] for s in self._scales)
        rest = through @ self._line.centre[..., None] - abs(through) @ self._line.radius[..., None]
        return xp.minimum(*ends) + (rest - abs(directions) @ self._slack[..., None])[..., 0]

    def tight_box(self) -> Box:
        """A box around its output, in which the MLP's units may cancel."""
        axes = self._slope.__array_namespace__().eye(self.box.centre.shape[1])
        least, most = self.least_along(axes), -self.least_along(-axes)
        return Box((least + most) / 2, (most - least) / 2)


class TransformerBounds:
    """A transformer's weights, with a box around each row's key and value in each block.

    In the first block those depend on the row alone. In a later one they depend on what its token
    saw, and the box holds for all of `anywhere`.
    """

    def __init__(
        self, model: Transformer, params: Params, anywhere: Seen | None, function_error: float
    ) -> None:
        self._model, self._params, self._function_error = model, params, function_error
        rows = params["tokens"]
        if "places" in params:
            rows = (params["places"][:, None] + rows).reshape(-1, rows.shape[1])
            size = (abs(params["places"])[:, None] + abs(params["tokens"])).reshape(rows.shape)
        else:
            size = abs(rows)
        self._rows = hidden = Box(rows, sum_error(0) * size + UNDERFLOW)
        self._caches: list[tuple[Box, Box]] = []
        for layer, weights in enumerate(params["blocks"]):
            _, keys, values = self._projected(weights, hidden)
            self._caches.append((keys, values))
            if layer + 1 < len(params["blocks"]):
                assert anywhere is not None
                hidden = self._block(layer, hidden, anywhere)[0].tight_box()

    def leads(self, seen: Seen, right: Any) -> Leads:
        """Bounds for cases in which `right` [C] is the next token."""
        block, shares = self._block(0, self._query(seen), seen)
        for layer in range(1, len(self._caches)):
            block, _ = self._block(layer, block.tight_box(), seen)
        readout = self._params["readout"].T
        least = block.least_along(readout[right][:, None] - readout)
        sizes = block.box.size @ abs(readout).T
        sizes += (block.box.size * abs(readout[right])).sum(axis=1, keepdims=True)
        rounding = _normed_error(readout.shape[1], self._function_error) * sizes
        return Leads(least - rounding, block.box, shares)

    def margins(self, leads: Leads) -> Any:
        """[C, V]. Where it is positive, the least that the right logit leads each token's by."""
        size = length(leads.hidden.centre) + length(leads.hidden.radius)
        scale = _scale(size[:, None] ** 2, leads.hidden.centre.shape[1])
        return leads.least * scale - 2 * _underflow(self._params["readout"]).max()

    def shares(self, seen: Seen) -> Any:
        """Those that `leads` gives, at less cost."""
        return self._gathered(0, self._query(seen), seen).shares

    def _query(self, seen: Seen) -> Box:
        return Box(*(part[seen.options[0][:, 0]] for part in self._rows))

    def _gathered(self, layer: int, x: Box, seen: Seen) -> Gathered:
        query = self._projected(self._params["blocks"][layer], x)[0]
        return gather(seen, query, *self._caches[layer], self._function_error)

    def _block(self, layer: int, x: Box, seen: Seen) -> tuple[_Block, Any]:
        weights, gathered = self._params["blocks"][layer], self._gathered(layer, x, seen)
        residual = _Residual(x, gathered, weights["mix"])
        return _Block(weights, residual, self._function_error), gathered.shares

    def _projected(self, weights: Params, x: Box) -> list[Box]:
        """The queries, keys and values [H, C, D] of hidden states [C, W]."""
        qkv, width = weights["qkv"], self._model.width
        xp = qkv.__array_namespace__()
        small = _scale(length(x.size)[:, None] ** 2, width)
        large = _scale(((abs(x.centre) - x.radius).clip(min=0) ** 2).sum(1, keepdims=True), width)
        centre, radius = x.centre @ qkv, x.radius @ abs(qkv)
        limit = math.sqrt(width) * length(qkv.T)  # whatever the norm is given
        least = xp.minimum(small * (centre - radius), large * (centre - radius)).clip(min=-limit)
        most = xp.maximum(small * (centre + radius), large * (centre + radius)).clip(max=limit)
        terms = xp.minimum(large * (x.size @ abs(qkv)), limit)
        rounding = _normed_error(width, self._function_error) * terms + _underflow(qkv)
        parts = (least + most) / 2, (most - least) / 2 + rounding
        by_head = (self._model.by_head(part).transpose(1, 2, 0, 3) for part in parts)
        return list(map(Box, *by_head))


def gelu_line(least: Any, most: Any) -> tuple[Any, Box]:
    """A slope, and a box that holds `gelu(z) - slope * z` for each z from `least` to `most`."""
    xp = least.__array_namespace__()
    step = (most - least) / _PIECES
    z = least + xp.arange(_PIECES + 1)[:, None, None] * step
    gelu = z * (1 + xp.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z * z * z))) / 2
    slope = (gelu[-1] - gelu[0]) / (most - least + 1e-6)
    low, high = (gelu - slope * z).min(axis=0), (gelu - slope * z).max(axis=0)
    between = GELU_CURVATURE * step**2 / 8  # how far a curve can stray from its chord
    return slope, Box((low + high) / 2, (high - low) / 2 + between)


def _scale(squared_length: Any, width: int) -> Any:
    return (squared_length / width + NORM_EPSILON) ** -0.5


def _normed_error(width: int, function_error: float) -> float:
    """Of `norm(x) @ matrix`, relative to its terms: two sums, and a reciprocal square root."""
    return (1 + sum_error(width)) ** 2 * (1 + function_error) - 1


def _underflow(matrix: Any) -> Any:
    """What flushing to zero can take from each entry of `x @ matrix`."""
    return UNDERFLOW * (len(matrix) + abs(matrix).sum(axis=0))


def _times(x: Any, matrix: Any) -> Any:
    """`x @ matrix` as one product, where NumPy would make one for each case."""
    return (x.reshape(-1, x.shape[-1]) @ matrix).reshape(*x.shape[:-1], -1)
