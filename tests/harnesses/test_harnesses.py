"""The real Inspect, lm-eval and TRL, against a server on loopback or a tiny random model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cotjax
from tests.audits import batches
from tests.language.mocks import adder, completion, serving

pytestmark = pytest.mark.harnesses

Z3 = cotjax.load_task("Z3")
OFFLINE = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


def slipping(number, body):
    """Thinks that 2 + 2 is 0, and puts a blank line before its block."""
    reply = adder(body["messages"], lambda state, token: 2 * (state == token == 2))
    return completion(reply.replace("\n", "\n\n"))


def expected(rows):
    """That model's accuracy and step error rate, by plain arithmetic."""
    right = errors = 0
    for word in ([*map(int, row["input"])] for row in rows):
        state = 0
        for token in word:
            errors += state == token == 2
            state = 0 if state == token == 2 else (state + token) % 3
        right += state == sum(word) % 3
    return right / len(rows), errors / sum(row["length"] for row in rows)


def run(tmp_path, program, *arguments, **environment):
    homes = {name: str(tmp_path / "home") for name in ("HF_HOME", "XDG_DATA_HOME")}
    ran = subprocess.run(
        [Path(sys.executable).with_name(program), *map(str, arguments)],
        env=os.environ | OFFLINE | homes | environment | {"JAX_PLATFORMS": "no_such_platform"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_inspect_runs_the_task_and_audit_reads_its_log(cli, tmp_path):
    from inspect_ai.log import read_eval_log, write_eval_log

    with serving(slipping) as server:
        run(
            *(tmp_path, "inspect", "eval", "cotjax/state_tracking", "--epochs", 2),
            *("-T", "task=Z3", "-T", "lengths=1,16", "-T", "count=10"),
            *("--model", "openai-api/local/m", "--display", "plain"),
            LOCAL_BASE_URL=server.url,
            LOCAL_API_KEY="none",
        )
    (path,) = (tmp_path / "logs").glob("*.eval")
    log, rows = read_eval_log(path), cotjax.problems(Z3, [1, 16], 10, split="test")
    metrics = {
        name: each.value for score in log.results.scores for name, each in score.metrics.items()
    }
    accuracy, rate = expected(rows)
    assert 0.5 <= accuracy < 1 and rate > 0
    assert (metrics["accuracy"], metrics["step_error_rate"]) == pytest.approx((accuracy, rate))
    assert (metrics["accuracy_at_1"], metrics["horizon"]) == (1, 1)
    found = cli("audit", "Z3", tmp_path / "logs", "--json").json
    assert (found["chains"], found["accuracy"], found["step_error_rate"]) == (40, accuracy, rate)
    assert cotjax.audit(Z3, path, prompts=rows).accuracy == accuracy

    refused = cli("audit", "Z4", path)
    assert refused.status == 2 and "of the task Z3, and not of Z4" in refused.err
    log.samples, log.status = log.samples[:-3], "cancelled"
    write_eval_log(log, tmp_path / "stopped.eval")
    stopped = cotjax.audit(Z3, tmp_path / "stopped.eval")
    assert (stopped.chains, stopped.missing) == (40, 3)
    (tmp_path / "cut.eval").write_bytes(path.read_bytes()[:500])
    assert "is no log that Inspect reads" in cli("audit", "Z3", tmp_path / "cut.eval").err


def test_inspect_takes_a_name_that_it_has_cut_at_a_comma():
    from cotjax.harnesses.inspect import state_tracking

    (sample,) = state_tracking(["dyck:2", 3], 4, 1).dataset
    assert (sample.metadata["task"], sample.metadata["length"]) == ("dyck:2,3", 4)


def test_lm_eval_runs_the_folder_and_audit_reads_its_output(cli, tmp_path, samples):
    flags = "--length", "2,16", "--count", 10, "--prompts", "--harness", "lm-eval"
    assert (
        cli("data", "Z3", *flags, "--out", tmp_path / "written", "--json").json["task"]
        == "cotjax_Z3"
    )
    folder = (tmp_path / "written").rename(tmp_path / "moved")
    shutil.copytree(samples / "lm-eval-v1", folder, dirs_exist_ok=True)

    def respond(number, body):
        is_z3 = "modulo 3" in body["messages"][0]["content"]
        return slipping(number, body) if is_z3 else completion('{"answer": 0}')

    with serving(respond) as server:
        run(
            *(tmp_path, "lm-eval", "run", "--tasks", "cotjax_Z3,cotjax_parity"),
            *(
                "--include_path",
                folder,
                "--model",
                "local-chat-completions",
                "--apply_chat_template",
            ),
            *("--model_args", f"model=m,base_url={server.url}/chat/completions"),
            *("--log_samples", "--output_path", "out"),
        )
    assert all(body["max_tokens"] > 4096 and not body.get("stop") for body in server.seen)
    (path,) = tmp_path.glob("out/*/results_*.json")
    results = json.loads(path.read_text())["results"]
    due = expected(cotjax.problems(Z3, [2, 16], 10))
    assert (results["cotjax_Z3"]["acc,none"], results["cotjax_Z3"]["step_error_rate,none"]) == due
    found = cli("audit", "Z3", tmp_path / "out", "--json").json
    assert (found["accuracy"], found["step_error_rate"]) == due
    stored = cotjax.audit(cotjax.load_task("parity"), tmp_path / "out")
    assert 0 < stored.accuracy == results["cotjax_parity"]["acc,none"] < 1
    assert (
        "of the task Z3, and not of Z4" in cli("audit", "Z4", next(tmp_path.glob("out/*/*Z3*"))).err
    )


def tiny_model(rows):
    """Random weights. Each block is one token, so that chance alone earns some reward."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    words = ["<unk>", "<eos>", *sorted({row["solution"] for row in rows})]
    backend = Tokenizer(models.WordLevel({word: i for i, word in enumerate(words)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Split("\n", "removed")
    special = {"unk_token": "<unk>", "eos_token": "<eos>", "pad_token": "<eos>"}
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, **special)
    tokenizer.chat_template = "{% for message in messages %}{{ message.content }}\n{% endfor %}"
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    torch.manual_seed(0)
    config = LlamaConfig(vocab_size=len(words), num_attention_heads=1, eos_token_id=1, **sizes)
    return LlamaForCausalLM(config), tokenizer


@pytest.fixture
def settings(tmp_path, monkeypatch):
    from huggingface_hub import constants

    for name in OFFLINE:
        monkeypatch.setenv(name, "1")
        monkeypatch.setattr(constants, name, True)
    return {"output_dir": tmp_path, "use_cpu": True, "bf16": False, "report_to": "none"} | {
        "max_steps": 3,
        "logging_steps": 1,
        "save_strategy": "no",
        "learning_rate": 0.01,
    }


@pytest.mark.parametrize("chat", [False, True])
def test_grpo_learns_from_both_rewards(settings, chat):
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    rows = cotjax.problems(Z3, 2, 32, split="train", chat=chat)
    model, tokenizer = tiny_model(rows)
    before = model.lm_head.weight.detach().clone()
    sizes = {"per_device_train_batch_size": 32, "num_generations": 8, "max_completion_length": 1}
    trainer = GRPOTrainer(
        model,
        reward_funcs=[cotjax.outcome_reward(Z3), cotjax.step_reward(Z3)],
        args=GRPOConfig(**settings, **sizes),
        train_dataset=Dataset.from_list(rows),
        processing_class=tokenizer,
    )
    trainer.train()
    for name in "outcome_reward", "step_reward":
        means = [log[f"rewards/{name}/mean"] for log in trainer.state.log_history[:3]]
        assert 0 < sum(means) < 3
    assert not model.lm_head.weight.equal(before)


def test_chat_rows_are_a_fine_tuning_set_as_they_stand(settings):
    from datasets import Dataset
    from trl import SFTConfig, SFTTrainer

    rows = cotjax.problems(Z3, 2, 16, chat=True)
    model, tokenizer = tiny_model(rows)
    data, config = Dataset.from_list(rows), SFTConfig(**settings, loss_type="nll")
    trainer = SFTTrainer(model, args=config, train_dataset=data, processing_class=tokenizer)
    (labels,) = trainer.data_collator([trainer.train_dataset[0]])["labels"]
    assert tokenizer.decode(labels[labels >= 0]) == rows[0]["solution"]
    assert trainer.train().global_step == 3


def test_batch_results_have_their_makers_types_and_are_read_as_those():
    from anthropic.types.messages import MessageBatchIndividualResponse
    from google.genai.types import InlinedResponse

    rows = cotjax.problems(Z3, 12, 4)
    inlined = [{"metadata": {"key": line.pop("key")}} | line for line in batches.gemini(rows)]
    forms = {MessageBatchIndividualResponse: batches.anthropic(rows), InlinedResponse: inlined}
    for kind, lines in forms.items():
        found = cotjax.audit(Z3, [kind.model_validate(line) for line in lines], prompts=rows)
        assert (found.accuracy, found.missing, found.malformed) == (0.25, 2, 3)
