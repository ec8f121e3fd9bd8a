"""The kinds of stored file, and the one place that knows what earlier releases wrote."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from cotjax.errors import InputError
from cotjax.version import __version__

Kind = Literal["step", "sequence", "proof", "sweep", "replies", "results", "lm-eval"]
# A JSON object. A checkpoint's is its header, with its arrays by name under "arrays".
Stored = dict[str, Any]
Step = Callable[[Stored], Stored]


def _reply_with_source(line: Stored) -> Stored:
    """Version 1 lost a continuation that came as reasoning. With no text, it is asked again."""
    is_continued, tokens = line["step"] or line["planted"], line["reply_tokens"] or 0
    is_lost = is_continued and tokens > 1 and not line["text"]
    return line | {"source": None, "refused": [], "text": None if is_lost else line["text"]}


def _network_1_to_2(old: Stored) -> Stored:
    """A checkpoint keeps the defaults of its day, so that the same command resumes it."""
    new = {"arch": "transformer", "built_in": True, "own_optimizer": False, "primer": 0} | old
    new["spelling"] = {"coupled": old.get("positions") == "coupled", "ends": False}
    if new["arch"] == "transformer" and new["built_in"]:
        new = {"stride": 1, "sink": False} | new
    if "lengths" not in old:  # a proof holds no training
        return new
    defaults = {"equal_tokens": True, "primer": new["primer"], "ends": False}
    if new["built_in"]:
        defaults["positions"] = old.get("positions")
    elif "optimizer_state/1/2/count" not in old["arrays"]:  # where AdamW keeps its count
        new |= _UNREGULARISED
        defaults |= _UNREGULARISED
    return new | {
        "longest": max(old["lengths"]),
        "steps": old["steps"] + -old["steps"] % 50,
        "favours_short": old["curriculum"],
        "curriculum": None,
        "own_sizes": {},
        "defaults": defaults,
        "arrays": {"primed": np.int32(0)} | old["arrays"],
    }


def _sweep_1_to_2(old: Stored) -> Stored:
    """Likewise. The reader adds two facts about the task, which decided the default positions."""
    if "transformer" not in old:
        return old | {"defaults": {}}
    settings, is_own = dict(old["transformer"]), old["model"] == "sequence"
    defaults: Stored = {"equal_tokens": True, "ends": False} | (_UNREGULARISED if is_own else {})
    for name, usual in {"steps": 1500, "width": 64, "heads": 4, "max_positions": 512}.items():
        reached = name == "steps" or not (is_own or (name == "heads" and "delta" in old["model"]))
        if settings[name] == usual:
            defaults[name] = settings[name] = usual if reached else None
    reads_in_order = "code" in old and old.get("tokens") == old["budget"]
    if not (settings["positions"] or is_own or old.get("prefix_answers") or reads_in_order):
        defaults["positions"] = "absolute"
    settings |= {name: value for name, value in defaults.items() if name != "ends"}
    run = {"mode": old.get("mode") or "cot", "own_optimizer": bool(old.get("own_optimizer"))}
    return old | run | {"settings": settings, "defaults": defaults}


_UNREGULARISED = {"smoothing": 0, "weight_decay": 0}
_NETWORK_STEPS: list[Step] = [_network_1_to_2]
# The first step takes version 1 to 2, and so on. A new step makes a new version.
UPGRADES: dict[Kind, list[Step]] = {
    "step": [],
    "sequence": _NETWORK_STEPS,
    "proof": _NETWORK_STEPS,
    "sweep": [_sweep_1_to_2],
    "replies": [_reply_with_source],
    "results": [],
    "lm-eval": [],
}
_DESCRIPTIONS: dict[Kind, str] = {
    "step": "a step model",
    "sequence": "a sequence model from `compare`",
    "proof": "a proof",
    "sweep": "the settings of a sweep",
    "replies": "replies from `ask`",
    "results": "results",
    "lm-eval": "problems for lm-eval",
}


def stamp(kind: Kind) -> Stored:
    """The keys that begin a file of this kind."""
    return {"format_version": len(UPGRADES[kind]) + 1, "kind": kind, "cotjax": __version__}


def upgrade(stored: Mapping[str, Any], *kinds: Kind) -> Stored:
    """`stored` in the form that this release writes. It must be one of `kinds`, if any are given.

    Raises:
        InputError: it is of another kind, or from a later release.
        LookupError, TypeError, ValueError: it is damaged, or is not cotjax's.
    """
    version, found = stored["format_version"], dict(stored)
    if type(version) is not int or version < 1:
        raise ValueError(f"no format has the version {version!r}")
    if version == 1 and "kind" not in found:
        found |= _unlabelled(found)
    kind = found.get("kind")
    if kind not in UPGRADES or version > len(UPGRADES[kind]) + 1:
        raise InputError(
            f"it has format version {version}, which a later release wrote; upgrade cotjax"
        )
    if kinds and kind not in kinds:
        raise InputError(
            f"it holds {_DESCRIPTIONS[kind]}, and this needs {_DESCRIPTIONS[kinds[0]]}"
        )
    for step in UPGRADES[kind][version - 1 :]:
        found = step(found)
    return found | {"format_version": len(UPGRADES[kind]) + 1}


def _unlabelled(stored: Stored) -> Stored:
    """Releases up to 0.2 did not write a file's kind, nor the command that made its results."""
    if "cotjax" in stored.get("versions", ()):
        commands = {
            "requests": "ask",
            "first_errors": "audit",
            "curves": "compare",
            "rates": "exchange",
            "cells": "sweep",
            "step_table": "study",
        }
        command = next((commands[key] for key in commands if key in stored), "ladder")
        is_reproduce = command == "study" and stored["settings"]["harvest"]
        return {"kind": "results", "command": "reproduce" if is_reproduce else command}
    kinds = {
        "request": "replies",
        "chunk_size": "sweep",
        "proof": "proof",
        "mode": "sequence",
        "model": "step",
    }
    for key, kind in kinds.items():
        if key in stored:
            return {"kind": kind}
    raise ValueError("it does not say what it holds")
