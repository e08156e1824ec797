"""Keeps the frameworks' tips, and warnings that a user can do nothing about, off the screen."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from gotu_pl.config.merging import tell
from gotu_pl.config.storing import UNWRITABLE

_LOGGERS = {
    "lightning": logging.WARNING,
    "lightning.pytorch": logging.WARNING,
    "lightning.fabric": logging.WARNING,
    "matplotlib.font_manager": logging.ERROR,  # announces that it builds its cache
}
_HARMLESS = (
    r"The number of training batches .* is smaller than the logging interval",  # rows are logged by epoch
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",  # between Lightning and torch
    r"You passed in a `val_dataloader` but have no `validation_step`",  # such a module is measured all the same
    rf"\s*{UNWRITABLE}",
    r"The `srun` command is available on your system but is not used",
)


@contextmanager
def quiet_frameworks() -> Iterator[None]:
    """Within this, other warnings are printed as one line each."""
    levels = {name: logging.getLogger(name).level for name in _LOGGERS}
    with warnings.catch_warnings():
        for pattern in _HARMLESS:
            warnings.filterwarnings("ignore", pattern)
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
        for name, level in _LOGGERS.items():
            logging.getLogger(name).setLevel(level)
        try:
            yield
        finally:
            for name, level in levels.items():
                logging.getLogger(name).setLevel(level)
