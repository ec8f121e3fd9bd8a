"""What a program can depend on, as plain values that a release records and later code must keep."""

import argparse
import dataclasses
import inspect
import json
import typing
from pathlib import Path

import cotjax
from cotjax import cli

RELEASED = json.loads((Path(__file__).parents[1] / "samples/released-0.1.0.json").read_text())

# A small call of each command in each form that prints other keys. They run in one folder.
COMMANDS = [
    "tasks",
    "span --length 3",
    "train Z3 --out step.npz",
    "train Z3 --steps 0 --out untrained.npz",
    "inspect Z3 --model untrained.npz",
    "data Z3 --length 3 --count 4 --out words.jsonl",
    "run Z3 --model step.npz --input 1 --trace",
    "run Z3 --model step.npz --input 1 --early-exit",
    "run Z3 --model step.npz --data words.jsonl",
    "run mealy.att --input a",
    "run tm:1RB1LB_1LA1RZ --input 0 --trace",
    "audit Z3 chains.jsonl",
    "faults Z3 --length 4 --error-rate 0.1 --count 10 --target 0.9",
    "sweep Z3 --seeds 2 --grid steps=5",
    "compare Z3 --modes cot --train-length 2 --test-lengths 2 --steps 50 --width 8 --batch 4",
]
INPUT_FILES = {
    "mealy.att": "0 0 a x\n",
    "chains.jsonl": '{"input": [1, 1], "states": [1, 0]}\n{"input": [1, 1, 1], "states": [1, 2]}\n',
}


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(key_paths(item, f"{path}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return {path}.union(*(key_paths(item, f"{path}[]") for item in value))
    return {path}


def missing_keys(command, printed):
    return set(RELEASED["json_keys"][command]) - key_paths(printed)


def parameters(function):
    """Each parameter's name, its kind, and its default where that is a plain value."""

    def default(value):
        if value is inspect.Parameter.empty:
            return "required"
        return repr(value) if isinstance(value, int | float | str | tuple | None) else "optional"

    found = inspect.signature(function).parameters.values()
    return [f"{each.name} {each.kind.name.lower()} {default(each.default)}" for each in found]


def signatures():
    """Of every public function, class and method."""
    found = {}
    for name in cotjax.__all__:
        value = getattr(cotjax, name)
        if isinstance(value, type):
            for member, method in inspect.getmembers(value, inspect.isroutine):
                if not member.startswith("_") and "cotjax" in str(inspect.getmodule(method)):
                    found[f"{name}.{member}"] = parameters(method)
        if callable(value) and value is not cotjax.InputError:
            found[name] = parameters(value)
    return found


def attributes():
    """The path to every attribute of a public class, or of what a public function returns."""

    def below(hint, path, seen):
        if typing.get_origin(hint) is not None:
            return set().union(*(below(inner, path, seen) for inner in typing.get_args(hint)))
        if not isinstance(hint, type) or not hint.__module__.startswith("cotjax") or hint in seen:
            return set()
        is_record = dataclasses.is_dataclass(hint) or issubclass(hint, tuple)
        fields = typing.get_type_hints(hint) if is_record else {}
        own = (vars(parent) for parent in hint.__mro__ if parent.__module__.startswith("cotjax"))
        names = {name for name in set(fields).union(*own) if not name.startswith("_")}
        deeper = (below(fields.get(name), f"{path}.{name}", {*seen, hint}) for name in names)
        return {f"{path}.{name}" for name in names}.union(*deeper)

    public = {name: getattr(cotjax, name) for name in cotjax.__all__}
    classes = {name: value for name, value in public.items() if isinstance(value, type)}
    found = set().union(*(below(value, name, set()) for name, value in classes.items()))
    for name, value in public.items():
        if inspect.isfunction(value):
            found |= below(inspect.signature(value).return_annotation, f"{name}()", {None})
    return sorted(found)


def flags():
    """For each command, what each of its flags and positional arguments takes."""
    (commands,) = (a for a in cli.parser()._actions if isinstance(a, argparse._SubParsersAction))
    return {
        name: {
            flag: {
                "required": action.required,
                "values": action.nargs,
                "choices": action.choices and list(action.choices),
                "default": repr(action.default),
            }
            for action in command._actions
            for flag in action.option_strings or [action.metavar]
        }
        for name, command in commands.choices.items()
    }
