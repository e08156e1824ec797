"""A study's folder: the list of its runs, their folders and logs, and its report."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from gotu_pl.errors import InputError
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.paths import user_path
from gotu_pl.runs.versioned import read_versioned, write_versioned

_MEMBERS = "studies.json"
FINISHED = ("converged", "out_of_budget", "diverged")


def key_of(digest: str, budget: Mapping[str, Any]) -> str:
    """The key of a config with this identity, less its seed, and this budget. A run is named LABELS-KEY-seedN."""
    return hashlib.sha256(json.dumps([digest, budget]).encode()).hexdigest()[:10]


def config_key(run_name: str) -> str:
    """The key in a run's name."""
    return run_name.rpartition("-seed")[0].rpartition("-")[2]


class StudyFolder:
    """The files of one study. Making this object touches nothing on disk."""

    def __init__(self, path: Path | str) -> None:
        self.path = user_path(path)
        self._manifest = self.path / "study.json"

    @classmethod
    def all_in(cls, path: Path | str) -> list["StudyFolder"]:
        """The study in this folder, or else those in its subfolders."""
        top = cls(path)
        members = read_versioned(top.path / _MEMBERS)
        names = members["studies"] if members else sorted(file.parent.name for file in top.path.glob("*/study.json"))
        found = [top] if top._manifest.is_file() else [cls(top.path / name) for name in names]
        if not found:
            raise InputError(f"There is no study in {path}. `gotu sweep --config STUDY --out {path}` makes one.")
        return found

    def write_members(self, studies: Sequence["StudyFolder"]) -> None:
        """Say which of this folder's subfolders hold its studies as they now are."""
        write_versioned(self.path / _MEMBERS, {"studies": [study.path.name for study in studies]})

    def manifest(self) -> dict[str, Any] | None:
        """The contents of study.json, which alone says which runs belong to the study as it now is."""
        return read_versioned(self._manifest)

    def write_manifest(self, fields: Mapping[str, Any]) -> None:
        """Replace study.json."""
        write_versioned(self._manifest, fields)

    def looks(self) -> dict[str, list[list[int]]]:
        """By a config's key, each set of seeds on which it could be judged so far, the earliest first."""
        manifest = self.manifest() or {}
        looks: dict[str, list[list[int]]] = manifest.get("looks", {})
        with suppress(LookupError, TypeError):  # a sweep replaces a damaged study.json
            for runs in (point["runs"] for point in manifest["points"]):
                # One seed gives no verdict, and neither does a point with a run that has not finished.
                if len(runs) > 1 and all(map(self.is_finished, runs)):
                    earlier = looks.setdefault(config_key(next(iter(runs))), [])
                    if (seeds := sorted(runs.values())) not in earlier:
                        earlier.append(seeds)
        return looks

    def check_owner(self, name: str) -> None:
        """Refuse a folder that holds anything but the study of this name."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out: {self.path} is a file, not a folder.")
        manifest = self.manifest()
        if manifest is not None and manifest.get("name") != name:
            raise InputError(f"{self.path} holds the study {manifest.get('name')}. Choose another --out.")
        if manifest is None and any(not entry.name.startswith(".") for entry in self.path.glob("*")):
            raise InputError(f"--out: {self.path} is not empty and is not a study's folder. Choose another.")

    def run(self, name: str) -> RunFolder:
        """The folder of a run."""
        return RunFolder(self.path / "runs" / name)

    def config(self, key: str) -> Path:
        """The complete config of a point, which later edits to the study's files cannot change."""
        return self.path / "configs" / f"{key}.yaml"

    def log(self, name: str) -> Path:
        """What a run printed."""
        return self.path / "logs" / f"{name}.log"

    def failure(self, name: str) -> Path:
        """Why a run's last attempt failed, if it did."""
        return self.path / "logs" / f"{name}.failed"

    def slurm_id(self, name: str) -> Path:
        """The job that a run was last submitted as."""
        return self.path / "logs" / f"{name}.slurm"

    def check_run(self, name: str) -> None:
        """Refuse a run that another command has given a config or a budget that is not the study's."""
        run = self.run(name)
        if (record := run.record()) is None:
            return
        digest, _, seed = str(record.get("identity")).rpartition("-")
        if not name.endswith(f"-{key_of(digest, record.get('budget', {}))}-{seed}"):
            raise InputError(
                f"{run.path} was trained with another config or budget than the study's. "
                "Move it away, and the sweep will make the study's own run again."
            )

    def outcome(self, name: str) -> tuple[str, dict[str, Any], str]:
        """A run's status, its summary if it has finished, and the reason if it has failed."""
        try:
            self.check_run(name)
            summary = self.run(name).summary()
        except InputError as error:
            return "failed", {}, str(error)
        if summary is not None and summary.get("status") in FINISHED:
            return summary["status"], summary, summary.get("notes", {}).get("status", "")
        if self.failure(name).is_file():
            return "failed", {}, self.failure(name).read_text(encoding="utf-8").strip()
        return "unfinished", {}, ""

    def is_finished(self, name: str) -> bool:
        """Whether running it again would add nothing."""
        return self.outcome(name)[0] in FINISHED
