"""The model of a run folder, measured anew: on the run's task, or on one that differs from it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, LambdaCallback
from lightning.pytorch.utilities.model_helpers import is_overridden

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.callbacks.measure import Measure, by_length_of, lend_step, measurement_of
from gotu_pl.callbacks.train_loss import TrainLoss
from gotu_pl.config.checkpoint_file import read_checkpoint
from gotu_pl.config.first_run import first_run_in
from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.config.identity import HARDWARE, Identity
from gotu_pl.config.merging import split_options
from gotu_pl.config.parser import GotuCLI, build_data
from gotu_pl.errors import InputError, LimitError
from gotu_pl.experiment.init_from import seen_sets_of
from gotu_pl.experiment.probe import fails_probe
from gotu_pl.experiment.processes import Supervisor
from gotu_pl.experiment.same_model import check_same_model
from gotu_pl.experiment.same_table import layout_options
from gotu_pl.experiment.start import make_layers, network_at_start
from gotu_pl.experiment.trainers import as_list, make_trainer
from gotu_pl.measure.measurement import Measurement
from gotu_pl.measure.outputs import Outputs
from gotu_pl.measure.shown import Shown
from gotu_pl.measure.summary.measured import add_rivals, measured
from gotu_pl.measure.summary.summary import Summary
from gotu_pl.measure.summary.terms import add_terms
from gotu_pl.models.estimator import Estimator, model_class
from gotu_pl.models.late_network import build_to_load
from gotu_pl.models.module import GotuModule
from gotu_pl.models.other_lengths import check_data
from gotu_pl.runs.folder import RunFolder
from gotu_pl.theory import Domain, Predictor, Region
from gotu_pl.theory.algebra.monomials import monomial_order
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
        arguments = [*arguments, *layout_options(arguments), *one_device, "--trainer.logger=false"]
        self.cli = cli = GotuCLI(arguments)
        config_folder, identity = Path(given.get("config", "")).parent, Identity.of(cli.stored, cli.defaults)
        named_folder = cli.config.run_dir or (config_folder if (config_folder / "run.json").exists() else None)
        self.folder = RunFolder(named_folder) if named_folder else identity.placed(None, cli.name)[1]
        self.path = Path(cli.config.ckpt_path or self.folder.checkpoint)
        self._checkpoint = read_checkpoint(self.path)
        self._trainer: Trainer | None = None
        check_same_model(self.path, self._checkpoint, cli, identity)
        if is_overridden("on_fit_start", cli.model):
            # Only a probe can show that the model is right without this hook. The hook may also fail outside a fit.
            has_probe = bool(self._checkpoint["gotu"].get("probe"))
            try:
                self._load(call_on_fit_start=not has_probe)
            except Exception:
                self.cli = GotuCLI(arguments)
                self._load(call_on_fit_start=has_probe)
        else:
            self._load(call_on_fit_start=False)
        # A folder's config may be built where the user has named that folder or its config, or has named no other.
        may_build = bool(named_folder) or "ckpt_path" not in given
        self._recall_training(
            is_unchanged=self._checkpoint["gotu"].get("identity") == str(identity), may_build=may_build
        )

    def _load(self, *, call_on_fit_start: bool) -> None:
        """Make the model's layers, give them the weights, and check that they make the function that was trained."""
        model, data, checkpoint = self.cli.model, self.cli.datamodule, self._checkpoint
        saved = checkpoint["gotu"]
        with as_input_error(f"{self.path} does not fit this model: ", also=(RuntimeError,)):
            domain = Domain.from_spec(saved["domain"])
            if "outputs" in saved:
                model.wanted_outputs = Outputs(**saved["outputs"])  # type: ignore[assignment]
            if isinstance(model, GotuModule):
                model.build(domain)
            make_layers(model, data, call_on_fit_start=call_on_fit_start)
            build_to_load(model, {}, checkpoint["state_dict"])
            model.on_load_checkpoint(checkpoint)
            model.load_state_dict(checkpoint["state_dict"])
            model.eval()
            check_data(model, domain, data)
        if fails_probe(model, data.task.domain, saved.get("probe")):
            if isinstance(model, Estimator):
                raise InputError(
                    f"{model_class(model).__name__} was fitted again on the samples and the seed in {self.path}, and "
                    "gives other outputs than it gave then. Its fit does not follow from the seed, or its package has "
                    "changed. The run's summary and metrics still hold, but its function cannot be had again."
                )
            raise InputError(
                f"{self.path} gives other outputs in this model than it gave in training. The model's class, or code "
                "that it imports, is not the same."
            )

    def _recall_training(self, *, is_unchanged: bool, may_build: bool) -> None:
        """Give the data and the model the record of what the weights were shown, with its sets where they are known."""
        data, model, saved = self.cli.datamodule, self.cli.model, self._checkpoint["gotu"]
        data.shown = shown = Shown(**saved["exposure"])
        shown.add_selection(saved.get("chosen_by", []))  # a plain Trainer does not write it
        if is_unchanged or (may_build and self._is_in_its_folder):
            shown.seen = []  # the same sets, but a table's text has the name of whichever copy was read
            for region in self._sets_trained_on(is_unchanged=is_unchanged):
                shown.add_seen(region)
        if self._checkpoint["global_step"]:
            shown.lengths = shown.lengths or [Domain.from_spec(saved["domain"]).dimension]
            shown.seen = shown.seen or ["a set that is not recorded"]
        if isinstance(model, GotuModule):
            model.history.shown = shown

    def _sets_trained_on(self, *, is_unchanged: bool) -> Iterator[Region]:
        """They are those of the command's config if that is the run's own, and otherwise those of the folder's."""
        if first := self.cli.config.init_from if is_unchanged else first_run_in(self.folder.path):
            yield from seen_sets_of(RunFolder(first).path)
        if self._checkpoint["global_step"]:
            yield from (self.cli.datamodule if is_unchanged else build_data(str(self.folder.config))).seen_sets

    @property
    def _is_in_its_folder(self) -> bool:
        return self.path.resolve().parent == self.folder.checkpoint.resolve().parent

    def measure(self, *, new_draws: bool = False) -> Measurement | None:
        """The measurement; None on all processes but the first. `new_draws` takes points that the run never used."""
        data, model, supervisor = self.cli.datamodule, self.cli.model, Supervisor()
        weights = self._checkpoint["state_dict"]
        if new_draws:
            data.seed = stream(data.seed, "test").initial_seed()
        lend_step(model, "test_step" if new_draws else "validation_step")
        arguments = self.cli.trainer_arguments()
        users_callbacks = [each for each in as_list(arguments["callbacks"]) if not isinstance(each, Checkpoint)]
        silent = {"enable_checkpointing": False, "enable_progress_bar": False}
        all_batches: dict[str, Any] = {"limit_val_batches": None, "limit_test_batches": None, "overfit_batches": 0}
        as_in_a_fit = {"inference_mode": False}  # a forward pass may take gradients
        # A module's `setup` may make its layers anew.
        hooks = dict.fromkeys(["on_validation_start", "on_test_start"], lambda *_: model.load_state_dict(weights))
        callbacks = [TrainLoss(), LambdaCallback(**hooks), *users_callbacks, supervisor, Measure()]
        arguments |= {**silent, **all_batches, **as_in_a_fit, "callbacks": callbacks}
        self._trainer = trainer = make_trainer(arguments, model)
        with supervisor.watching(trainer):
            (trainer.test if new_draws else trainer.validate)(model, data, verbose=False)
            measurement = measurement_of(trainer)
        return measurement if trainer.is_global_zero else None

    def report(
        self,
        measurement: Measurement,
        terms: Sequence[str] = (),
        largest: int = 0,
        search_queries: int | None = None,
        rivals: Sequence[Predictor] = (),
    ) -> dict[str, Any]:
        """The measured fields of a summary.

        Args:
            measurement: What `measure` returned.
            terms: Monomials to measure besides those that the run tracked.
            largest: How many of the model's largest coefficients to add, with the influences.
            search_queries: The most that a search for those may take.
            rivals: Predictors to compare the model with.
        """
        data = self.cli.datamodule
        chosen = {basis_monomial(term, data.task.domain) for term in terms}
        for callback in self.cli.callbacks:
            if isinstance(callback, WalshCoefficients):
                callback.prepare(data)
                chosen.update(callback.monomials)
        explanation = Summary()
        if largest:
            chosen.update(add_terms(explanation, measurement, largest, search_queries))
        summary = measured(measurement, sorted(chosen, key=monomial_order))
        summary.update(explanation)
        summary.values.update(self.progress())
        data.add_lengths(summary, by_length_of(self._trainer) if self._trainer else None)
        if rivals:
            add_rivals(summary, measurement.rivals(rivals))
        return summary.as_dict()

    def start(self) -> LightningModule:
        """The model as it was before training."""
        if not self._is_in_its_folder:
            raise LimitError("The network before training is made from the run's folder. Name the run by that.")
        return network_at_start(self.folder)

    def progress(self) -> dict[str, Any]:
        """The run's `status`, and the checkpoint's `epochs` and `steps`."""
        summary = self.folder.summary()
        status = summary["status"] if summary else "unfinished"
        return {"status": status, "epochs": self._checkpoint["epoch"], "steps": self._checkpoint["global_step"]}

    def __str__(self) -> str:
        return "{} ({status}), at epoch {epochs:,} and step {steps:,}.".format(self.path, **self.progress())
