"""Whether a checkpoint's weights were trained in the model that is to load them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gotu_pl.config.identity import Identity
from gotu_pl.config.parser import GotuCLI
from gotu_pl.config.sections import class_path
from gotu_pl.config.yaml_reader import read_mapping
from gotu_pl.errors import InputError
from gotu_pl.models.arguments import FOR_TRAINING, plain_values
from gotu_pl.models.estimator import Estimator, model_class
from gotu_pl.runs.folder import RunFolder


def check_same_model(path: Path, checkpoint: Mapping[str, Any], cli: GotuCLI, identity: Identity) -> None:
    """Refuse code or arguments that the weights were not trained with: they would load, as another function."""
    home, model = RunFolder(path.absolute().parent.parent), cli.model
    for name, trained in checkpoint["gotu"].get("code", {}).items():  # a plain Trainer does not write it
        if identity.code.get(name, trained) != trained:
            copies = (home.path / f"{name}.py", home.path / name.partition(".")[0])  # of a file, or of its package
            has_copy = home.record() and any(copy.exists() for copy in copies)
            advice = f", or name the run by its folder alone, which has a copy: {home.path}" if has_copy else ""
            raise InputError(f"The module {name} has been edited since {path} was trained. Restore it{advice}.")
    before, now = checkpoint.get("hyper_parameters", {}), plain_values(model.hparams)
    if home.record() and home.config.is_file():  # it has every argument, and none that a tuner has changed
        section = read_mapping(home.config)["model"]
        before, now = section.get("init_args", {}), cli.stored["model"].get("init_args", {})
        # A subclass is allowed only where the probe will show whether it makes the same function.
        kinds = model_class(model).__mro__ if checkpoint["gotu"].get("probe") else [model_class(model)]
        if section["class_path"] not in map(class_path, kinds):
            raise InputError(f"{path} does not fit this model: it is of {section['class_path']}.")
    may_differ = () if isinstance(model, Estimator) else (*FOR_TRAINING, "lr_interval")
    for name, trained in before.items():
        if now.get(name, trained) != trained and name not in may_differ:
            raise InputError(f"{path} does not fit this model: it has {name} = {trained}, not {now[name]}.")
