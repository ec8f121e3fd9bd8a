"""Every program that cotjax compiles, at a small size, as functions of shapes."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax

import cotjax
from cotjax.language import scoring
from cotjax.language.config import model_of
from cotjax.sequence.architectures.registry import find_architecture
from cotjax.sequence.evaluation import score
from cotjax.sequence.planning import plan_run
from cotjax.sequence.streaming import stream
from cotjax.sequence.training import as_batches, draw_block, start_run, update_block
from cotjax.step.early_exit import _decode_early
from cotjax.step.fit import fit_in_batches
from cotjax.step.long_runs import _advance
from cotjax.step.mlp import window_mlp
from cotjax.step.supervised import plan_learning, train_step
from cotjax.step.table import as_decoded
from cotjax.sweeps.grid import Point
from cotjax.sweeps.trials import Hyperparameters, SequenceTrial, StepTrial
from tests.sequence import own

KEY = jax.eval_shape(lambda: jax.random.key(0))
TINY = cotjax.DecoderSettings(width=16, heads=2, steps=50, batch=8)
PAPER = ["tm:1RB1LB_1LA1RZ", "circuit", "horn", "arithmetic:5", "linear:3", "edit-distance", "lis"]


def step(name, length, count=16):
    task = cotjax.load_task(name)
    model = cotjax.step_mlp(task)
    instances = jax.eval_shape(lambda key: cotjax.sample(key, task, count, length), KEY)
    return task, model, jax.eval_shape(model.init, KEY), instances


def decoding(name, length, count=16, options=lambda key: {}):
    task, model, params, instances = step(name, length, count)

    def solve(params, instances, key):
        return cotjax.decode(task, model, params, instances, **options(key))

    return solve, params, instances, KEY


def guarded(key):
    guard = cotjax.Guard(votes=3, verifier=0.9, retries=2)
    return {"fault": cotjax.Noise(key, 0.1, temperature=1.0), "guard": guard, "trace": True}


def led(key):
    guard = cotjax.Guard(lead=3, verifier=0.9, retries=1)
    return {"fault": cotjax.Noise(key, 0.1, temperature=1.0), "guard": guard}


def tree(length):
    task, _, _, words = step("S3", length)
    monoid = cotjax.monoid_task(task)
    model = cotjax.step_mlp(monoid)
    return (
        functools.partial(cotjax.decode_tree, monoid, model),
        jax.eval_shape(model.init, KEY),
        words,
    )


def on_s3(call):
    task, model, params, words = step("S3", 9)
    return functools.partial(call, task, model), params, words, KEY


def opponent():
    model, rows = window_mlp(slots=4, tokens=6, answers=6, width=16, layers=3), np.ones(32, "i4")
    train = functools.partial(fit_in_batches, model, optax.sgd(0.1), 6)
    examples = cotjax.Examples(np.ones((32, 4), "i4"), rows, rows)
    return train, jax.eval_shape(model.init, KEY), examples, np.ones((4, 16), "i4")


def generation(positions, steps):
    model = cotjax.Transformer(vocabulary=11, layers=2, width=32, positions=positions)

    def write(params, prompts, key):
        return cotjax.generate(model, params, prompts, steps, key=key)

    return write, jax.eval_shape(model.init, KEY), np.ones((4, 5), "i4"), KEY


def planned(name, mode, architecture=None):
    return plan_run(cotjax.load_task(name), mode, 3, 3, TINY, find_architecture(architecture))


def sequence_training(*which):
    config = planned(*which)

    def train(key):
        batches = as_batches(config, config.layout.spell(draw_block(config, key, 0, 50)))
        return update_block(config, start_run(config, key), batches)

    return train, KEY


def learning(supervision):
    plan = plan_learning(cotjax.load_task("S3"), supervision, steps=5)
    return (lambda key: train_step(plan, key, 0.01)), KEY


def streaming():
    config = planned("dyck:2,3", "every:2", "gru")
    run = functools.partial(stream, config.layout, config.model, 8)
    return run, jax.eval_shape(config.model.init, KEY), KEY, *np.ones(3, "i4")


def marking(length, mode="cot", architecture=None):
    config = planned("S3", mode, architecture)
    layout, model = config.layout, config.model
    batch = jax.eval_shape(lambda key: layout.spell(layout.source.examples(key, 4, length)), KEY)
    return functools.partial(score, layout, model), jax.eval_shape(model.init, KEY), batch


def ragged_generation():
    model = own.elman(7)

    def write(params, short, long):
        return cotjax.generate(model, params, [short, long], 5, stop=3, log_probabilities=True)

    return write, jax.eval_shape(model.init, KEY), np.ones(2, "i4"), np.ones(4, "i4")


def chunk(trial):
    given = Hyperparameters(np.arange(4, dtype="i4"), *np.full((3, 4), 0.5, "f4"))
    return jax.vmap(trial(cotjax.load_task("S3")), in_axes=(0, None)), given, np.ones((8, 3), "i4")


# name -> (a function that gives the program and its arguments, its depth in tanh)
OWN_PROGRAMS = {
    "decoding": (lambda: decoding("S3:nonidentity", 32, 400), 32),
    "decoding A5": (lambda: decoding("A5", 1000, 400), 1000),
    "one word": (lambda: decoding("S5:swaps", 20, 1), 20),
    "no steps": (lambda: decoding("S3", 0), 0),
    "a corruption": (
        lambda: decoding("S3", 16, options=lambda key: {"fault": cotjax.Corruption(3, 1)}),
        16,
    ),
    "noise and a guard": (lambda: decoding("S3", 12, options=guarded), 12),
    "a lead": (lambda: decoding("S3", 12, options=led), None),
    "a walk": (lambda: decoding("dyck:2,3", 7), 7),
    **{f"a tree of {n}": (functools.partial(tree, n), depth) for n, depth in [(4, 2), (33, 6)]},
    **{
        name: (functools.partial(decoding, name, 3), budget)
        for name, budget in zip(PAPER, [176, 3, 9, 3, 45, 9, 9], strict=True)
    },
    "training": (lambda: on_s3(lambda t, m, _, __, key: cotjax.fit(key, t, m, steps=5)), 5),
    "training until exact": (lambda: on_s3(lambda t, m, _, __, key: cotjax.fit(key, t, m)), None),
    "training the opponent": (opponent, 12),
    "learning from rewards": (lambda: learning("outcome"), 5),
    "sampling": (lambda: on_s3(lambda t, _, __, ___, key: cotjax.sample(key, t, 8, 8)), 0),
    "harvesting": (lambda: on_s3(lambda t, _, __, words, ___: cotjax.harvest(t, [words])), 0),
    "certifying": (lambda: on_s3(lambda t, m, params, *_: cotjax.certify(t, m, params)), 1),
    "tabulating": (lambda: on_s3(lambda t, m, params, *_: cotjax.tabulate(t, m, params)[1]), 1),
    "early exit": (
        lambda: on_s3(
            lambda t, m, p, words, _: _decode_early(t, *as_decoded(t, m, p), words, jnp.ones(6) < 0)
        ),
        None,
    ),
    "a chunk of a long run": (
        lambda: on_s3(
            lambda t, m, p, x, _: _advance(
                t, 9, True, *as_decoded(t, m, p), x[0], x[1, 0], 0, x[1, :1]
            )
        ),
        9,
    ),
    "generation": (lambda: generation("rope", 9), 18),
    "one token": (lambda: generation("absolute", 1), 2),
    "training a chain": (lambda: sequence_training("S3", "cot"), 50),
    "training a recurrence": (lambda: sequence_training("S3", "tag", own.elman), 150),
    "training an LSTM": (lambda: sequence_training("S3", "tag", "lstm"), 300),
    "a delta rule in parallel": (lambda: marking(9, "tag", "deltaproduct"), 1),
    "a looped transformer": (lambda: marking(9, "tag", "looped"), 4),
    "a horizon": (streaming, None),
    "ragged prompts": (ragged_generation, None),
    "marking": (lambda: marking(3), 4),
    "marking a tree": (lambda: marking(4, "tree"), 3),
    "marking the empty word": (lambda: marking(0), 1),
    "a sweep's chunk": (lambda: chunk(lambda t: StepTrial(t, None, Point(steps=7), True)), 8),
    "a sweep's transformers": (
        lambda: chunk(lambda t: SequenceTrial(t, planned(t.name, "cot"), False, True)),
        54,
    ),
}

LLAMA = model_of(
    {
        "model_type": "qwen3",
        **{"vocab_size": 512, "hidden_size": 128, "intermediate_size": 256, "head_dim": 32},
        **{"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2},
    }
)


def language_programs():
    """name -> (a function, its arguments, its depth in products, unless the data decides it)"""
    params, tokens = jax.eval_shape(LLAMA.init, KEY), np.ones((2, 64), "i4")
    depth, one = 6 * LLAMA.layers + 1, (tokens[:1], tokens[:1], tokens[:1] > 0)
    prefix = jax.eval_shape(LLAMA.begin, params, *one)[0]
    tree = scoring._tree([[1], [1, 2]])
    scored = prefix, tokens[:, :5], tokens[:, :5], np.ones((2, 5, 5), bool), tree
    return {
        "writing": (lambda p, x: cotjax.generate(LLAMA, p, x, 4), (params, tokens), 4 * depth),
        "skipping padding": (LLAMA.begin, (params, tokens, tokens, tokens > 0, prefix), None),
        "scoring names": (
            functools.partial(scoring._read, LLAMA),
            (params, *scored, np.ones(512, bool), 1.0),
            depth,
        ),
    }
