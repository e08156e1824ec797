"""A run that begins with another's weights, and so with all that those were shown."""

from collections.abc import Iterator
from pathlib import Path

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.utilities.model_helpers import is_overridden
from lightning.pytorch.utilities.seed import isolate_rng
from typing_extensions import override

from gotu_pl.callbacks.measure import expect_outputs
from gotu_pl.config.first_run import FirstRun, first_run_in
from gotu_pl.config.parser import build_data
from gotu_pl.data.module import GotuDataModule, data_of
from gotu_pl.errors import InputError, clipped
from gotu_pl.experiment.probe import fails_probe
from gotu_pl.measure.shown import Shown
from gotu_pl.models.estimator import Estimator, model_class
from gotu_pl.models.late_network import build_for
from gotu_pl.models.module import GotuModule
from gotu_pl.models.random_features import RandomFeatures
from gotu_pl.reloading import leaving_no_copies_imported
from gotu_pl.runs.folder import RunFolder
from gotu_pl.theory import Region, Task

_HOOKS_THAT_MAKE_LAYERS = ("setup", "configure_model", "on_fit_start")


class InitFrom(Callback):
    """Gives the model the first run's weights, and the data the record of what they were shown.

    Making one checks that the model takes the weights, unless only a fit will make its layers.
    """

    def __init__(self, first: FirstRun, model: LightningModule, data: GotuDataModule) -> None:
        self._first, self._saved = first, first.checkpoint["gotu"]
        self._task = _data_in(first.folder.path).task
        self._seen_sets = list(seen_sets_of(first.folder.path))
        if isinstance(model, Estimator) or (isinstance(model, RandomFeatures) and model.solver == "min_norm"):
            raise InputError(
                f"init_from: this {model_class(model).__name__} is fitted in one call, whatever it starts from."
            )
        self._check_inputs(data.task)
        self._is_probed = False
        if not any(is_overridden(hook, model) for hook in _HOOKS_THAT_MAKE_LAYERS):
            if isinstance(model, GotuModule):
                build_for(model, data)
            expect_outputs(model, data)
            self._load(model)

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = data_of(trainer)
        earlier = Shown(**self._saved["exposure"] | {"seen": []})
        for region in self._seen_sets:
            earlier.add_seen(region)
        data.shown.add_earlier(earlier)
        # Data of one length records none, which is right only if the first run had that same length.
        own = data.shown.lengths if data.lengths else [data.task.domain.dimension]
        lengths = sorted({*own, *(earlier.lengths or [self._task.domain.dimension])})
        if data.lengths or lengths != own:
            data.shown.lengths = lengths

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.global_step == 0:  # only now have all the hooks run in which a module may make its layers
            self._load(pl_module)

    def _check_inputs(self, task: Task) -> None:
        """Weights of the right shapes would load for other letters or other columns too, and misread them."""
        first, where = self._task, self._first.folder.path
        own, earlier = task.domain.spec | {"dimension": first.domain.dimension}, first.domain.spec
        if own != earlier:
            differing = next(key for key in own | earlier if own.get(key) != earlier.get(key))
            what = {"reference": "references", "sites": "sites' names"}.get(differing, "letters")
            raise InputError(
                f"init_from: {where} was trained on {first.domain}, and this run has {task.domain}. "
                f"Their {what} are not the same."
            )
        if first.input_names and task.input_names and tuple(first.input_names) != tuple(task.input_names):
            raise InputError(
                f"init_from: the inputs of {where} are {clipped(', '.join(first.input_names))}, and those of this "
                f"table are {clipped(', '.join(task.input_names))}."
            )
        if first.class_names and task.class_names and first.class_names != task.class_names:
            raise InputError(
                f"init_from: the classes of {where} are {clipped(', '.join(first.class_names))}, and those of this "
                f"table are {clipped(', '.join(task.class_names))}."
            )

    def _load(self, model: LightningModule) -> None:
        misfit = f"init_from: the weights of {self._first.folder.path} do not fit this {type(model).__name__}"
        advice = f"Give it the section `model` of {self._first.folder.config}"
        try:
            model.load_state_dict(self._first.checkpoint["state_dict"])
        except RuntimeError as error:
            first_complaint = "".join(str(error).splitlines()[1:2]).strip()
            raise InputError(f"{misfit}: {first_complaint} {advice}, and data of the same shape.") from None
        if not self._is_probed and fails_probe(model, self._task.domain, self._saved.get("probe")):
            raise InputError(f"{misfit}: it makes another function of them. {advice}.")
        self._is_probed = True


def seen_sets_of(path: Path) -> Iterator[Region]:
    """The sets that a finished run was trained on, after those of the runs that it began from."""
    if earlier := first_run_in(path):
        yield from seen_sets_of(earlier)
    if (RunFolder(path).summary() or {}).get("steps"):
        yield from _data_in(path).seen_sets


def _data_in(path: Path) -> GotuDataModule:
    """A run's data, made with that run's code, which may differ from the new run's modules of the same names."""
    with isolate_rng(False), leaving_no_copies_imported():
        try:
            return build_data(str(RunFolder(path).config))
        except InputError as error:
            raise InputError(f"init_from: the data of {path}, which counts as shown, cannot be made: {error}") from None
