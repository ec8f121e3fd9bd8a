"""Which text and which figure each kind of result has. Importing this makes results display."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from cotjax.algebra.rung import Inspection
from cotjax.audits.audit import Audit
from cotjax.display import as_text
from cotjax.errors import InputError, listing
from cotjax.faults.diagnosis import Diagnosis
from cotjax.hlo import Span
from cotjax.language.asking.records import Asked, AskedModels
from cotjax.proofs.proof import Proof
from cotjax.reports.asked import asked_text
from cotjax.reports.asked_figure import asked_figure
from cotjax.reports.asked_models import models_figure, models_text
from cotjax.reports.audit import audit_figure, audit_text
from cotjax.reports.benchmark import benchmark_text
from cotjax.reports.certificates import certificates_text
from cotjax.reports.comparison import comparison_figure, comparison_text
from cotjax.reports.diagnosis import diagnosis_figure, diagnosis_text
from cotjax.reports.exchange import exchange_figure, exchange_text
from cotjax.reports.faithfulness import faithfulness_figure, faithfulness_text
from cotjax.reports.fragility import fragility_figure, fragility_text
from cotjax.reports.ladder import ladder_figure, ladder_text
from cotjax.reports.learning import learned_figure, learned_text
from cotjax.reports.machine_text import inspection_text
from cotjax.reports.probing import activations_figure, activations_text, probe_figure, probe_text
from cotjax.reports.proof import proof_text
from cotjax.reports.proof_figure import proof_figure
from cotjax.reports.span import program_text
from cotjax.reports.study import study_text
from cotjax.reports.study_figures import study_figure
from cotjax.reports.sweep import sweep_text
from cotjax.reports.sweep_figure import sweep_figure
from cotjax.step.certificate import Certificate
from cotjax.studies.benchmark import Benchmark
from cotjax.studies.comparison_records import Comparison
from cotjax.studies.exchange import ExchangeRate
from cotjax.studies.faithfulness import Faithfulness
from cotjax.studies.fragility import Fragility
from cotjax.studies.ladder import Ladder
from cotjax.studies.learning import Learned
from cotjax.studies.probing import Activations, Probe
from cotjax.studies.reference_experiment.on_s3 import REFERENCE
from cotjax.studies.reference_experiment.records import Study
from cotjax.sweeps.records import Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FIGURES: dict[type, Callable[[Any], "Figure"]] = {
    Activations: activations_figure,
    Asked: asked_figure,
    AskedModels: models_figure,
    Audit: audit_figure,
    Comparison: comparison_figure,
    Diagnosis: diagnosis_figure,
    ExchangeRate: exchange_figure,
    Faithfulness: faithfulness_figure,
    Fragility: fragility_figure,
    Ladder: ladder_figure,
    Learned: learned_figure,
    Probe: probe_figure,
    Proof: proof_figure,
    Study: study_figure,
    Sweep: sweep_figure,
}

as_text.register(Activations, activations_text)
as_text.register(Asked, asked_text)
as_text.register(AskedModels, models_text)
as_text.register(Audit, audit_text)
as_text.register(Benchmark, benchmark_text)
as_text.register(Certificate, certificates_text)
as_text.register(Comparison, comparison_text)
as_text.register(Diagnosis, diagnosis_text)
as_text.register(ExchangeRate, exchange_text)
as_text.register(Faithfulness, faithfulness_text)
as_text.register(Fragility, fragility_text)
as_text.register(Inspection, inspection_text)
as_text.register(Ladder, ladder_text)
as_text.register(Learned, learned_text)
as_text.register(Probe, probe_text)
as_text.register(Proof, proof_text)
as_text.register(Span, program_text)
as_text.register(Sweep, sweep_text)


@as_text.register
def _study_text(study: Study) -> str:
    # Only `reproduce` harvests its steps from words, and only it has figures to compare with.
    return study_text(study, REFERENCE if study.settings.harvest else None)


def plot(result: object) -> "Figure":
    """Draw a result, with matplotlib from the extra `report`.

    The figure shows as the last value of a notebook's cell. It is not one of pyplot's, so it
    needs no closing and `pyplot.show` does not show it: edit its `axes`, and call its `savefig`.

    Args:
        result: what `activations`, `ask`, `audit`, `compare`, `diagnose`, `exchange_rate`,
            `faithfulness`, `fragility`, `ladder`, `learn`, `probe`, `prove`, `reproduce`, `study`
            or `sweep` returned.

    Raises:
        InputError: if the result has no picture.

    Examples:
        >>> task = cotjax.load_task("Z3")
        >>> figure = cotjax.plot(cotjax.diagnose(task, *cotjax.true_rule(task)))
        >>> figure.axes[0].get_xlabel()
        'length n'
        >>> figure.savefig("accuracy.png")
    """
    for kind, draw in _FIGURES.items():
        if isinstance(result, kind):
            return draw(result)
    kinds = listing([kind.__name__ for kind in _FIGURES])
    raise InputError(f"there is no figure for {type(result).__name__}; plot takes one of {kinds}")
