"""The LightningCLI behind `gotu fit`: it checks a config and builds its objects, and writes nothing."""

import os
import secrets
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import Namespace
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities.model_helpers import is_overridden
from typing_extensions import override

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.callbacks.curriculum import DegreeCurriculum
from gotu_pl.callbacks.frequencies import Frequencies
from gotu_pl.callbacks.spectrum import Spectrum
from gotu_pl.callbacks.stopping import StopAtLoss
from gotu_pl.config.checkpoint_config import with_checkpoints_config
from gotu_pl.config.first_run import first_run_in
from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.config.merging import MergedConfig, split_options, tell
from gotu_pl.config.sections import SECTIONS, class_path
from gotu_pl.config.stored_table import keep_stored_reading, stored_layouts
from gotu_pl.config.storing import KeyPath, differences, leave_out, with_text_restored, writable
from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.config.yaml_reader import as_yaml, read_value
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import look_for_modules_in
from gotu_pl.lightning_internals import keep_batch_counts_whole
from gotu_pl.measure.readout import check_readout
from gotu_pl.models.estimator import Estimator, is_learner
from gotu_pl.models.memory import WithinMemory
from gotu_pl.models.module import GotuModule
from gotu_pl.models.optimization import configure
from gotu_pl.runs.paths import user_path
from gotu_pl.theory.predictors.names import read_predictors

_FLAGS = ("fresh", "print_config")
_CALLBACK_SECTIONS = ("curriculum", "coefficients", "spectrum", "frequencies")
_NOT_STORED = ("config", "ckpt_path", "fresh", "print_config")
_TRAINER_DEFAULTS = {"devices": 1, "num_sanity_val_steps": 0, "enable_model_summary": False}
_DEFAULT_EPOCHS = 1000


