"""A config's network as it is before training, made again from the run's seed or from its `init_from`."""

import math

from lightning import LightningModule, Trainer
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.loggers.logger import DummyLogger
from lightning.pytorch.utilities.model_helpers import is_overridden
from lightning.pytorch.utilities.seed import isolate_rng

from gotu_pl.callbacks.measure import expect_outputs
from gotu_pl.config.first_run import FirstRun
from gotu_pl.config.parser import GotuCLI
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import LimitError
from gotu_pl.experiment.quiet import quiet_frameworks
from gotu_pl.measure.any_model import measure_on
from gotu_pl.models.late_network import build_for
from gotu_pl.models.module import GotuModule
from gotu_pl.reloading import leaving_no_copies_imported
from gotu_pl.runs.folder import RunFolder

_ROUNDING = 1e-4


def make_layers(model: LightningModule, data: GotuDataModule, *, call_on_fit_start: bool) -> None:
    """Call the hooks in which a module may make its layers, as a fit would.

    `on_fit_start` may make something that `forward` needs, but it may as well empty a log file of the user's. So
    callers ask for it only if the model is not known to be right without it.
    """
    if isinstance(model, GotuModule):
        build_for(model, data)
        model.trained_on = data
    expect_outputs(model, data)
    if call_on_fit_start or is_overridden("setup", model):
        model.trainer = trainer = Trainer(accelerator="cpu", devices=1, barebones=True, plugins=LightningEnvironment())
        trainer.datamodule = data  # type: ignore[attr-defined]
        trainer.loggers = [DummyLogger()]
        model.setup("fit")
    model.configure_model()
    if call_on_fit_start:
        model.on_fit_start()
    model.trainer = None


def network_at_start(folder: RunFolder, *, call_on_fit_start: bool = False) -> LightningModule:
    """The run's model before its first step. It must have the loss that the run logged then."""
    with quiet_frameworks(), isolate_rng(), leaving_no_copies_imported():
        cli = GotuCLI([f"--config={folder.config}", "--trainer.logger=false"])
        make_layers(cli.model, cli.datamodule, call_on_fit_start=call_on_fit_start)
        if isinstance(cli.model, GotuModule):  # it may take numbers from the training data
            cli.model.prepare(cli.datamodule)
        try:
            if cli.config.init_from is not None:
                cli.model.load_state_dict(FirstRun(cli.config.init_from).checkpoint["state_dict"])
            _check_first_loss(cli, folder)
        except Exception:
            if call_on_fit_start or not is_overridden("on_fit_start", cli.model):
                raise
            return network_at_start(folder, call_on_fit_start=True)
    return cli.model


def _check_first_loss(cli: GotuCLI, folder: RunFolder) -> None:
    measurement = measure_on(cli.model, points := cli.datamodule.evaluation_set)
    losses = [loss := measurement.scores["loss"]["seen"].value]
    if measurement.logits is not None and not points.task.classes:  # a run with the readout `raw` logged this one
        losses.append(points.means((measurement.logits - points.labels).square())["seen"].value)
    logged = next((row["loss/seen"] for row in folder.metrics.read() if row["step"] == 0 and "loss/seen" in row), loss)
    if not any(math.isclose(each, logged, rel_tol=_ROUNDING) for each in losses):
        raise LimitError(
            f"The run's seed no longer gives its first weights: their seen loss is {loss:.6g}, not {logged:.6g}."
        )
