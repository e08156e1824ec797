"""A checkpoint, read without trusting it."""

from pathlib import Path
from typing import Any

import torch

from gotu_pl.errors import InputError
from gotu_pl.runs.upgrade import upgraded_checkpoint
from gotu_pl.runs.versioned import check_format


def read_checkpoint(path: Path) -> dict[str, Any]:
    """A checkpoint's contents. One that is damaged, or that would run code on loading, is refused."""
    if not path.is_file():
        raise InputError(f"There is no checkpoint {path}.")
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        version = checkpoint["gotu"]["format"]
    except Exception as error:
        raise InputError(
            f"{path} is damaged, or is not a plain gotu checkpoint ({type(error).__name__}). "
            "gotu fit --fresh starts a run over."
        ) from None
    check_format(path, version)
    return upgraded_checkpoint(path, checkpoint)
