"""The model of a run folder, measured anew: on the run's task, or on one that differs from it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, LambdaCallback

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.callbacks.measure import Measure, by_length_of, lend_step, measurement_of
from gotu_pl.callbacks.train_loss import TrainLoss
from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.config.identity import HARDWARE, Identity
from gotu_pl.config.merging import split_options
from gotu_pl.config.parser import GotuCLI
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, LimitError
from gotu_pl.experiment.checkpointing import read_checkpoint
from gotu_pl.experiment.exposure_fields import with_exposure
from gotu_pl.experiment.probe import fails_probe
from gotu_pl.experiment.processes import Supervisor
from gotu_pl.experiment.same_model import check_same_model
from gotu_pl.experiment.start import make_layers, network_at_start
from gotu_pl.experiment.trainers import as_list, make_trainer
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.outputs import Outputs
from gotu_pl.measure.shown import Exposure
from gotu_pl.measure.term_fields import summary_with_terms
from gotu_pl.models.late_network import build_to_load
from gotu_pl.models.module import GotuModule
from gotu_pl.models.other_lengths import check_data
from gotu_pl.runs.folder import RunFolder
from gotu_pl.theory import Domain
from gotu_pl.theory.polynomial import basis_monomial
from gotu_pl.theory.randomness import stream


class SavedRun:
    """A run's last checkpoint in its model.

    The run is named by its folder, by `--ckpt_path`, or by the options that trained it. It is measured on one device
    unless the overrides say otherwise, whatever it was trained on.

    Args:
        run_dir: The run folder, whose config is trusted like any other; or None.
        arguments: Options as for `gotu fit`.
    """

    def __init__(self, run_dir: Path | None, arguments: Sequence[str]) -> None:
        given = dict(split_options(arguments, ()))
        run_dir = run_dir or (Path(given["run_dir"]) if "run_dir" in given and "config" not in given else None)
        if run_dir is not None:
            RunFolder(run_dir).check_is_run()
            arguments = [f"--config={RunFolder(run_dir).config}", f"--run_dir={run_dir}", *arguments]
        elif "config" not in given and "ckpt_path" not in given:
            raise InputError("Name a run: by its folder, or with --ckpt_path.")
        one_device = [f"--trainer.{key}={value}" for key, value in HARDWARE.items() if f"trainer.{key}" not in given]
        self.cli = cli = GotuCLI([*arguments, *one_device, "--trainer.logger=false"])
        beside, identity = Path(given.get("config", "")).parent, Identity.of(cli.stored, cli.defaults)
        named = cli.config.run_dir or (beside if (beside / "run.json").exists() else None)
        self.folder = RunFolder(named) if named else identity.placed(None, cli.name)[1]
        self.path = Path(cli.config.ckpt_path or self.folder.checkpoint)
        self._checkpoint = read_checkpoint(self.path)
        self._trainer: Trainer | None = None
        check_same_model(self.path, self._checkpoint, cli, identity)
        with as_input_error(f"{self.path} does not fit this model: ", also=(RuntimeError,)):
            self._load(cli.model, cli.datamodule, self._checkpoint)
        if fails_probe(cli.model, cli.datamodule.task.domain, self._checkpoint["gotu"].get("probe")):
            raise InputError(
                f"{self.path} gives other outputs in this model than it gave in training. The model's class, or code "
                "that it imports, is not the same."
            )

    def _load(self, model: LightningModule, data: GotuDataModule, checkpoint: dict[str, Any]) -> None:
        saved = checkpoint["gotu"]
        domain, data.exposure = Domain.from_spec(saved["domain"]), Exposure(**saved.get("exposure", {}))
        data.exposure.lengths = data.exposure.lengths or [domain.dimension] * bool(checkpoint["global_step"])
        if "outputs" in saved:
            model.wanted_outputs = Outputs(**saved["outputs"])  # type: ignore[assignment]
        if isinstance(model, GotuModule):
            model.build(domain)
        make_layers(model, data)
        build_to_load(model, {}, checkpoint["state_dict"])
        model.on_load_checkpoint(checkpoint)
        model.load_state_dict(checkpoint["state_dict"])
        model.eval()
        check_data(model, domain, data)

    def measure(self, *, new_draws: bool = False) -> Measurement | None:
        """The measurement; None on all processes but the first. `new_draws` takes points that the run never used."""
        data, model, supervisor = self.cli.datamodule, self.cli.model, Supervisor()
        weights = self._checkpoint["state_dict"]
        if new_draws:
            data.seed = stream(data.seed, "test").initial_seed()
        lend_step(model, "test_step" if new_draws else "validation_step")
        arguments = self.cli.trainer_arguments()
        theirs = [each for each in as_list(arguments["callbacks"]) if not isinstance(each, Checkpoint)]
        silent = {"enable_checkpointing": False, "enable_progress_bar": False}
        whole = {"limit_val_batches": None, "limit_test_batches": None, "overfit_batches": 0}
        # A module's `setup` may make its layers anew.
        hooks = dict.fromkeys(["on_validation_start", "on_test_start"], lambda *_: model.load_state_dict(weights))
        callbacks = [TrainLoss(), LambdaCallback(**hooks), *theirs, supervisor, Measure()]
        self._trainer = trainer = make_trainer({**arguments, **silent, **whole, "callbacks": callbacks}, model)
        with supervisor.watching(trainer):
            (trainer.test if new_draws else trainer.validate)(model, data, verbose=False)
            measurement = measurement_of(trainer)
        return measurement if trainer.is_global_zero else None

    def report(
        self, measurement: Measurement, terms: Sequence[str] = (), largest: int = 0, search_queries: int | None = None
    ) -> dict[str, Any]:
        """The measured fields of a summary.

        Args:
            measurement: What `measure` returned.
            terms: Monomials to measure besides those that the run tracked.
            largest: How many of the model's largest coefficients to add, with the influences.
            search_queries: The most that a search for those may take.
        """
        data = self.cli.datamodule
        chosen = {basis_monomial(term, data.task.domain) for term in terms}
        for callback in self.cli.callbacks:
            if isinstance(callback, WalshCoefficients):
                callback.prepare(data)
                chosen.update(callback.monomials)
        summary = self.progress() | summary_with_terms(measurement, chosen, largest, search_queries)
        return with_exposure(summary, data, by_length_of(self._trainer) if self._trainer else None)

    def start(self) -> LightningModule:
        """The model as it was before training."""
        if self.path.resolve().parent != self.folder.checkpoint.resolve().parent:
            raise LimitError("The network before training is made from the run's folder. Name the run by that.")
        return network_at_start(self.folder)

    def progress(self) -> dict[str, Any]:
        """The run's `status`, and the checkpoint's `epochs` and `steps`."""
        summary = self.folder.summary()
        status = summary["status"] if summary else "unfinished"
        return {"status": status, "epochs": self._checkpoint["epoch"], "steps": self._checkpoint["global_step"]}

    def __str__(self) -> str:
        return "{} ({status}), at epoch {epochs:,} and step {steps:,}.".format(self.path, **self.progress())
