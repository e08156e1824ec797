"""One run of a sweep, as a worker process or a Slurm task carries it out."""

import gc
import os
import sys
import time
import traceback
from collections.abc import Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gotu_pl.errors import FolderBusy, InputError, RunError
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.running.gpus import is_out_of_gpu_memory


@dataclass(frozen=True)
class Job:
    """All that another process needs for a run.

    Args:
        folder: The study's folder.
        name: The run's folder within it.
        key: The name of its complete config there.
        seed: Its seed.
        digest: The identity that the config had when it was checked.
        study: The study's `name` and `scale`, and the run's `point` and `label`.
        directory: The sweep's current folder.
        import_paths: Where the user's modules were found.
        uses_gpu: Whether its Trainer takes a CUDA device on the machine that planned it.
    """

    folder: StudyFolder
    name: str
    key: str
    seed: int
    digest: str
    study: Mapping[str, Any]
    directory: Path
    import_paths: Sequence[str]
    uses_gpu: bool = False

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.study["name"], self.study["label"], f"seed {self.seed}"]))

    def __call__(self) -> bool:
        """Train or resume, and return whether a GPU ran out of memory. Output and failures go to the study's logs."""
        import torch

        ran_out = False
        os.chdir(self.directory)
        sys.path[:] = dict.fromkeys([*self.import_paths, *sys.path])
        self.folder.failure(self.name).unlink(missing_ok=True)
        with self.folder.log(self.name).open("a", encoding="utf-8", buffering=1) as log:
            try:
                with redirect_stdout(log), redirect_stderr(log):
                    self._fit()
            except FolderBusy as error:  # no failure of the run, which the other command will finish
                print(error, file=log)
            except (InputError, RunError) as error:
                print(error, file=log)
                self.fail(str(error))
                ran_out = is_out_of_gpu_memory(error)
            except Exception as error:
                traceback.print_exc(file=log)
                self.fail(f"{type(error).__name__}: {error}")
                ran_out = is_out_of_gpu_memory(error)
        gc.collect()  # a Trainer and its model refer to each other, and may hold a GPU's memory
        # After a failure the process ends, and CUDA might only raise the same error again.
        if not self.folder.failure(self.name).exists():
            torch.cuda.empty_cache()  # for the other workers on this GPU. It opens none
        return ran_out

    def fail(self, reason: str) -> None:
        """Record why this attempt failed."""
        self.folder.failure(self.name).write_text(reason + "\n", encoding="utf-8")

    def _fit(self) -> None:
        from gotu_pl.config.parser import GotuCLI
        from gotu_pl.experiment.quiet import quiet_frameworks
        from gotu_pl.experiment.training import Training

        started, run_dir = time.perf_counter(), self.folder.run(self.name).path
        arguments = [f"--config={self.folder.config(self.key)}", f"--seed_everything={self.seed}"]
        with quiet_frameworks():
            cli = GotuCLI([*arguments, f"--run_dir={run_dir}"])
            training = Training(cli, started, self.study)
            if training.identity.digest != self.digest:
                raise InputError("A file that this run names has changed since the sweep began. Start it again.")
            training.run()
