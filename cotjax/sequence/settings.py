"""The sizes of a sequence model and of its training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

USUAL_STEPS = 1500
MODEL_SIZES = ("layers", "width", "heads", "positions", "max_positions")


@dataclass(frozen=True, kw_only=True)
class DecoderSettings:
    """What every model and mode shares. The first six size a model, and the rest its training.

    A size that is given reaches every architecture that takes it, your own too. None leaves each
    its own default. The built-in ones have a width of 64, and a table of 512 absolute positions.

    Attributes:
        positions: "absolute", "rope", "alibi", "none" or "coupled". The default is "coupled" for a
            task whose steps read its tokens in order, and "absolute" otherwise. Under "coupled",
            a mode that has nothing to couple uses "rope".
        layers: by default 1 for an automaton and 2 otherwise.
        direct_layers: for `direct` and `hint`, which may be deeper; by default `layers`.
        heads: by default 4 for attention, and for the delta rule one for each 4 of the width.
        steps: the number of updates. By default a mode gets as many as it takes to see the tokens
            of 1,500 updates of `cot`, and `compare` stops a run sooner once it is proved.
        equal_tokens: count `steps` in that way too, as updates of `cot`.
        primer: before those, train on the shortest lengths until they are learned, for at most
            this many updates. By default there is no primer.
        shortest: training covers every size from this to the training length.
        curriculum: the longest size in each of some equal stages, ending at the training length.
            By default a model without a chain sees short instances first, and the others all sizes.
        smoothing: the share of each label that is spread over all tokens; by default the model's.
        weight_decay: under the default optimizer; by default the model's.
        count: test instances at each length.

    Examples:
        >>> cotjax.DecoderSettings(width=32, steps=500).batch
        128
    """

    positions: str | None = None
    layers: int | None = None
    direct_layers: int | None = None
    width: int | None = None
    heads: int | None = None
    max_positions: int | None = None
    steps: int | None = None
    equal_tokens: bool | None = None
    primer: int | None = None
    batch: int = 128
    learning_rate: float = 0.005
    shortest: int = 1
    curriculum: Sequence[int] | None = None
    smoothing: float | None = None
    weight_decay: float | None = None
    count: int = 200

    def __post_init__(self) -> None:
        if self.curriculum is not None:
            object.__setattr__(self, "curriculum", tuple(self.curriculum))

    def model_sizes(self, mode: object = None) -> dict[str, Any]:
        """The sizes that were given for a model in this mode."""
        sizes = {name: getattr(self, name) for name in MODEL_SIZES}
        if mode in ("direct", "hint") and self.direct_layers is not None:
            sizes["layers"] = self.direct_layers
        return {name: size for name, size in sizes.items() if size is not None}

    def with_defaults(self, defaults: dict[str, Any]) -> "DecoderSettings":
        """These settings, with the `defaults` in place of those that were not given."""
        return replace(self, **{k: v for k, v in defaults.items() if getattr(self, k, 0) is None})
