"""The Trainer of a config's `trainer` section, with what every command needs added."""

import io
import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.fabric.plugins.environments.cluster_environment import ClusterEnvironment
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.plugins.environments.slurm import SLURMEnvironment
from lightning.fabric.plugins.environments.torchelastic import TorchElasticEnvironment
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.plugins import CheckpointIO, TorchCheckpointIO
from lightning.pytorch.profilers import PassThroughProfiler
from typing_extensions import override

from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.config.merging import tell
from gotu_pl.errors import InputError
from gotu_pl.experiment.graphed.strategy import GraphedStrategy, warn_of_eager_steps
from gotu_pl.lightning_internals import forks_or_spawns
from gotu_pl.models.late_network import NO_FLOAT64, check_device, needs_float64
from gotu_pl.runs.atomic import replacing


class _AtomicCheckpoints(TorchCheckpointIO):
    """Lightning stages a checkpoint in the system's temporary folder, from which the move is not atomic."""

    @override
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with replacing(Path(path)) as draft:
            draft.write_bytes(content.getbuffer())


class _NoProfiler(PassThroughProfiler):
    """Lightning's default also does nothing, but through a generator, some fifty times a step."""

    _nothing = nullcontext()

    @override
    def profile(self, action_name: str) -> Any:
        return self._nothing


def as_list(value: Any) -> list[Any]:
    """The objects of a Trainer argument that takes none, one or several."""
    return [] if value is None or isinstance(value, bool) else value if isinstance(value, list) else [value]


def make_trainer(arguments: Mapping[str, Any], model: LightningModule) -> Trainer:
    """A Trainer with these arguments, for this model. Settings that it cannot work with raise InputError."""
    for key in ("fast_dev_run", "barebones"):
        if arguments[key]:
            raise InputError(f"trainer.{key} turns off the run folder. For a short trial, set trainer.max_steps.")
    plugins = list(as_list(arguments["plugins"]))
    strategy = GraphedStrategy() if arguments["strategy"] == "graphed" else arguments["strategy"]
    if not any(isinstance(plugin, CheckpointIO) for plugin in plugins):
        if isinstance(strategy, str):
            plugins.append(_AtomicCheckpoints())
        elif type(strategy.checkpoint_io) is TorchCheckpointIO:  # any other is the strategy's own choice
            strategy.checkpoint_io = _AtomicCheckpoints()
    chooses_mps = arguments["accelerator"] == "auto" and MPSAccelerator.is_available()
    if chooses_mps and needs_float64(model, arguments["precision"]):
        tell(f"{NO_FLOAT64} Running on the CPU.")
        arguments = {**arguments, "accelerator": "cpu"}
    clusters = [*plugins, getattr(strategy, "cluster_environment", None)]
    chosen = TorchElasticEnvironment.detect() or any(isinstance(each, ClusterEnvironment) for each in clusters)
    under_slurm = SLURMEnvironment.job_name() is not None and not chosen
    # Only srun sets this. Lightning reads SLURM_NTASKS, which a batch script has too, though it is one process.
    tasks = int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) if under_slurm and SLURMEnvironment.detect() else 1
    with as_input_error("trainer: ", also=(ValueError, TypeError, RuntimeError)):
        if under_slurm:
            # Lightning would requeue the job with a checkpoint of its own. Rerunning the command is all that it needs.
            plugins.append(SLURMEnvironment(auto_requeue=False) if tasks > 1 else LightningEnvironment())
        replaced = {"strategy": strategy, "plugins": plugins, "profiler": arguments["profiler"] or _NoProfiler()}
        # Lightning adds to the list of callbacks that it is given, and a second Trainer may follow.
        trainer = Trainer(**{**arguments, **replaced, "callbacks": list(as_list(arguments["callbacks"]))})
        if cluster := getattr(trainer.strategy, "cluster_environment", None):
            cluster.validate_settings(trainer.num_devices, trainer.num_nodes)
    if isinstance(strategy, GraphedStrategy) and strategy.has_several_devices:
        warn_of_eager_steps("there are several processes")
        return make_trainer({**arguments, "strategy": "auto"}, model)
    devices, nodes = trainer.num_devices, trainer.num_nodes
    if under_slurm and tasks != devices * nodes and (tasks > 1 or (nodes > 1 and "NODE_RANK" not in os.environ)):
        raise InputError(
            f"trainer.devices is {devices} and trainer.num_nodes is {nodes}, but Slurm has started {tasks} of this "
            f"command. Change those, or start it with srun --nodes={nodes} --ntasks-per-node={devices}."
        )
    check_device(trainer, model)
    if forks_or_spawns(trainer):
        raise InputError(
            "trainer.strategy: processes that are spawned or forked cannot hand back a run folder's results. Use ddp; "
            "in a notebook, run the command (!gotu fit ...), or fit with a plain Trainer."
        )
    return trainer
