"""One run's folder: whose it is, who may write to it, and what is in it."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gotu_pl.errors import InputError
from gotu_pl.runs.atomic import replacing
from gotu_pl.runs.metrics_file import MetricsFile
from gotu_pl.runs.paths import user_path
from gotu_pl.runs.versioned import read_versioned, write_versioned

FIGURES = (
    "losses",
    "accuracy",
    "coefficients",
    "spectrum",
    "frequencies",
    "loss_by_weight",
    "accuracy_by_weight",
    "front",
    "by_length",
    "rivals",
    "predictions",
    "interactions",
)


class RunFolder:
    """The files of one training run. Making this object touches nothing on disk."""

    def __init__(self, path: Path | str) -> None:
        self.path = user_path(path)
        self.config = self.path / "config.yaml"
        self.checkpoint = self.path / "checkpoints" / "last.ckpt"
        self.metrics = MetricsFile(self.path / "metrics.csv")
        self.figures = {name: self.path / f"{name}.png" for name in FIGURES}
        self.predictions = self.path / "predictions.csv"
        self._summary = self.path / "summary.json"
        self._record = self.path / "run.json"

    def summary(self) -> dict[str, Any] | None:
        """The contents of summary.json, or None while the run has not ended."""
        return read_versioned(self._summary)

    def record(self) -> dict[str, Any] | None:
        """The contents of run.json, or None if no run has begun here.

        It has `identity`, `budget` and `wandb_id`. If an earlier release began the run, `identity` may say less than
        today's would. Then `aliases` has today's names for the experiment, and only those decide whose folder this is.
        """
        return read_versioned(self._record)

    def state(self) -> list[int | None]:
        """A value that changes whenever a command begins, saves a checkpoint or ends here."""
        files = (self._record, self.checkpoint, self._summary)
        return [path.stat().st_mtime_ns if path.is_file() else None for path in files]

    def check_is_run(self) -> None:
        """Refuse a folder in which no run has begun."""
        if self.record() is None:
            raise InputError(f"{self.path} is not a run folder: it has no run.json. Runs are under runs/ by default.")

    def check_owner(self, identity: str) -> None:
        """Refuse a folder that holds anything but the experiment of this identity."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"run_dir: {self.path} is a file, not a folder.")
        # The run's first process may be beginning it just now. It writes the record first, so that is read last.
        has_files = any(not entry.name.startswith(".") for entry in self.path.glob("*"))
        record = self.record()
        if record is not None and record.get("identity") != identity:
            raise self.taken()
        if record is None and has_files:
            raise InputError(f"run_dir: {self.path} is not empty and is not a run folder. Choose another.")

    def taken(self) -> InputError:
        """The error for a folder that holds another experiment."""
        return InputError(
            f"{self.path} holds a different experiment (see its config.yaml and its copies of your code), and is left "
            "as it is. Choose another run_dir, or leave it out to get a folder for each experiment."
        )

    def begin(
        self,
        identity: str,
        budget: Mapping[str, Any],
        config: str,
        sources: Mapping[str, bytes],
        *,
        fresh: bool,
        alias: str,
    ) -> None:
        """Get ready for training.

        Args:
            identity: What `check_owner` compares.
            budget: The limits on epochs, steps and time that this attempt has.
            config: The text of config.yaml.
            sources: The user's own code and table, by their paths within the folder.
            fresh: Whether to discard an earlier attempt.
            alias: Today's name for the experiment. It is recorded if it is not `identity`.
        """
        # The checkpoint goes first and the record last: a kill in between then leaves a run that is merely unfinished.
        stale = [self.checkpoint, self.metrics.path] if fresh else []
        for path in [*stale, self._summary, self.predictions, *self.figures.values()]:
            path.unlink(missing_ok=True)
        earlier = None if fresh else self.record()
        wandb_id = earlier["wandb_id"] if earlier else secrets.token_hex(4)
        aliases = {"aliases": [alias]} if alias != identity else {}
        write_versioned(self._record, {"identity": identity, **aliases, "budget": budget, "wandb_id": wandb_id})
        for name, content in {self.config.name: config.encode(), **sources}.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            with replacing(self.path / name) as draft:
                draft.write_bytes(content)

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        """Write summary.json, which marks the run as ended."""
        write_versioned(self._summary, summary)
