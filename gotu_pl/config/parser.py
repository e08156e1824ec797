"""The LightningCLI behind `gotu fit`: it checks a config and builds its objects, and writes nothing."""

import os
import secrets
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from jsonargparse import Namespace
from lightning import Callback, LightningModule
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI
from lightning.pytorch.utilities.model_helpers import is_overridden
from typing_extensions import override

from gotu_pl.callbacks.stopping import StopAtLoss
from gotu_pl.config.checkpoint_config import with_checkpoints_config
from gotu_pl.config.first_run import first_run_in
from gotu_pl.config.framework_errors import as_input_error
from gotu_pl.config.keys import KEYS, add_key
from gotu_pl.config.merging import MergedConfig, split_options, tell
from gotu_pl.config.parsed_key import parse_key
from gotu_pl.config.sections import SECTIONS, class_path
from gotu_pl.config.stored_table import keep_stored_reading, stored_layouts
from gotu_pl.config.yaml_reader import as_yaml, read_value
from gotu_pl.data.module import GotuDataModule
from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.importing import look_for_modules_in
from gotu_pl.measure.readout import check_readout
from gotu_pl.models.estimator import Estimator, is_learner
from gotu_pl.models.memory import WithinMemory
from gotu_pl.models.module import GotuModule
from gotu_pl.models.optimization import configure
from gotu_pl.runs.paths import user_path
from gotu_pl.theory.predictors.names import read_predictors

_FLAGS = ("fresh", "print_config")
_CALLBACK_SECTIONS = ("curriculum", "coefficients", "spectrum", "frequencies")
_NOT_STORED = ("ckpt_path", "fresh")
_DEFAULT_EPOCHS = 1000


class GotuCLI(LightningCLI):
    """Parses the arguments of `gotu fit`, and builds the data, the model and our callbacks.

    Args:
        arguments: The command's arguments.
        layouts: The `stored_layouts` of a study's runs, whose reading of a table this run is to share.
        earlier: A command that has trained nothing. If it has the same data and seed, its DataModule serves again.
            If it has the same model and Trainer too, so does its GotuModule, which may have built a large network.

    Attributes:
        name: The first config file's name.
        rivals: The predictors that the config names.
        defaults: The value of each key where a config gives none.
        stored: The complete config as plain values.
        written: What config.yaml holds: `stored`, without the defaults that would not read back.
        callbacks: Ours, in the order in which they run.
    """

    datamodule: GotuDataModule
    model: LightningModule
    # The parser of all keys, which gives the help and builds the objects, and its defaults. Making it is slow.
    _shared: ClassVar[tuple[LightningArgumentParser, dict[str, Any]] | None] = None

    def __init__(
        self, arguments: Sequence[str], layouts: Sequence[dict[str, Any]] = (), earlier: "GotuCLI | None" = None
    ) -> None:
        self._layouts, self._earlier = layouts, earlier
        super().__init__(
            LightningModule,
            GotuDataModule,
            save_config_callback=None,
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
    def setup_parser(self, *arguments: Any, **options: Any) -> None:
        if GotuCLI._shared is None:
            super().setup_parser(*arguments, **options)
            GotuCLI._shared = self.parser, self.parser.get_defaults().as_dict()
        self.parser, self.defaults = GotuCLI._shared

    @override
    def add_default_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        """Lightning's only one is the seed, which is among our keys."""

    @override
    def add_core_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for key in KEYS:
            add_key(parser, key)

    @override
    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        look_for_modules_in(Path.cwd())
        with as_input_error():
            if any(word in ("-h", "--help") or word.partition("=")[0].endswith(".help") for word in args):
                parser.parse_args(_help_request(args))
            options = split_options(args, _FLAGS)
            flags = {key for key, value in options if key in _FLAGS and _is_on(key, value)}
            layers = MergedConfig(with_checkpoints_config([option for option in options if option[0] not in _FLAGS]))
            config = layers.merged()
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
        config["fresh"] = "fresh" in flags
        keys = {key: parse_key(key, config) for key in KEYS}
        settled = _settled(config, keys["seed_everything"].parsed, keys["trainer"].parsed)
        keys |= {key: parse_key(key, settled) for key in settled}
        self.config = Namespace(**{key: each.parsed for key, each in keys.items()})
        self.name, self.rivals = layers.name, self.config.rivals or []
        self.stored = {key: each.stored for key, each in keys.items() if key not in _NOT_STORED}
        self.written = {key: keys[key].written for key in self.stored}
        # So that the file reproduces the run, wherever the folder is moved.
        self.stored["run_dir"] = self.written["run_dir"] = None
        if "print_config" in flags:
            print(as_yaml({**self.written, "run_dir": self.config.run_dir}), end="")
            parser.exit()

    @override
    def instantiate_classes(self) -> None:
        earlier, self._earlier = self._earlier, None  # or a sweep's commands would all keep each other alive
        kept = self._shared_with(earlier) if earlier else {}
        config = Namespace(**vars(self.config) | dict.fromkeys(kept))
        with as_input_error(also=(ValueError,)), WithinMemory():
            self.config_init = self.parser.instantiate(config)
        self.datamodule, model = kept.get("data", self.config_init.data), kept.get("model", self.config_init.model)
        self.model = Estimator(model) if is_learner(type(model)) else model
        check_readout(self.config.readout)
        if self.config.readout:
            self.model.stated_readout = self.config.readout
        self._give_optimizer(self.stored["optimizer"], self.stored["lr_scheduler"])
        self.callbacks: list[Callback] = [self.config_init[key] for key in _CALLBACK_SECTIONS if self.stored[key]]
        if self.config.stop_at_loss is not None:
            self.callbacks.append(StopAtLoss(self.config.stop_at_loss))

    def _shared_with(self, earlier: "GotuCLI") -> dict[str, Any]:
        """The objects of an earlier command that this one would make alike, by their keys."""

        def agree(*keys: str) -> bool:  # as text, since 1, 1.0 and True are equal
            return all(repr(self.config[key]) == repr(earlier.config[key]) for key in keys)

        if not agree("data", "seed_everything"):
            return {}
        if agree("model", "readout", "trainer") and isinstance(earlier.model, GotuModule):
            return {"data": earlier.datamodule, "model": earlier.model}
        return {"data": earlier.datamodule}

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


def _settled(config: Mapping[str, Any], seed: int | None, trainer: Namespace) -> dict[str, Any]:
    """The keys that change on choosing the seed, if it is to be random, and a budget, if there is none."""
    settled: dict[str, Any] = {}
    if isinstance(seed, bool):
        # Lightning hands the first process's seed to the others through this variable.
        inherited = os.environ.get("PL_GLOBAL_SEED") if "LOCAL_RANK" in os.environ else None
        if not inherited and max(int(os.environ.get(name, 1)) for name in ("WORLD_SIZE", "SLURM_NTASKS")) > 1:
            raise InputError("Processes that torchrun or srun start cannot agree on a random seed. Give a number.")
        settled["seed_everything"] = seed = int(inherited or secrets.randbelow(2**31))
    if seed is None or not 0 <= seed < 2**32:
        raise InputError(f"seed_everything must be true or from 0 to 2^32 - 1, not {seed}.")
    if trainer.max_epochs is None and trainer.max_steps == -1 and trainer.max_time is None:
        settled["trainer"] = {**config.get("trainer", {}), "max_epochs": _DEFAULT_EPOCHS}
    return settled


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
