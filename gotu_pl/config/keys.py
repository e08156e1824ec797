"""The top-level keys of a config, as arguments of a parser."""

from functools import cache
from typing import Any

from lightning import Trainer
from lightning.pytorch.cli import LightningArgumentParser

from gotu_pl.callbacks.coefficients import WalshCoefficients
from gotu_pl.callbacks.curriculum import DegreeCurriculum
from gotu_pl.callbacks.frequencies import Frequencies
from gotu_pl.callbacks.spectrum import Spectrum
from gotu_pl.config.sections import SECTIONS
from gotu_pl.config.wandb_options import WandbOptions
from gotu_pl.lightning_internals import keep_batch_counts_whole

KEYS = (
    *("seed_everything", "run_dir", "fresh", "ckpt_path", "init_from"),
    *("data", "model", "optimizer", "lr_scheduler"),
    *("curriculum", "coefficients", "spectrum", "frequencies"),
    *("rivals", "landscape", "readout", "stop_at_loss", "wandb", "trainer"),
)

_OPTIONAL: dict[str, tuple[Any, str]] = {
    "run_dir": (str, "The run folder. Null is one under runs/."),
    "ckpt_path": (str, "A checkpoint of this experiment to go on from."),
    "init_from": (str, "A finished run with whose weights this one begins."),
    # Not typed by its class, since schedulers can hold schedulers, and those cannot be built without the optimizer.
    "lr_scheduler": (dict[str, Any], "A torch scheduler, like the optimizer."),
    "curriculum": (DegreeCurriculum, "The Degree-Curriculum, or null."),
    "coefficients": (WalshCoefficients, "The coefficients to log, or null."),
    "spectrum": (Spectrum, "Degree masses over time, or null."),
    "frequencies": (Frequencies, "Logits' Fourier mass over time, or null."),
    "rivals": (list[str], "Predictors to compare the trained model with: names, or all."),
    "landscape": (bool, "Whether to add predicted against measured, and the interactions."),
    "readout": (str, "Measure a classifier by its margin, sign, tanh or probability."),
    "stop_at_loss": (float, "The epoch's training loss at which to stop."),
}
_TRAINER_DEFAULTS = {"trainer.devices": 1, "trainer.num_sanity_val_steps": 0, "trainer.enable_model_summary": False}


def add_key(parser: LightningArgumentParser, key: str) -> None:
    """Give a parser one of the `KEYS`."""
    if key in _OPTIONAL:
        kind, text = _OPTIONAL[key]
        parser.add_argument(f"--{key}", type=kind | None, help=text)
    elif key == "seed_everything":
        parser.add_argument(f"--{key}", type=bool | int, default=0, help="The run's seed, or true for a random one.")
    elif key == "fresh":
        parser.add_argument(f"--{key}", action="store_true", help="Start over, rather than resume or reprint.")
    elif key == "wandb":
        parser.add_class_arguments(WandbOptions, key)
    elif key == "trainer":
        keep_batch_counts_whole()
        parser.add_lightning_class_args(Trainer, key)
        parser.set_defaults(_TRAINER_DEFAULTS)
    else:
        section = SECTIONS[key]
        parser.add_subclass_arguments(
            section.accepted, key, skip=set(section.supplied), fail_untyped=False, instantiate=key != "optimizer"
        )


@cache
def parser_of(key: str) -> LightningArgumentParser:
    """A parser with this key alone."""
    parser = LightningArgumentParser(exit_on_error=False)
    add_key(parser, key)
    return parser
