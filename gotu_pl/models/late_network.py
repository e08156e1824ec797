"""A GotuModule's network exists only once the domain is known: from a Trainer's data, or from saved weights.

None of this is in the module's own hooks, so that a subclass can override them freely.
"""

import copy
import multiprocessing
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any, Protocol, Self, cast, runtime_checkable

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.utilities.seed import isolate_rng
from torch import nn
from typing_extensions import override

from gotu_pl.callbacks.history import History
from gotu_pl.callbacks.measure import add_basic_callbacks, measured_data
from gotu_pl.callbacks.placement import add_first, callbacks_of
from gotu_pl.callbacks.train_loss import train_loss_of
from gotu_pl.data.loaders import domain_of
from gotu_pl.data.module import LIVE_DATA, GotuDataModule
from gotu_pl.errors import InputError
from gotu_pl.lightning_internals import training_loader
from gotu_pl.measure.outputs import Outputs, outputs_of
from gotu_pl.models.arguments import make_plain
from gotu_pl.models.initialization import Initialization
from gotu_pl.models.memory import WithinMemory
from gotu_pl.models.other_lengths import check_data
from gotu_pl.theory import Categorical, Domain

NO_FLOAT64 = "Apple's GPU (mps) has no float64, which this model's solver, weights or precision need."
_DOUBLE = {torch.float64, torch.complex128}


@runtime_checkable
class LateNetwork(Protocol):
    """What this file needs of a `GotuModule`, which is defined on top of it."""

    takes_real_inputs: bool
    takes_complex_inputs: bool
    wanted_outputs: Outputs
    domain: Domain | None
    history: History
    trained_on: GotuDataModule | None
    _initialization: Initialization

    def build_network(self, domain: Domain) -> nn.Module | None:
        """Make the network."""

    def build(self, domain: Domain) -> Self:
        """Make the network and keep it, unless there is one."""

    def _needs_a_domain(self) -> bool:
        """Whether a fit on plain loaders must work out the domain from their points."""

    def _begin_fit(self, trainer: Trainer) -> None:
        """Get ready for this trainer's data, once the network is built."""


def _as_module(model: LateNetwork) -> LightningModule:
    """The same object. A protocol cannot say that it is a LightningModule too."""
    return cast(LightningModule, model)


class Builder(Callback):
    """Gets a GotuModule ready before any other callback sees it, and completes its checkpoints.

    A Trainer keeps its callbacks, and may be given another kind of module next, which this leaves alone.
    """

    @classmethod
    def join(cls, trainer: Trainer) -> None:
        """Make one the trainer's first callback, unless it has one."""
        if not callbacks_of(trainer, cls):
            add_first(trainer, cls())

    @override
    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        if not isinstance(pl_module, LateNetwork):
            return
        check_device(trainer, pl_module)
        add_basic_callbacks(trainer, stage)
        if (data := measured_data(trainer)) is not None:
            build_for(pl_module, data)
        elif stage == "fit" and pl_module.domain is None and pl_module._needs_a_domain():
            pl_module.build(domain_of(training_loader(trainer)))
        # Lightning converts only after it has loaded a checkpoint's weights, which would round them to float32.
        if trainer.precision == "64-true":
            pl_module.double()

    @override
    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if isinstance(pl_module, LateNetwork):
            pl_module._begin_fit(trainer)

    @override
    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Only now has the last checkpoint been loaded: LearningRateFinder loads one too.
        if isinstance(pl_module, LateNetwork):
            pl_module.history = train_loss_of(trainer).history

    @override
    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        if isinstance(pl_module, LateNetwork):
            describe_in(checkpoint, pl_module)


def trainer_of(module: LightningModule) -> Trainer | None:
    """The module's Trainer, if it has one."""
    try:
        return module.trainer
    except RuntimeError:
        return None


def needs_float64(model: LightningModule, precision: object) -> bool:
    """Whether the model, as it is or at this precision of a Trainer, has numbers in double precision."""
    dtypes = {model.dtype, *(each.dtype for each in (*model.parameters(), *model.buffers()))}
    return str(precision).startswith("64") or not dtypes.isdisjoint(_DOUBLE)


def check_device(trainer: Trainer, model: LightningModule) -> None:
    """Refuse a device that cannot run the model."""
    if isinstance(trainer.accelerator, MPSAccelerator) and needs_float64(model, trainer.precision):
        raise InputError(f"{NO_FLOAT64} Set the Trainer's accelerator to cpu.")


def build_for(model: LateNetwork, data: GotuDataModule) -> None:
    """Build the model for this data, or else check that it takes the data's lengths."""
    if model.domain is None:
        model.wanted_outputs = data.labelled
        model.build(data.model_domain)
    elif model.domain != data.task.domain or model.domain != data.model_domain:
        check_data(_as_module(model), model.domain, data)


