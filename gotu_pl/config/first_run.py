"""The run that `init_from` names. The new run keeps a copy of it, so that nothing depends on its folder afterwards."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import torch

from gotu_pl.config.checkpoint_file import read_checkpoint
from gotu_pl.config.table_path import stored_copy
from gotu_pl.errors import InputError
from gotu_pl.reloading import code_copies, is_run_folder
from gotu_pl.runs.folder import RunFolder

COPY = "init_from"  # the name of the copy, which is itself a run folder, within the new run's


def first_run_in(folder: Path) -> Path | None:
    """A run folder's copy of the run that it began from, if it has one."""
    return folder / COPY if is_run_folder(folder) and is_run_folder(folder / COPY) else None


def with_first_run_found(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A config from this folder. If that is a run's, `init_from` leads to its own copy."""
    copy = first_run_in(folder)
    return config | {"init_from": str(copy)} if copy and config.get("init_from") else config


class FirstRun:
    """A finished run, as it is at this moment.

    Attributes:
        folder: Where it is.
        checkpoint: The contents of its last checkpoint.
        digest: A hash of its weights.
        files: What the new run's folder keeps of it, by the paths there.
    """

    def __init__(self, path: str) -> None:
        self.folder = RunFolder(path)
        try:
            self.folder.check_is_run()
            status = (self.folder.summary() or {"status": "unfinished"})["status"]
            if status not in ("converged", "out_of_budget"):
                raise InputError(f"{self.folder.path} has no final weights: its status is {status}.")
            self.checkpoint = read_checkpoint(self.folder.checkpoint)
        except InputError as error:
            raise InputError(f"init_from: {error}") from None
        self.digest = _digest(self.checkpoint["state_dict"])
        self.files = {
            Path(COPY, file.relative_to(self.folder.path)).as_posix(): file.read_bytes()
            for file in _files_to_keep(self.folder.path)
        }


def _files_to_keep(path: Path) -> Iterator[Path]:
    """All that opens a run. Its run.json comes last, so that a copy which has one is whole."""
    if earlier := first_run_in(path):
        yield from _files_to_keep(earlier)
    folder = RunFolder(path)
    files = [folder.config, folder.checkpoint, path / "summary.json", stored_copy(path), *code_copies(path)]
    yield from (file for file in [*files, path / "run.json"] if file and file.is_file())


def _digest(value: Any) -> str:
    """A hash of a state dict, or of a value in one. The bytes of its file would also differ by times and losses."""
    if isinstance(value, torch.Tensor):
        entries = value.detach().to_dense().flatten().contiguous().view(torch.uint8)
        content = f"{value.dtype}{list(value.shape)}".encode() + entries.numpy().tobytes()
    elif isinstance(value, Mapping):
        content = repr(sorted((str(name), _digest(item)) for name, item in value.items())).encode()
    elif isinstance(value, list | tuple):
        content = repr([_digest(item) for item in value]).encode()
    else:
        content = repr(value).encode()
    return hashlib.sha256(content).hexdigest()
