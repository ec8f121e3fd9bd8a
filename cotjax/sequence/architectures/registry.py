"""From an architecture's name, its file or its function, to the model for a layout."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, TypeAlias

from cotjax.choices import ARCHITECTURE
from cotjax.errors import InputError, listing, suggestion
from cotjax.io.user_code import is_user_code, load_user_code
from cotjax.sequence.architectures.delta import DeltaNet, DeltaProduct
from cotjax.sequence.architectures.diagonal import Diagonal, NegativeDiagonal
from cotjax.sequence.architectures.following import HeadFollower
from cotjax.sequence.architectures.gated import GRU, LSTM, Elman
from cotjax.sequence.architectures.looped import Looped
from cotjax.sequence.architectures.memory import StackRNN, TapeRNN
from cotjax.sequence.architectures.paired import PairedTransformer
from cotjax.sequence.architectures.parts import Sized
from cotjax.sequence.architectures.sparse import PDSSM
from cotjax.sequence.architectures.transformer import Transformer
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.settings import DecoderSettings

# A name, FILE.py:NAME, a function from a vocabulary's size to a model, or a model that fits it.
ArchitectureLike: TypeAlias = str | Callable[..., SequenceModel] | SequenceModel

_OPTIONS = ("heads", "positions", "max_positions")


class Family(NamedTuple):
    """A built-in architecture.

    Attributes:
        span: how the serial depth of reading n tokens grows, attention's own sums aside.
    """

    model: type[Sized]
    span: str
    description: str

    @property
    def options(self) -> list[str]:
        """The settings that it takes, besides layers and width."""
        return [each.name for each in fields(self.model) if each.name in _OPTIONS]


FAMILIES = {
    ARCHITECTURE: Family(Transformer, "1", "a pre-norm causal decoder"),
    "looped": Family(Looped, "log n", "a transformer whose blocks repeat log2 n times"),
    "rnn": Family(Elman, "n", "Elman's network, with tanh"),
    "gru": Family(GRU, "n", "gated recurrent units"),
    "lstm": Family(LSTM, "n", "long short-term memory"),
    "diagonal": Family(Diagonal, "log n", "h <- a h + b, with a in (0, 1), as in Mamba"),
    "diagonal-negative": Family(NegativeDiagonal, "log n", "the same, with a in (-1, 1)"),
    "deltanet": Family(DeltaNet, "log n", "the delta rule: up to one reflection a token"),
    "deltaproduct": Family(DeltaProduct, "log n", "the delta rule twice a token"),
    "pd-ssm": Family(PDSSM, "log n", "h <- P D h + b: P has one 1 a column, and D is complex"),
    "stack-rnn": Family(StackRNN, "n", "a ReLU network with a differentiable stack"),
    "tape-rnn": Family(TapeRNN, "n", "a ReLU network with a differentiable tape"),
}


def architecture(name: str, vocabulary: int, **sizes: Any) -> SequenceModel:
    """One of the models that `cotjax architectures` lists.

    Args:
        sizes: `layers`, `width`, and the options that the list gives for it.

    Examples:
        >>> model = cotjax.architecture("lstm", vocabulary=5, layers=2, width=8)
        >>> model.apply(model.init(jax.random.key(0)), jnp.array([[1, 2, 3]])).shape
        (1, 3, 5)
    """
    family = _family(name)
    for option in sizes.keys() - {"layers", "width", *family.options}:
        raise InputError(f"{name} has no setting called {option}")
    return family.model(vocabulary=vocabulary, **sizes)


@dataclass(frozen=True)
class Architecture:
    """A way to make a model for any layout.

    Attributes:
        own: the user's function or model, or None for one of cotjax's.
    """

    name: str
    own: Callable[..., SequenceModel] | SequenceModel | None = None

    def build(self, layout: Layout, settings: DecoderSettings) -> SequenceModel:
        """The model."""
        if self.own is None:
            is_coupled = self.name == ARCHITECTURE and settings.positions in (None, "coupled")
            if is_coupled and layout.follows_heads:
                return HeadFollower.for_layout(layout, settings)
            if is_coupled and layout.mode == "tree":
                return PairedTransformer.for_layout(layout, settings)
            return FAMILIES[self.name].model.for_layout(layout, settings)
        return self._own_model(layout.vocabulary, self.own_sizes(settings.model_sizes(layout.mode)))

    def restore(self, header: Mapping[str, Any], layout: Layout) -> SequenceModel:
        """The model whose settings a checkpoint holds."""
        if self.own is None:
            model = FAMILIES[self.name].model
            sizes = {f.name: header[f.name] for f in fields(model) if f.name in header}
            if header.get("follows_heads"):
                return HeadFollower(layout=layout, **sizes)
            return (PairedTransformer if header.get("paired") else model)(**sizes)
        return self._own_model(header["vocabulary"], self.own_sizes(header.get("own_sizes", {})))

    def own_sizes(self, sizes: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the sizes that the user's function takes."""
        return {name: size for name, size in sizes.items() if name in self._parameters()}

    def require_size(self, name: str) -> None:
        """Refuse to vary a size that would not reach the model."""
        if self.own is not None and name not in self._parameters():
            raise InputError(f"to vary its {name}, {self.name} must take an argument called {name}")

    def size(self, name: str, model: SequenceModel, given: Mapping[str, Any]) -> int | None:
        """A model's width or layers, as far as it or the user's function tells."""
        taken = self._parameters().get(name)
        found = model.settings().get(name, taken and given.get(name, taken.default))
        return found if isinstance(found, int) else None

    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.own).parameters if callable(self.own) else {}

    def _own_model(self, vocabulary: int, sizes: dict[str, Any]) -> SequenceModel:
        model = self.own
        if callable(model):
            first = next(iter(self._parameters().values()), None)
            if first is None:
                raise InputError(f"{self.name} must take the size of the vocabulary")
            # A class such as a transformer's may take its vocabulary only by name.
            if first.kind == first.KEYWORD_ONLY:
                model = model(**{first.name: vocabulary}, **sizes)
            else:
                model = model(vocabulary, **sizes)
        if not isinstance(model, SequenceModel):
            raise InputError(
                f"{self.name} gives a {type(model).__name__}; an architecture is a function from "
                "a vocabulary's size to what cotjax.causal or cotjax.recurrent returns"
            )
        return model


