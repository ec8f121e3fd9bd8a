"""64 seeds of learning S3 from outcome rewards, beside PyTorch under `torch.func.vmap`.

    python experiments/benchmarks/rewards.py

Both run the network once on the 36 entries for each update, sample chains from that table, and
use the same advantages, bonus and schedule. cotjax also certifies and scores each model.
"""

import os

import jax
import torch
import torch.nn.functional as F
from timing import machine, race, seconds, verdict

import cotjax

SEEDS, STEPS, WORDS, GROUP, LONGEST, WIDTH, RATE, BONUS = 64, 1500, 64, 8, 4, 64, 0.01, 0.2

jax.config.update("jax_num_cpu_devices", os.cpu_count())  # as the command line does
TASK = cotjax.load_task("S3")
RULE = torch.tensor(TASK.rule.table).long().flatten()
INPUTS = F.one_hot(torch.tensor(TASK.rule.inputs).long(), 6).flatten(1).float()
IS_REAL = torch.arange(LONGEST)[:, None] <= torch.arange(WORDS) % LONGEST


def table(params: list[torch.Tensor]) -> torch.Tensor:
    first, bias, second, last = params
    return F.log_softmax(torch.tanh(INPUTS @ first + bias) @ second + last, dim=-1)


def loss(
    params: list[torch.Tensor], tokens: torch.Tensor, chances: torch.Tensor, bonus: float
) -> torch.Tensor:
    logs = table(params)
    bounds = logs.detach().exp().cumsum(-1)[:, :-1]
    true, symbols = torch.full((WORDS,), TASK.start), torch.full((GROUP, WORDS), TASK.start)
    entries, chains = [], []
    for token, is_real, chance in zip(tokens, IS_REAL, chances, strict=True):
        true = torch.where(is_real, RULE[6 * true + token], true)
        entries.append(6 * symbols + token)
        symbols = torch.where(is_real, (bounds[entries[-1]] <= chance[..., None]).sum(-1), symbols)
        chains.append(symbols)
    weights = 1 / (true == true[:, None]).sum(1)
    counts = IS_REAL[:, None] * weights / weights.sum() / GROUP
    rewards = (symbols == true).float()
    centred = rewards - rewards.mean(0)
    credit = centred * torch.rsqrt(centred.square().mean(0) + 1e-8) * counts
    read = torch.stack(entries)
    chosen = torch.zeros(216).scatter_add(
        0, (6 * read + torch.stack(chains)).flatten(), credit.flatten()
    )
    visits = torch.zeros(36).scatter_add(0, read.flatten(), counts.expand_as(read).flatten())
    return -((chosen.view(36, 6) + bonus * visits[:, None] / 6) * logs).sum()


def torch_exact() -> int:
    params = [torch.randn(SEEDS, 12, WIDTH) / 2**0.5, torch.zeros(SEEDS, WIDTH)]
    params += [torch.randn(SEEDS, WIDTH, 6) / WIDTH**0.5, torch.zeros(SEEDS, 6)]
    adam = torch.optim.Adam([x.requires_grad_() for x in params], RATE, (0.9, 0.99), fused=True)
    for update in range(STEPS):
        left = 1 - update / STEPS
        adam.param_groups[0]["lr"] = RATE * min(1, 4 * left)
        tokens = torch.randint(6, (SEEDS, LONGEST, WORDS))
        chances = torch.rand(SEEDS, LONGEST, GROUP, WORDS)
        adam.zero_grad()
        torch.func.vmap(loss, (0, 0, 0, None))(
            params, tokens, chances, BONUS * left
        ).sum().backward()
        adam.step()
    return int((torch.func.vmap(table)(params).argmax(-1) == RULE).all(-1).sum())


def ours() -> int:
    return sum(
        run.exact for run in cotjax.sweep(TASK, SEEDS, grid={"supervision": ["outcome"]}).runs
    )


if __name__ == "__main__":
    print(f"{machine()}, torch {torch.__version__}\n")
    torch.manual_seed(0)
    cold = seconds(lambda: print("exact models: cotjax", ours(), end=", "))
    print("PyTorch", torch_exact())
    times = race({"cotjax": ours, "torch": torch_exact}, 2)
    print(f"cotjax {times['cotjax']:.2f} s, and {cold - times['cotjax']:.1f} s to compile")
    print(f"PyTorch {times['torch']:.1f} s, ratio {verdict(times['torch'] / times['cotjax'], 3)}")
