"""Where a folder's W&B run is, what the server has of it, and whether it has confirmed all."""

import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.metrics_file import Row
from gotu_pl.runs.versioned import read_versioned, write_versioned

SECONDS_FOR_AN_ANSWER = 20

# The first is what W&B's client asks when it resumes a run, and keeps to itself.
_LAST_LINE = """query RunResumeStatus($entity: String, $project: String, $name: String!) {
    model(entityName: $entity, name: $project) {
        entity { name }
        bucket(name: $name, missingOk: true) { historyTail }
    }
}"""
_COLUMN = """query RunSampledHistory($entity: String!, $project: String!, $name: String!, $specs: [JSONString!]!) {
    project(entityName: $entity, name: $project) { run(name: $name) { sampledHistory(specs: $specs) } }
}"""


@dataclass
class Received:
    """How far a W&B run goes. Its history arrives in order and ends at the first loss, so its end tells all.

    Args:
        last_line: W&B's number of the last line, be that a row of metrics.csv, a figure or a user's `wandb.log`.
        last_step: The step of the last row of metrics.csv.
        columns: Those of that row, if it is the last line.
    """

    last_line: int = -1
    last_step: float = -1
    columns: set[str] | None = None

    def lacks(self, row: Row) -> bool:
        """Whether a row of metrics.csv is still to send."""
        if row["step"] == self.last_step and self.columns is not None:
            return not self.columns.issuperset(row)  # a resumed run may add to its last row
        return row["step"] > self.last_step


class WandbCopy:
    """The record, in wandb/ID.json, of the W&B run that mirrors a run's folder or a study's report.

    The record has the run's `id`, `entity`, `project`, `name`, `group` and `job_type`, the logger's `prefix`, the place
    of W&B's `files`, whether the upload was `cut_off` by a kill or a timeout, and whether the server `confirmed` it.

    Args:
        path: The folder.
        key: The ID in the file's name. By default it is that of run.json, or for a report that of the latest W&B run.
    """

    def __init__(self, path: Path, key: str | None = None) -> None:
        self.folder = RunFolder(path)
        self.key = key or (self.folder.record() or {}).get("wandb_id") or _latest_id(path)
        self._file = path / "wandb" / f"{self.key}.json"
        self.record: dict[str, Any] = read_versioned(self._file) or {}

    @property
    def run_id(self) -> str:
        """The id on the server. It is the key, unless a sweep's agent or the user's logger has chosen another."""
        return self.record.get("id", self.key)

    @property
    def was_logged(self) -> bool:
        """Whether W&B has ever been enabled here."""
        return self._file.parent.is_dir()

    @property
    def is_pending(self) -> bool:
        """Whether the server may lack something."""
        return self.was_logged and not self.record.get("confirmed")

    @property
    def upload_hint(self) -> str:
        """The end of each line that says that the server may lack something."""
        return f"To upload: gotu sync {shlex.quote(str(self.folder.path))}"

    def update(self, **fields: Any) -> None:
        """Change the record."""
        self.record.update(fields)
        self._file.parent.mkdir(exist_ok=True)
        write_versioned(self._file, self.record)

    def ask_server(self, settings: Any) -> Received:
        """What the server in W&B's settings has of this run."""
        from wandb.apis.public.service_api import ServiceApi

        ask: Any = ServiceApi(settings, SECONDS_FOR_AN_ANSWER).execute_graphql
        address = {"entity": self.record["entity"], "project": self.record["project"], "name": self.run_id}
        project = ask(_LAST_LINE, address)["model"] or {}
        run = project.get("bucket") or {}
        if not (tail := json.loads(run.get("historyTail") or "[]")):
            return Received()
        line = json.loads(tail[-1])
        prefix = f"{self.record['prefix']}-" if self.record.get("prefix") else ""
        if (step := f"{prefix}step") in line:
            return Received(line["_step"], line[step], {name.removeprefix(prefix) for name in line})
        # W&B's summary has a `step` too, but it is sent on its own, and may be ahead of the history or behind it.
        specs = [json.dumps({"keys": ["_step", step], "samples": line["_step"] + 1})]
        run = ask(_COLUMN, {**address, "entity": project["entity"]["name"], "specs": specs})["project"].get("run")
        steps = [each[step] for each in run["sampledHistory"][0]] if run else []
        return Received(line["_step"], max(steps, default=-1))


def _latest_id(path: Path) -> str:
    """W&B names its folders [offline-]run-DATE_TIME-ID, and adds a number to a second one of the same second."""
    names = [folder.name.removeprefix("offline-") for folder in path.glob("wandb/*run-*_*-*")]
    return max(names).split("-")[2] if names else ""