def _family(name: str) -> Family:
    if name not in FAMILIES:
        hint = suggestion(name, FAMILIES) or f"; use {listing([*FAMILIES, 'or FILE.py:NAME'])}"
        raise InputError(f"there is no architecture {name!r}{hint}")
    return FAMILIES[name]


def require_takers(architectures: Iterable[Architecture], settings: DecoderSettings) -> None:
    """Refuse a setting that none of these can take. A model of the user's own is not judged."""
    names = [each.name if each.own is None else None for each in architectures]
    if None in names:
        return
    for option in (option for option in _OPTIONS if option in settings.model_sizes()):
        takers = [name for name, family in FAMILIES.items() if option in family.options]
        if set(takers).isdisjoint(names):
            raise InputError(
                f"{listing([*map(str, names)])} cannot take the setting {option} "
                f"(--{option.replace('_', '-')}), which is for {listing(takers)}"
            )


def find_architecture(given: ArchitectureLike | None, name: str | None = None) -> Architecture:
    """The architecture that `given` means. One of the user's own may be given a `name`."""
    if given is None:
        return Architecture(ARCHITECTURE)
    if not isinstance(given, str):
        return Architecture(name or getattr(given, "__name__", type(given).__name__), given)
    if not is_user_code(given):
        _family(given)
        return Architecture(given)
    own: Any = load_user_code(given)
    return Architecture(name or given, own)


def find_architectures(
    given: Mapping[str, ArchitectureLike] | Sequence[ArchitectureLike] | None,
) -> dict[str, Architecture]:
    """Several, by the names that reports give them."""
    if isinstance(given, Mapping):
        return {name: find_architecture(each, name) for name, each in given.items()}
    several: Any = given if isinstance(given, list | tuple) else [given]
    found: dict[str, Architecture] = {}
    for each in map(find_architecture, several):
        if found.setdefault(each.name, each) != each:
            raise InputError(f"two architectures are called {each.name}; name them in a dict")
    return found
