"""The transformer beside the same weights in PyTorch: generation, and a training step.

python experiments/benchmarks/generation.py
"""

import functools
from typing import Any

import jax
import numpy as np
import optax
import torch
import torch.nn.functional as F
from timing import machine, race, seconds, verdict

import cotjax

MODEL = cotjax.Transformer(vocabulary=64, layers=2, width=64, positions="absolute")
PROMPT, STEPS = 8, 256
# sequences -> the ratios that cotjax should reach
TARGETS = {1: {"cached": 5}, 64: {"cached": 3, "uncached": 20}}


def torch_hidden(params: Any, tokens: torch.Tensor, cache: Any = None, start: int = 0) -> Any:
    (count, new), end = tokens.shape, start + tokens.shape[1]
    norm = functools.partial(F.rms_norm, normalized_shape=(MODEL.width,), eps=1e-6)
    x = F.embedding(tokens, params["tokens"]) + params["positions"][start:end]
    for layer, block in enumerate(params["blocks"]):
        qkv = (norm(x) @ block["qkv"]).view(count, new, 3, MODEL.heads, -1)
        q, k, v = qkv.permute(2, 0, 3, 1, 4)
        if cache is not None:
            cache[layer, 0, :, :, start:end], cache[layer, 1, :, :, start:end] = k, v
            k, v = cache[layer, :, :, :, :end]
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=new > 1)
        x = x + attended.transpose(1, 2).reshape(x.shape) @ block["mix"]
        x = x + F.gelu(norm(x) @ block["up"] + block["up_bias"], approximate="tanh") @ block["down"]
    return norm(x)


@torch.inference_mode()
def torch_generate(params: Any, prompts: np.ndarray, *, cached: bool) -> np.ndarray:
    tokens = F.pad(torch.from_numpy(prompts).long(), (0, STEPS))
    shape = MODEL.layers, 2, len(prompts), MODEL.heads, PROMPT + STEPS, MODEL.width // MODEL.heads
    cache, start = torch.empty(shape) if cached else None, 0
    for end in range(PROMPT, PROMPT + STEPS):
        hidden = torch_hidden(params, tokens[:, start:end], cache, start)
        tokens[:, end] = (hidden[:, -1] @ params["readout"]).argmax(-1)
        start = end if cached else 0
    return tokens[:, PROMPT:].numpy()


def generation(params: Any, copy: Any) -> None:
    for count, targets in TARGETS.items():
        prompts = np.random.default_rng(0).integers(0, MODEL.vocabulary, (count, PROMPT))
        ours = functools.partial(cotjax.generate, MODEL, params, prompts, STEPS)
        cold = seconds(ours)
        peers = {
            name: functools.partial(torch_generate, copy, prompts, cached=name == "cached")
            for name in targets
        }
        for name, peer in peers.items():
            np.testing.assert_array_equal(peer(), ours(), err_msg=name)
        times = race({"cotjax": ours, **peers}, 3)
        print(
            f"\n{count} x {STEPS} tokens, all equal: cotjax {1e3 * times['cotjax']:.1f} ms, "
            f"and {cold - times['cotjax']:.1f} s to compile"
        )
        for name, target in targets.items():
            ratio = verdict(times[name] / times["cotjax"], target)
            print(f"  PyTorch {name:9}{1e3 * times[name]:9.1f} ms, ratio {ratio}")


def training(params: Any, copy: Any) -> None:
    tokens = np.random.default_rng(0).integers(0, MODEL.vocabulary, (64, 19))
    optimizer = optax.adam(1e-3)

    def loss(params: Any, tokens: jax.Array) -> jax.Array:
        logits = MODEL.training_logits(params, tokens[:, :-1])
        return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()

    @jax.jit
    def step(params: Any, state: Any, tokens: jax.Array) -> tuple[jax.Array, Any, Any]:
        value, grads = jax.value_and_grad(loss)(params, tokens)
        updates, state = optimizer.update(grads, state)
        return value, optax.apply_updates(params, updates), state

    adam = torch.optim.Adam([leaf.requires_grad_() for leaf in jax.tree.leaves(copy)], fused=True)

    def torch_step() -> float:
        batch = torch.from_numpy(tokens)
        logits = torch_hidden(copy, batch[:, :-1]) @ copy["readout"]
        value = F.cross_entropy(logits.flatten(0, 1), batch[:, 1:].flatten())
        adam.zero_grad()
        value.backward()
        adam.step()
        return value.item()

    ours = functools.partial(step, params, optimizer.init(params), tokens)
    np.testing.assert_allclose(ours()[0], torch_step(), rtol=1e-4)
    times = race({"cotjax": ours, "torch": torch_step}, 10)
    ratio = verdict(times["torch"] / times["cotjax"], 2)
    print(
        f"\nAn Adam step on 64 x 18 tokens, equal losses: cotjax {1e3 * times['cotjax']:.1f} ms, "
        f"PyTorch {1e3 * times['torch']:.1f} ms, ratio {ratio}"
    )


if __name__ == "__main__":
    print(f"{machine()}, torch {torch.__version__}")
    weights = MODEL.init(jax.random.key(0))
    torch_weights = jax.tree.map(lambda leaf: torch.from_numpy(np.array(leaf)), weights)
    generation(weights, torch_weights)
    training(weights, torch_weights)