class GotuCLI(LightningCLI):
    """Parses the arguments of `gotu fit`, and builds the data, the model and our callbacks.

    Args:
        arguments: The command's arguments.
        layouts: The `stored_layouts` of a study's runs, whose reading of a table this run is to share.

    Attributes:
        name: The first config file's name.
        rivals: The predictors that the config names.
        stored: The complete config as plain values.
        written: What config.yaml holds: `stored`, without the defaults that would not read back.
        callbacks: Ours, in the order in which they run.
    """

    datamodule: GotuDataModule
    model: LightningModule

    def __init__(self, arguments: Sequence[str], layouts: Sequence[dict[str, Any]] = ()) -> None:
        self._layouts = layouts
        super().__init__(
            LightningModule,
            GotuDataModule,
            save_config_callback=None,
            trainer_defaults=_TRAINER_DEFAULTS,
            seed_everything_default=0,
            parser_kwargs={
                "prog": "gotu fit",
                "usage": "gotu fit --config FILE [--config FILE ...] [--data FILE] [--KEY VALUE ...]",
                "description": "Train a model on the seen set, and measure it on the unseen.",
                "exit_on_error": False,
                "dump_header": None,
            },
            args=list(arguments),
            run=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    @override
    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_argument("--run_dir", type=str | None, help="The run folder. Null is one under runs/.")
        parser.add_argument("--fresh", action="store_true", help="Start over, rather than resume or reprint.")
        parser.add_argument("--ckpt_path", type=str | None, help="A checkpoint of this experiment to go on from.")
        parser.add_argument("--init_from", type=str | None, help="A finished run with whose weights this one begins.")
        for key in ("data", "model", "optimizer"):
            section = SECTIONS[key]
            parser.add_subclass_arguments(
                section.accepted, key, skip=set(section.supplied), fail_untyped=False, instantiate=key != "optimizer"
            )
        # Not typed by its class, since schedulers can hold schedulers, and those cannot be built without the optimizer.
        parser.add_argument("--lr_scheduler", type=dict[str, Any] | None, help="A torch scheduler, like the optimizer.")
        parser.add_argument("--curriculum", type=DegreeCurriculum | None, help="The Degree-Curriculum, or null.")
        parser.add_argument("--coefficients", type=WalshCoefficients | None, help="The coefficients to log, or null.")
        parser.add_argument("--spectrum", type=Spectrum | None, help="Degree masses over time, or null.")
        parser.add_argument("--frequencies", type=Frequencies | None, help="Logits' Fourier mass over time, or null.")
        parser.add_argument(
            "--rivals", type=list[str] | None, help="Predictors to compare the trained model with: names, or all."
        )
        parser.add_argument(
            "--landscape", type=bool | None, help="Whether to add predicted against measured, and the interactions."
        )
        parser.add_argument(
            "--readout", type=str | None, help="Measure a classifier by its margin, sign, tanh or probability."
        )
        parser.add_argument("--stop_at_loss", type=float | None, help="The epoch's training loss at which to stop.")
        parser.add_class_arguments(WandbOptions, "wandb")
        keep_batch_counts_whole()
        parser.add_lightning_class_args(Trainer, "trainer")
        parser.set_defaults({f"trainer.{key}": value for key, value in self.trainer_defaults.items()})

    @override
    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        look_for_modules_in(Path.cwd())
        with as_input_error():
            if any(word in ("-h", "--help") or word.partition("=")[0].endswith(".help") for word in args):
                parser.parse_args(_help_request(args))
            options = split_options(args, _FLAGS)
            flags = {key for key, value in options if key in _FLAGS and _is_on(key, value)}
            layers = MergedConfig(with_checkpoints_config([option for option in options if option[0] not in _FLAGS]))
            config, self.defaults = layers.merged(), parser.get_defaults().as_dict()
            _check_keys(config, {key: value for key, value in self.defaults.items() if key not in ("config", *_FLAGS)})
            for key in ("data", "model"):
                if config.get(key) is None:
                    raise InputError(f"No {key} is given. Start from a config, such as --config configs/mlp.yaml.")
            resumed = [user_path(config["run_dir"])] if config.get("run_dir") and "fresh" not in flags else []
            keep_stored_reading(config["data"], [*self._layouts, *stored_layouts(resumed)])
            _replace_lost_first_run(config)
            config["rivals"] = _rivals(config.get("rivals"))
            if config.get("landscape") is False:  # the same run as with null
                config["landscape"] = None
            self.config = parser.parse_object({**config, "fresh": "fresh" in flags})
            self._settle_open_values()
            dumped = yaml.safe_load(parser.dump(self.config, skip_unset=False, skip_validation=True))
        self.name, self.rivals = layers.name, self.config.rivals or []
        dumped = with_text_restored(dumped, self.config)
        self.stored = {key: _as_stored(key, value) for key, value in dumped.items() if key not in _NOT_STORED}
        self.stored["run_dir"] = None  # so that the file reproduces the run, wherever the folder is moved
        self.written = self._as_written(parser)
        if "print_config" in flags:
            print(as_yaml({**self.written, "run_dir": self.config.run_dir}), end="")
            parser.exit()

    def _as_written(self, parser: LightningArgumentParser) -> dict[str, Any]:
        """What config.yaml is to hold. If that would read back as another config, the run could not be opened again."""

        def changed_on_reading(config: Mapping[str, Any]) -> list[KeyPath]:
            sections = [key for key in config if key not in ("run_dir", "init_from")]
            with as_input_error("The run's config.yaml could not be read again: "):
                reread = parser.parse_object(MergedConfig([(key, as_yaml(config[key])) for key in sections]).merged())
            return [path for key in sections for path in differences(self.config[key], reread[key], (key,))]

        written = writable(self.stored)
        changed = changed_on_reading(written)
        for path in changed:  # such as a default that is a class, of which jsonargparse would read an instance
            leave_out(written, path)
        if changed and (changed := changed_on_reading(written)):
            raise InputError(
                f"{'.'.join(map(str, changed[0]))} would not read back the same from the run's config.yaml. A config "
                "holds text, finite numbers, lists and mappings, and names classes and functions by import path."
            )
        return written

    def _settle_open_values(self) -> None:
        """Choose the seed if it is to be random, and a budget if there is none."""
        config, trainer = self.config, self.config.trainer
        if isinstance(config.seed_everything, bool):
            # Lightning hands the first process's seed to the others through this variable.
            inherited = os.environ.get("PL_GLOBAL_SEED") if "LOCAL_RANK" in os.environ else None
            if not inherited and max(int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "SLURM_NTASKS")) > 1:
                raise InputError("Processes that torchrun or srun start cannot agree on a random seed. Give a number.")
            config.seed_everything = int(inherited or secrets.randbelow(2**31))
        if config.seed_everything is None or not 0 <= config.seed_everything < 2**32:
            raise InputError(f"seed_everything must be true or from 0 to 2^32 - 1, not {config.seed_everything}.")
        if trainer.max_epochs is None and trainer.max_steps == -1 and trainer.max_time is None:
            trainer.max_epochs = _DEFAULT_EPOCHS

    @override
    def instantiate_classes(self) -> None:
        with as_input_error(also=(ValueError,)), WithinMemory():
            self.config_init = self.parser.instantiate(self.config)
        self.datamodule, model = self.config_init.data, self.config_init.model
        self.model = Estimator(model) if is_learner(type(model)) else model
        check_readout(self.config.readout)
        if self.config.readout:
            self.model.stated_readout = self.config.readout
        self._give_optimizer(self.stored["optimizer"], self.stored["lr_scheduler"])
        self.callbacks: list[Callback] = [self.config_init[key] for key in _CALLBACK_SECTIONS if self.stored[key]]
        if self.config.stop_at_loss is not None:
            self.callbacks.append(StopAtLoss(self.config.stop_at_loss))

    def _give_optimizer(self, optimizer: Mapping[str, Any] | None, scheduler: Mapping[str, Any] | None) -> None:
        model, name = self.model, type(self.model).__name__
        if isinstance(model, GotuModule):
            model.optimizer_factory, model.lr_scheduler_factory = optimizer, scheduler
        elif optimizer is not None:  # as in LightningCLI
            if is_overridden("configure_optimizers", model):
                tell(f"The config's optimizer replaces {name}.configure_optimizers. --optimizer null keeps that.")
            model.configure_optimizers = partial(configure, model, optimizer, scheduler)  # type: ignore[method-assign]
        elif scheduler is not None or not is_overridden("configure_optimizers", model):
            cause = "lr_scheduler is set" if scheduler else f"{name} has no configure_optimizers"
            raise InputError(f"{cause}, so the config needs an optimizer, as in --optimizer Adam.")

    def trainer_arguments(self) -> dict[str, Any]:
        """The `trainer` section, with the objects that it names built."""
        section: Namespace = self.config_init.trainer
        return dict(vars(section))


