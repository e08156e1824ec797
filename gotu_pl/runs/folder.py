"""One run's folder: whose it is, who may write to it, and what is in it."""

import json
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gotu_pl.errors import InputError
from gotu_pl.runs.atomic import replacing, write_text
from gotu_pl.runs.metrics_file import MetricsFile

FORMAT = 1
FIGURES = ("losses", "coefficients", "spectrum", "loss_by_weight")

_LOCK = ".lock"


class RunFolder:
    """The files of one training run. Making this object touches nothing on disk."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises for an unknown user)
        self.config = self.path / "config.yaml"
        self.checkpoint = self.path / "checkpoints" / "last.ckpt"
        self.metrics = MetricsFile(self.path / "metrics.csv")
        self.figures = {name: self.path / f"{name}.png" for name in FIGURES}
        self.predictions = self.path / "predictions.csv"
        self._summary = self.path / "summary.json"
        self._record = self.path / "run.json"

    def summary(self) -> dict[str, Any] | None:
        """The contents of summary.json, or None while the run has not ended."""
        return self._read(self._summary)

    def record(self) -> dict[str, Any] | None:
        """The contents of run.json (`identity`, `budget`, `wandb_id`), or None if no run has begun here."""
        return self._read(self._record)

    def state(self) -> list[int | None]:
        """A value that changes whenever a command begins, saves a checkpoint or ends here."""
        files = (self._record, self.checkpoint, self._summary)
        return [path.stat().st_mtime_ns if path.is_file() else None for path in files]

    def check_owner(self, identity: str) -> None:
        """Refuse a folder that holds anything but the experiment of this identity."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"run_dir: {self.path} is a file, not a folder.")
        record = self.record()
        if record is not None and record.get("identity") != identity:
            raise InputError(
                f"{self.path} holds a different experiment (see its config.yaml), and is left as it is. "
                "Choose another run_dir, or leave it out to get a folder for each experiment."
            )
        if record is None and any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise InputError(f"run_dir: {self.path} is not empty and is not a run folder. Choose another.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make the folder, and keep other commands out of it. The lock ends with the process, however that ends."""
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / _LOCK, timeout=0))
            except Timeout:
                raise InputError(f"Another command is running in {self.path}. Wait for it, or stop it.") from None
            except OSError as error:
                raise InputError(f"Cannot write to the run folder {self.path}: {error.strerror}.") from None
            yield

    def begin(
        self, identity: str, budget: Mapping[str, Any], config: str, sources: Mapping[str, bytes], *, fresh: bool
    ) -> str:
        """Get ready for training, and return the run's W&B id.

        Args:
            identity: What `check_owner` compares.
            budget: The limits on epochs, steps and time that this attempt has.
            config: The text of config.yaml.
            sources: The user's own modules by file name, which are kept beside the config that names them.
            fresh: Whether to discard an earlier attempt.
        """
        # The checkpoint goes first and the record last: a kill in between then leaves a run that is merely unfinished.
        stale = [self.checkpoint, self.metrics.path] if fresh else []
        for path in [*stale, self._summary, self.predictions, *self.figures.values()]:
            path.unlink(missing_ok=True)
        earlier = None if fresh else self.record()
        wandb_id = earlier["wandb_id"] if earlier else secrets.token_hex(4)
        self._write(self._record, {"identity": identity, "budget": budget, "wandb_id": wandb_id})
        for name, content in {self.config.name: config.encode(), **sources}.items():
            with replacing(self.path / name) as draft:
                draft.write_bytes(content)
        return wandb_id

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        """Write summary.json, which marks the run as ended."""
        self._write(self._summary, summary)

    @staticmethod
    def _write(path: Path, fields: Mapping[str, Any]) -> None:
        write_text(path, json.dumps({"format": FORMAT, **fields}, indent=2, allow_nan=False) + "\n")

    @staticmethod
    def _read(path: Path) -> dict[str, Any] | None:
        try:
            fields = json.loads(path.read_bytes())
            version = int(fields["format"])
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} cannot be read ({type(error).__name__}: {error}). Move it away.") from None
        if version > FORMAT:
            raise InputError(f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade gotu_pl.")
        return fields
