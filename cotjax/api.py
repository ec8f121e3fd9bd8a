"""The public names, which `cotjax` itself offers."""

from cotjax.algebra.equivalence import difference
from cotjax.algebra.rung import Inspection, inspect
from cotjax.audits.audit import Audit, audit
from cotjax.audits.grading import Grade, grade
from cotjax.data.exporting import write_dataset
from cotjax.data.problems import problems
from cotjax.errors import InputError
from cotjax.faults.diagnosis import Diagnosis, diagnose
from cotjax.faults.forecast import Forecast
from cotjax.harnesses.trl import outcome_reward, step_reward
from cotjax.hlo import Span, span, span_of_hlo
from cotjax.language.as_step import language_step
from cotjax.language.asking.endpoint import Endpoint
from cotjax.language.asking.records import Asked, AskedModels
from cotjax.language.asking.run import ask
from cotjax.language.pretrained import LanguageModel, load_language_model
from cotjax.proofs.checker.invariant import ProofCheck
from cotjax.proofs.checker.saved import check_proof
from cotjax.proofs.discretisation import discretise
from cotjax.proofs.files import save_proof
from cotjax.proofs.hardening import harden
from cotjax.proofs.proof import Proof
from cotjax.reports.plotting import plot
from cotjax.sequence.architectures.registry import architecture
from cotjax.sequence.architectures.transformer import Transformer
from cotjax.sequence.checkpoints import TrainedModel, load_checkpoint, load_run
from cotjax.sequence.conformance import check_model
from cotjax.sequence.derived import causal, recurrent
from cotjax.sequence.generation import generate
from cotjax.sequence.layouts import Layout
from cotjax.sequence.model import SequenceModel
from cotjax.sequence.modes import Mode
from cotjax.sequence.settings import DecoderSettings
from cotjax.step.certificate import Certificate, certify
from cotjax.step.checkpoints import save_checkpoint
from cotjax.step.conformance import check_task
from cotjax.step.early_exit import decode_early
from cotjax.step.faults import Corruption, Noise, random_corruption
from cotjax.step.fit import Examples, fit, harvest
from cotjax.step.guards import Guard
from cotjax.step.long_runs import Solution, solve
from cotjax.step.loop import Decoded, decode
from cotjax.step.mlp import step_mlp
from cotjax.step.model import Model
from cotjax.step.table import tabulate, true_rule
from cotjax.step.tree import decode_tree
from cotjax.studies.benchmark import Benchmark, benchmark
from cotjax.studies.benchmark_protocols import BenchmarkSettings
from cotjax.studies.comparison import compare
from cotjax.studies.comparison_records import Comparison, TrainingEvent
from cotjax.studies.exchange import ExchangeRate, exchange_rate
from cotjax.studies.faithfulness import Faithfulness, faithfulness
from cotjax.studies.fragility import Fragility, fragility
from cotjax.studies.guard_search import cheapest_guard
from cotjax.studies.ladder import Ladder, ladder
from cotjax.studies.learning import Learned, learn, load_learned
from cotjax.studies.probing import Activations, Probe, activations, probe
from cotjax.studies.proving import prove
from cotjax.studies.reference_experiment.on_any_task import study
from cotjax.studies.reference_experiment.on_s3 import reproduce
from cotjax.studies.reference_experiment.records import Study
from cotjax.sweeps.records import Sweep
from cotjax.sweeps.sweep import sweep
from cotjax.tasks.automata.automaton import Automaton
from cotjax.tasks.automata.building import automaton
from cotjax.tasks.automata.monoid import Monoid, monoid_task
from cotjax.tasks.registry import load_task
from cotjax.tasks.sequence_task import SequenceTask
from cotjax.tasks.task import Rule, Task, sample
from cotjax.training.rewards import Rollout, Verifier
from cotjax.version import __version__

__all__ = [
    "Activations",
    "Asked",
    "AskedModels",
    "Audit",
    "Automaton",
    "Benchmark",
    "BenchmarkSettings",
    "Certificate",
    "Comparison",
    "Corruption",
    "Decoded",
    "DecoderSettings",
    "Diagnosis",
    "Endpoint",
    "Examples",
    "ExchangeRate",
    "Faithfulness",
    "Forecast",
    "Fragility",
    "Grade",
    "Guard",
    "InputError",
    "Inspection",
    "Ladder",
    "LanguageModel",
    "Layout",
    "Learned",
    "Mode",
    "Model",
    "Monoid",
    "Noise",
    "Probe",
    "Proof",
    "ProofCheck",
    "Rollout",
    "Rule",
    "SequenceModel",
    "SequenceTask",
    "Solution",
    "Span",
    "Study",
    "Sweep",
    "Task",
    "TrainedModel",
    "TrainingEvent",
    "Transformer",
    "Verifier",
    "__version__",
    "activations",
    "architecture",
    "ask",
    "audit",
    "automaton",
    "benchmark",
    "causal",
    "certify",
    "cheapest_guard",
    "check_model",
    "check_proof",
    "check_task",
    "compare",
    "decode",
    "decode_early",
    "decode_tree",
    "diagnose",
    "difference",
    "discretise",
    "exchange_rate",
    "faithfulness",
    "fit",
    "fragility",
    "generate",
    "grade",
    "harden",
    "harvest",
    "inspect",
    "ladder",
    "language_step",
    "learn",
    "load_checkpoint",
    "load_language_model",
    "load_learned",
    "load_run",
    "load_task",
    "monoid_task",
    "outcome_reward",
    "plot",
    "probe",
    "problems",
    "prove",
    "random_corruption",
    "recurrent",
    "reproduce",
    "sample",
    "save_checkpoint",
    "save_proof",
    "solve",
    "span",
    "span_of_hlo",
    "step_mlp",
    "step_reward",
    "study",
    "sweep",
    "tabulate",
    "true_rule",
    "write_dataset",
]
