"""Guards: spend more passes on each step, so that fewer random errors stand."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array, lax

from cotjax.choices import MAX_LEAD, MAX_RETRIES, MAX_VOTES
from cotjax.errors import InputError, probability, whole_number
from cotjax.step.choosing import Draw
from cotjax.tasks.cells import lookup
from cotjax.tasks.task import Rule

_MOST_AT_ONCE = 32

# (the symbols read, int32[rows, arity]; a drawn symbol for each, int32[rows]) -> bool[rows]
Accepts: TypeAlias = Callable[[Array, Array], Array]


def plurality(ballots: Array) -> Array:
    """For each row, the commonest of its ballots, int32[voters, rows].

    Voters are exchangeable, so the first of those who tie holds a uniformly random winner.
    """
    support = (ballots[:, None] == ballots).sum(axis=0, dtype=jnp.int32)
    winner, most = ballots[0], support[0]
    for ballot, count in zip(ballots[1:], support[1:], strict=True):
        winner, most = jnp.where(count > most, ballot, winner), jnp.maximum(count, most)
    return winner


class _Votes(NamedTuple):
    """The ballots so far in each row: counts [symbols, rows], the two highest, and their cost."""

    counts: Array
    leader: Array
    most: Array
    next_most: Array
    attempts: Array

    def is_open(self, lead: int) -> Array:
        return self.most - self.next_most < lead

    def cast(self, lead: int, ballot: Array, attempts: Array) -> "_Votes":
        """One more ballot in each row that is still open."""
        symbols, is_open = len(self.counts), self.is_open(lead)
        # A ballot for no symbol must count somewhere, or its row would never close.
        marks = (jnp.arange(symbols)[:, None] == jnp.clip(ballot, 0, symbols - 1)) & is_open
        counts = self.counts + marks
        count = jnp.where(marks, counts, 0).max(axis=0)
        rival = jnp.where(ballot == self.leader, 0, jnp.minimum(count, self.most))
        return _Votes(
            counts,
            jnp.where(count > self.most, ballot, self.leader),
            jnp.maximum(count, self.most),
            jnp.maximum(rival, self.next_most),
            self.attempts + jnp.where(is_open, attempts, 0),
        )


@dataclass(frozen=True, kw_only=True)
class Guard:
    """At each step, `votes` voters each make a verified draw, and the plurality stands.

    Attributes:
        verifier: a recall, the probability that a draw which breaks the rule is caught; or any
            pure function that says which draws to accept.
        retries: how often a caught draw is made again. The last draw stands unchecked.
        lead: in place of a fixed number of votes, voters come one after another until one symbol
            leads every other by this many.

    Examples:
        >>> guard = cotjax.Guard(votes=3)
        >>> found = cotjax.fragility(cotjax.load_task("parity"), 1, 0.1, guard=guard, count=10)
        >>> round(found.predicted, 3)
        0.972
    """

    votes: int = 1
    verifier: float | Accepts | None = None
    retries: int = 0
    lead: int | None = None

    def __post_init__(self) -> None:
        whole_number("votes", self.votes, least=1, most=MAX_VOTES)
        whole_number("retries", self.retries, most=MAX_RETRIES)
        if isinstance(self.verifier, numbers.Real):
            probability("the verifier's recall", float(self.verifier))
        if self.retries and self.verifier is None:
            raise InputError("retries need a verifier, to say which draws to make again")
        if self.lead is not None:
            whole_number("the lead", self.lead, least=1, most=MAX_LEAD)
            if self.votes > 1:
                raise InputError("a guard takes a number of votes or a lead, not both")

    @property
    def draws(self) -> tuple[int, int]:
        """The shape of the draws made at once: every attempt that each voter might make."""
        return self.retries + 1, min(self.lead, _MOST_AT_ONCE) if self.lead else self.votes

    def decide(self, key: Array, rule: Rule, inputs: Array, draw: Draw) -> tuple[Array, Array]:
        """The symbols that stand, [rows], and the attempts made side by side, [voters, rows]."""
        if self.lead is None:
            return self.settle(key, rule, inputs, draw(self.draws, None))
        lead, shape = self.lead, self.draws

        # Drawing is quicker in batches. Those that come after a row has closed are not counted.
        def another_batch(run: tuple[Array, _Votes]) -> tuple[Array, _Votes]:
            batch, votes = run
            ballots = self._verified(
                jax.random.fold_in(key, batch), rule, inputs, draw(shape, batch)
            )
            return batch + 1, lax.scan(lambda v, b: (v.cast(lead, *b), None), votes, ballots)[0]

        none = jnp.zeros((rule.symbols, len(inputs)), jnp.int32)
        start = jnp.int32(0), _Votes(none, *[none[0]] * 4)
        _, votes = lax.while_loop(lambda run: run[1].is_open(lead).any(), another_batch, start)
        return votes.leader, votes.attempts[None]

    def settle(self, key: Array, rule: Rule, inputs: Array, draws: Array) -> tuple[Array, Array]:
        """As `decide`, for a fixed number of votes.

        Args:
            draws: independent draws, int32[retries + 1, votes, rows].
        """
        ballots, attempts = self._verified(key, rule, inputs, draws)
        return plurality(ballots), attempts

    def _verified(self, key: Array, rule: Rule, inputs: Array, draws: Array) -> tuple[Array, Array]:
        """Each voter's ballot, and the attempts that it took."""
        ballots, attempts = draws[-1], jnp.full(draws.shape[1:], len(draws), jnp.int32)
        if self.retries:
            accepted = self._accepts(key, rule, inputs, draws[:-1])
            for attempt in reversed(range(self.retries)):
                ballots = jnp.where(accepted[attempt], draws[attempt], ballots)
                attempts = jnp.where(accepted[attempt], attempt + 1, attempts)
        return ballots, attempts

    def _accepts(self, key: Array, rule: Rule, inputs: Array, draws: Array) -> Array:
        if callable(self.verifier):
            each_draw = jax.vmap(self.verifier, in_axes=(None, 0))
            return jax.vmap(each_draw, in_axes=(None, 0))(inputs, draws)
        caught = jax.random.bernoulli(key, float(self.verifier or 0), draws.shape)
        return (draws == lookup(rule.table, *inputs.T)) | ~caught
