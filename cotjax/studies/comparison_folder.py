"""The folder of a comparison: a checkpoint for each run, from which it resumes."""

import contextlib
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import numpy as np

from cotjax.choices import ARCHITECTURE
from cotjax.errors import DivergedError
from cotjax.io.archives import open_archive, require_same, restore, write_archive
from cotjax.io.as_json import plain
from cotjax.sequence.architectures.registry import Architecture
from cotjax.sequence.modes import Mode
from cotjax.sequence.own_programs import own_programs
from cotjax.sequence.trainer import train_seeds
from cotjax.sequence.training import RunConfig, RunState, start_run
from cotjax.step.digests import code_digests, require_same_code
from cotjax.step.model import Params

_TRAINING = (
    *("lengths", "steps", "batch", "learning_rate", "favours_short", "curriculum"),
    *("primer", "smoothing", "weight_decay"),
)


def checkpoint_paths(
    folder: Path,
    architecture: Architecture,
    mode: str | Mode,
    seeds: list[int],
    supervision: str = "trace",
) -> dict[int, Path]:
    """Each seed's checkpoint."""
    # Without its folder, so that another spelling of a file's path finds the same runs.
    prefix = re.sub(r"\W+", "_", re.split(r"[/\\]", architecture.name)[-1]) + "-"
    prefix *= architecture != Architecture(ARCHITECTURE)
    prefix += str(mode).replace(":", "_") + f"-{supervision}" * (supervision != "trace")
    return {seed: folder / f"{prefix}-seed{seed}.npz" for seed in seeds}


def stored_defaults(paths: dict[int, Path]) -> dict[str, Any]:
    """The defaults with which these runs were begun, where they are not the usual ones."""
    for path in filter(Path.exists, paths.values()):
        with open_archive(path, "sequence") as (header, _):
            return dict(header["defaults"])
    return {}


class _FirstBlockDoneError(Exception):
    """Stops a run that was begun only to be compared with a stored one."""


@dataclass(frozen=True)
class RunFiles:
    """The checkpoints of one architecture and mode, and everything that decides those runs.

    Attributes:
        own_sizes: what the user's architecture was given.
    """

    paths: dict[int, Path]
    config: RunConfig
    architecture: Architecture
    own_sizes: dict[str, Any]
    defaults: dict[str, Any]
    initial: Params | None

    def load(self, seed: int) -> RunState | None:
        """The run so far, or None if it has not begun."""
        if not self.paths[seed].exists():
            return None
        with open_archive(self.paths[seed], "sequence") as (header, stored):
            # A header leaves out a regulariser that is the model's own.
            model = self.config.model
            usual = {"smoothing": model.smoothing, "weight_decay": model.weight_decay}
            wanted = self._settings | {"seed": seed}
            require_same(usual | header, wanted, "use the same settings, or another folder")
            shapes = jax.eval_shape(lambda: start_run(self.config, jax.random.key(0)))
            require_same_code(
                header.get("code"),
                self._code,
                "use another folder",
                lambda: self._repeats(seed, restore(stored, shapes)),
            )
            return restore(stored, shapes)

    def save(self, seed: int, state: RunState) -> None:
        """Replace the checkpoint."""
        layout, architecture = self.config.layout, self.architecture
        about = {"task": layout.task.name, "arch": architecture.name, "longest": layout.longest}
        about |= {"built_in": architecture.own is None, "own_mode": isinstance(layout.mode, Mode)}
        about |= {"seed": seed, "defaults": self.defaults, "code": self._code}
        write_archive(self.paths[seed], "sequence", about | self._settings, state)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        config, layout, task = self.config, self.config.layout, self.config.layout.task
        found = {"fingerprint": task.fingerprint, **task.setup(), "mode": str(layout.mode)}
        found |= {"vocabulary": layout.vocabulary, **config.model.settings()}
        found |= {"spelling": {"coupled": layout.coupled, "ends": layout.ends}}
        found |= {name: getattr(config, name) for name in _TRAINING}
        found |= {"own_sizes": self.own_sizes, "own_optimizer": config.optimizer is not None}
        if feedback := config.feedback:
            found |= {"supervision": feedback.supervision, "traces": feedback.traces}
            found |= {"verifier": plain(feedback.verifier), "own_reward": bool(feedback.reward)}
        if self.initial is None:
            return found | {"initial": None}
        weights = b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(self.initial))
        return found | {"initial": hashlib.sha256(weights).hexdigest()[:16]}

    @cached_property
    def _code(self) -> dict[str, Any]:
        programs = own_programs(self.config, own_model=self.architecture.own is not None)
        return code_digests(self.config.layout.task, self.config.lengths[-1:], **programs)

    def _repeats(self, seed: int, stored: RunState) -> bool:
        """Whether training afresh gives the stored first loss; within a primer, the weights."""
        again: list[RunState] = []

        def stop(_: int, state: RunState, loss: float) -> None:
            if state.done or (not stored.done and state.primed == stored.primed):
                again.append(state)
                raise _FirstBlockDoneError

        with contextlib.suppress(_FirstBlockDoneError, DivergedError):
            train_seeds(self.config, {seed: None}, initial=self.initial, after_block=stop)
        marks = [run.losses[0] if stored.done else run.params for run in (stored, *again)]
        pairs = zip(*map(jax.tree.leaves, marks), strict=True)
        return bool(again) and all(np.allclose(a, b, rtol=1e-3, atol=1e-4) for a, b in pairs)