def shape_of(model: LightningModule, domain: Domain | None) -> dict[str, Any]:
    """What `build_to_load` needs, in plain values."""
    outputs = outputs_of(model)
    return {"domain": domain and domain.spec} | ({} if outputs.is_one_number else {"outputs": asdict(outputs)})


def make_network(model: LateNetwork, domain: Domain) -> None:
    """Give the model its `network` for this domain, with its initial weights."""
    name, module = type(model).__name__, _as_module(model)
    if not (model.takes_complex_inputs if domain.is_complex else model.takes_real_inputs):
        others = "ComplexRandomFeatures, MLP or Transformer" if domain.is_complex else "another model"
        kind = "complex" if domain.is_complex else "real"
        raise InputError(f"{name} does not take the {kind} inputs of {domain}. Use {others}.")
    # glibc returns free memory to the system once it exceeds twice the largest block freed so far, up to 32 MiB. Until
    # one that large is freed, a step with temporaries of a few megabytes spends half its time on page faults.
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
    with WithinMemory():
        network = model.build_network(domain)
    if not isinstance(network, nn.Module | None):
        raise InputError(f"{name}.build_network must return an nn.Module, not {network!r}.")
    model._initialization.apply(module if network is None else network)
    if network is not None:
        if isinstance(domain, Categorical) and _computes_with_places(network, domain):
            raise InputError(
                f"The network of {name} computes with the letters' places in their alphabets, so its results would "
                "depend on the order of the letters. Begin it with domain.encode(points), which is one-hot and has "
                "domain.encoded_size columns, or give domain.columns(points) to an nn.Embedding of that many rows."
            )
        module.network = network.to(module.device)


def _computes_with_places(network: nn.Module, domain: Categorical) -> bool:
    """Whether a gradient reaches the points. None does through a one-hot encoding or an embedding."""
    # A copy is called, since a call may change a network. One that fails gets its message when it is first used.
    with suppress(Exception), isolate_rng(False), torch.enable_grad():
        points = domain.reference_point.repeat(2, 1).to(torch.get_default_dtype()).requires_grad_()
        outputs = copy.deepcopy(network)(points)
        return torch.autograd.grad(outputs.sum(), points, allow_unused=True)[0] is not None
    return False


def describe_in(checkpoint: dict[str, Any], model: LateNetwork) -> None:
    """Add what loading needs, in values that load without running code."""
    make_plain(checkpoint, _as_module(model))
    model.history.save_in(checkpoint)
    checkpoint["gotu"].update(shape_of(_as_module(model), model.domain))


def build_to_load(model: LightningModule, saved: Mapping[str, Any], weights: Mapping[str, Any]) -> None:
    """Build for a saved domain, if there is one. Without a Trainer to set it, take the weights' precision too."""
    if isinstance(model, LateNetwork) and saved.get("domain") is not None:
        if model.domain is None:
            model.wanted_outputs = Outputs(**saved.get("outputs", {}))
        model.build(Domain.from_spec(saved["domain"]))
    dtypes = (getattr(value, "dtype", None) for value in weights.values())
    if trainer_of(model) is None and not _DOUBLE.isdisjoint(dtypes):
        model.double()


def let_state_dicts_build(model: LightningModule) -> None:
    """Keep the domain in a state dict's metadata, beside its keys, so that an unbuilt model can load it.

    A state dict is also all that `ddp_notebook` and `ddp_spawn` hand back, so theirs adds the history and the data.
    """
    model.register_state_dict_post_hook(_write_metadata)
    model.register_load_state_dict_pre_hook(_read_metadata)


def _write_metadata(model: LateNetwork, weights: Mapping[str, Any], prefix: str, metadata: dict[str, Any]) -> None:
    metadata.update(shape_of(_as_module(model), model.domain))
    trainer = trainer_of(_as_module(model))
    if trainer is not None and trainer.state.finished and multiprocessing.parent_process() is not None:
        model.history.save_in(metadata)
        metadata.update(cause=model.history.cause, data=getattr(measured_data(trainer), "token", None))


def _read_metadata(
    model: LateNetwork, weights: Mapping[str, Any], prefix: str, metadata: dict[str, Any], *_: Any
) -> None:
    if model.domain is None:
        if any(True for _ in _as_module(model).parameters()):
            # These layers come from the constructor, and their weights are now trained ones.
            model._initialization = Initialization(None, 1)
        build_to_load(_as_module(model), metadata, weights)
    if "cause" in metadata:
        model.history, model.trained_on = History.saved_in(metadata), LIVE_DATA.get(metadata["data"])
        model.history.cause = metadata["cause"]