def build_data(path: str) -> GotuDataModule:
    """The DataModule of a task file or of a run's config."""
    look_for_modules_in(Path.cwd())
    parser = LightningArgumentParser(exit_on_error=False)
    parser.add_subclass_arguments(GotuDataModule, "data", fail_untyped=False)
    with as_input_error():
        return parser.instantiate(parser.parse_object({"data": MergedConfig([("data", path)]).merged()["data"]})).data


def _replace_lost_first_run(config: dict[str, Any]) -> None:
    """So that the command that began a run still resumes it once the folder in `init_from` is gone."""
    first, run_dir = config.get("init_from"), config.get("run_dir")
    is_lost = isinstance(first, str) and not user_path(first).exists()
    if is_lost and run_dir and (copy := first_run_in(user_path(run_dir))):
        tell(f"init_from: there is no folder {first}, so the run uses its own copy of the run that it began from.")
        config["init_from"] = str(copy)


def _rivals(value: Any) -> list[str] | None:
    """A list of names, however they were typed. Each must be that of a predictor."""
    names = ["all"] * value if isinstance(value, bool) else value
    names = names.split(",") if isinstance(names, str) else names
    if names is not None and not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError(f"rivals must be all, or a list of names such as [min_degree, 'ntk:3']; not {value!r}.")
    return [predictor.name for predictor in read_predictors(names or [])] or None


def _is_on(flag: str, text: str) -> bool:
    value = read_value(text or "true", f"--{flag}")
    if value not in (True, False):
        raise InputError(f"--{flag} takes no value, or true or false; not '{text}'.")
    return bool(value)


def _help_request(arguments: Sequence[str]) -> list[str]:
    """The request for help alone, with any class in it under its import path."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for word, following in zip(words, [*words[1:], "--"], strict=True):
        section = SECTIONS.get(word.removeprefix("--").removesuffix(".help"))
        if word.endswith(".help"):
            if following.startswith("-"):
                return [word]
            return [word, class_path(section.find(following)) if section else following]
    return ["--help"]


def _check_keys(config: Mapping[str, Any], known: Mapping[str, Any], prefix: str = "") -> None:
    for key, value in config.items():
        if key not in known:
            nested = {f"{outer}.{inner}" for outer in known if isinstance(known[outer], dict) for inner in known[outer]}
            placed = [name for name in nested if name.endswith(f".{key}")]
            hint = did_you_mean(placed[0], placed) if placed else did_you_mean(key, known)
            raise InputError(f"'{prefix}{key}' is not a known key.{hint or ' `gotu fit --help` lists the keys.'}")
        if key in ("trainer", "wandb") and not prefix:
            if not isinstance(value, Mapping):
                raise InputError(f"{key} must be a mapping, with keys such as {key}.{next(iter(known[key]))}.")
            _check_keys(value, known[key], f"{key}.")


def _as_stored(key: str, value: Any) -> Any:
    """A section under its class's public import path, and without the arguments that other sections supply."""
    if key in SECTIONS and value is not None:
        for name in SECTIONS[key].supplied:
            value.get("init_args", {}).pop(name, None)
        return {**value, "class_path": class_path(SECTIONS[key].find(value["class_path"]))}
    return value
