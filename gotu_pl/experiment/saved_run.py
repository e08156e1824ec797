"""The model of a run folder, measured anew."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.errors import InputError
from gotu_pl.experiment.checkpointing import read_checkpoint
from gotu_pl.experiment.cli import GotuCLI
from gotu_pl.experiment.framework_errors import as_input_error
from gotu_pl.measure.evaluation import Evaluation
from gotu_pl.measure.findings import findings
from gotu_pl.measure.measurement import Measurement
from gotu_pl.runs.folder import RunFolder
from gotu_pl.theory.monomials import Monomial, monomial_order
from gotu_pl.theory.polynomial import basis_monomial


def inspect_run(path: Path, terms: Sequence[str], largest: int) -> dict[str, Any]:
    """The measured fields of a summary, for the last checkpoint of a run.

    Args:
        path: The run folder. Its config is trusted, like any other.
        terms: Monomials to measure besides those that the run tracked.
        largest: How many of the model's largest coefficients to add, where the domain is enumerated.
    """
    folder = RunFolder(path)
    if folder.record() is None:
        raise InputError(f"{path} is not a run folder: it has no run.json. Runs are under runs/ by default.")
    checkpoint = read_checkpoint(folder.checkpoint)
    cli = GotuCLI(["--config", str(folder.config)])
    data, model = cli.datamodule, cli.model.eval()
    with as_input_error(f"{folder.checkpoint} does not fit {folder.config}: ", also=(RuntimeError,)):
        model.on_load_checkpoint(checkpoint)
        model.build(data.task.domain).load_state_dict(checkpoint["state_dict"])
    chosen = {basis_monomial(term, data.task.domain) for term in terms}
    for callback in cli.callbacks:
        if isinstance(callback, WalshCoefficients):
            callback.prepare(data)
            chosen.update(callback.monomials)

    evaluation = Evaluation(data.evaluation_set)
    for batch in data.val_dataloader():
        evaluation.update(model.predict_step(batch, 0), batch[-1])
    measurement = evaluation.measurement(lambda points: model.predict_step((points,), 0))
    assert measurement is not None
    chosen.update(_largest_terms(measurement, largest))
    summary = folder.summary()
    return {
        "status": summary["status"] if summary else "unfinished",
        "epochs": checkpoint["epoch"],
        "steps": checkpoint["global_step"],
        **findings(measurement, sorted(chosen, key=monomial_order)).as_dict(),
    }


def _largest_terms(measurement: Measurement, count: int) -> list[Monomial]:
    spectrum = measurement.spectrum()
    if spectrum is None:
        return []
    positions = spectrum.abs().topk(min(count, len(spectrum))).indices.tolist()
    return [measurement.points.task.domain.monomial_at(position) for position in positions]
