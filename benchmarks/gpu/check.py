"""What only a real GPU can show, as two Markdown tables of under 10 minutes each. The exit code is 1 if a row fails.

python benchmarks/gpu/check.py [--cpu] [--only checks|timings]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import lightning
import torch
import yaml
from timings import COLUMNS, CONFIGS, NOTE, Cell, Timings, fit, require_replays
from torch import Tensor, nn

import gotu_pl
from gotu_pl.theory import BooleanCube, Task

MAIN_JOB = CONFIGS / "curriculum_parity30.yaml"
SECONDS_A_TABLE = 540
SMALL = {"widths": [32, 32], "width": 32, "depth": 2}

# Whether a check has passed, or None if it cannot run here; and what it found.
Result = tuple[bool | None, str]


class Recurrent(nn.Module):
    """A layer of each kind that TF32 applies to."""

    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.lstm, self.readout = nn.Conv1d(1, 64, 3), nn.LSTM(64, 64), nn.Linear(64, 1)

    def forward(self, points: Tensor) -> Tensor:
        """From points (n, d) to outputs (n, 1)."""
        return self.readout(self.lstm(self.convolution(points[:, None]).permute(2, 0, 1))[0][-1])


class Checks:
    """The checks on one kind of device, with their runs in a folder. With `short`, they are shrunk."""

    def __init__(self, accelerator: str, folder: Path, deadline: float, short: bool) -> None:
        self.accelerator, self.folder, self.deadline, self.short = accelerator, folder, deadline, short
        # On Apple's GPU, `auto` leaves what needs float64 to the CPU.
        self.common = {"trainer.accelerator": accelerator.replace("mps", "auto"), "wandb.mode": "disabled"}

    def __iter__(self) -> Iterator[tuple[str, Callable[[], Result]]]:
        for path in sorted(CONFIGS.glob("*.yaml")):
            yield path.name, partial(self.config, path)
        for precision in ("16-mixed", "bf16-mixed"):
            yield f"{precision}, SGD with momentum", partial(self.precision, precision)
        for path in sorted(CONFIGS.glob("*.yaml")):
            if "solver" not in yaml.safe_load(path.read_text())["model"]["init_args"]:
                yield f"{path.name}, graphed", partial(self.graphed, path, "32-true")
        for precision in ("bf16-mixed", "64-true"):
            yield f"{precision}, graphed", partial(self.graphed, CONFIGS / "transformer_small.yaml", precision)
        yield "measuring with TF32 allowed", self.tf32
        yield "a network that is too large", self.too_large
        yield "two devices against one", self.two_devices
        yield "the main job", self.main_job

    def _settings(self, path: Path) -> dict[str, Any]:
        settings: dict[str, Any] = {"data.eval_size": 64 if self.short else 256}
        if self.short:
            arguments = yaml.safe_load(path.read_text())["model"]["init_args"]
            settings |= {f"model.{key}": value for key, value in SMALL.items() if key in arguments}
            settings |= {"data.train_size": 256} | ({"optimizer.lr": 0.5} if path.stem == "mean_field" else {})
        if path.stem == "grokking":  # its frequencies need the whole domain
            del settings["data.eval_size"]
        if path.stem == "landscape":  # it needs a table
            rows = "".join(f"{''.join(each)},{row % 5 / 4}\n" for row, each in enumerate(product("ACG", repeat=3)))
            (table := self.folder / "table.csv").write_text(f"variant,label\n{rows}")
            settings |= {"data.path": str(table), "data.reference": "AAA", "data.radius": 2}
        return settings

    def config(self, path: Path) -> Result:
        """Train and resume, then measure the same weights on the CPU."""
        settings, steps = self._settings(path), 2 if self.short else 20
        printed = self._fit(path, path.stem, {**settings, "trainer.max_steps": steps})[1]
        run = self._fit(path, path.stem, {**settings, "trainer.max_steps": 2 * steps})[0]
        loss, on_a_cpu = run.summary["loss"]["full"], run.measurement.summary()["loss"]["full"]
        place = printed.partition("parameters, on ")[2].partition(".")[0]
        agrees = abs(loss - on_a_cpu) <= 1e-4 * on_a_cpu + 1e-7
        return agrees, f"{place}: loss {loss:.6g} at step {run.summary['steps']}; a CPU measures {on_a_cpu:.6g}"

    def graphed(self, path: Path, precision: str) -> Result:
        """Train and resume with replays, none of which may differ from the eager step that it is compared with."""
        if self.accelerator != "cuda":
            return None, "only CUDA has graphs"
        settings = self._settings(path) | {"trainer.strategy": "graphed", "trainer.precision": precision}
        settings |= {"stop_at_loss": None, "trainer.max_epochs": -1}
        steps = 640 if path.stem == "length_parity" else 60  # each of its 40 lengths needs a graph
        for most in (steps, 2 * steps):
            run, printed = self._fit(path, f"{path.stem}-{precision}", {**settings, "trainer.max_steps": most})
            counts = require_replays(printed)
        return run.summary["status"] != "diverged", f"after resuming, {counts}"

    def precision(self, precision: str) -> Result:
        """Large labels overflow the first scaled gradients, so that the loss scaler skips the first steps."""
        settings = {"data.dimension": 10, "data.target": "10*x0*x1", "model.widths": [64, 64], "optimizer.lr": 0.001}
        settings |= {"optimizer.momentum": 0.9, "trainer.max_epochs": 30, "stop_at_loss": None}
        mixed, plain = (
            self._fit(CONFIGS / "mlp.yaml", each, {**settings, "trainer.precision": each})[0].summary["loss"]["seen"]
            for each in (precision, "32-true")
        )
        return mixed is not None and mixed < 2 * plain, f"seen loss {mixed}; in float32 {plain}"

    def tf32(self) -> Result:
        """TF32 would leave errors near 1e-4 of the outputs' size, and float32 leaves them near 1e-7."""
        torch.manual_seed(0)
        network, task = Recurrent(), Task(BooleanCube(10), "x0")
        exact = gotu_pl.measure_model(network.double(), task).outputs
        torch.set_float32_matmul_precision("high")
        try:
            outputs = gotu_pl.measure_model(network.float().to(self.accelerator), task).outputs
        finally:
            torch.set_float32_matmul_precision("highest")
        error = float((outputs - exact).abs().max() / exact.abs().max())
        return error < 1e-5, f"outputs within {error:.1e} of float64's"

    def too_large(self) -> Result:
        """On CUDA, the weights take 2 GB and a batch of activations 275 GB."""
        widths = [2**25] if self.accelerator == "cuda" else [2**22, 2**22]
        try:
            self._fit(CONFIGS / "mlp.yaml", "large", {"model.widths": widths})
        except gotu_pl.InputError as error:
            return "memory" in str(error) and not (self.folder / "large").exists(), str(error).splitlines()[0]
        return False, "it was not refused"

    def two_devices(self) -> Result:
        """In float64, a short run has the stages and the loss of one process."""
        if not self.short and torch.cuda.device_count() < 2:
            return None, "this machine has one GPU"
        settings = {"data.dimension": 10, "data.train_size": 512, "trainer.precision": 64, "trainer.max_steps": 200}
        one = self._fit(MAIN_JOB, "one", settings)[0].summary
        two = self._command("two", {**settings, "trainer.devices": 2})
        difference = abs(one["loss"]["full"] - two["loss"]["full"])
        steps = [[stage["steps"] for stage in each["stages"]] for each in (one, two)]
        alike = steps[0] == steps[1] and difference < 1e-6
        return alike, f"{len(two['stages'])} stages against {len(one['stages'])}; the losses differ by {difference:.1e}"

    def main_job(self) -> Result:
        """The whole command, from its start to its figures. The short form has 8 bits in place of 30."""
        began = time.monotonic()
        summary = self._command("main", {"data.dimension": 8, "data.train_size": 1024} if self.short else {})
        status, accuracy, seconds = summary["status"], summary["accuracy"]["full"], time.monotonic() - began
        found = f"{status} in {summary['steps']:,} steps and {seconds:.0f} s, accuracy {accuracy:.2%}"
        return status == "converged" and accuracy >= 0.99, found

    def _fit(self, config: Path, name: str, settings: dict[str, Any]) -> tuple[Any, str]:
        return fit(config, {**self.common, **settings}, self.folder / name)

    def _command(self, name: str, settings: dict[str, Any]) -> dict[str, Any]:
        settings = {"config": MAIN_JOB, **self.common, **settings, "run_dir": self.folder / name}
        command = [sys.executable, "-m", "gotu_pl", "fit", *(f"--{key}={value}" for key, value in settings.items())]
        subprocess.run(command, stdout=subprocess.DEVNULL, timeout=self.deadline - time.monotonic(), check=True)
        return gotu_pl.load_run(self.folder / name).summary


def attempt(check: Callable[[], Result], deadline: float) -> Result:
    if time.monotonic() > deadline:
        return False, "no time was left"
    try:
        return check()
    except Exception as error:
        return False, f"{type(error).__name__}: {' '.join(str(error).split())[-200:]}"


def table_of_checks(checks: Checks) -> tuple[list[str], bool]:
    """Its lines, and whether a row has failed."""
    rows, failed = ["| check | result | seconds | found |", "| --- | --- | --- | --- |"], False
    for name, check in checks:
        print(f"Checking {name}", file=sys.stderr)
        began = time.monotonic()
        passed, found = attempt(check, checks.deadline)
        verdict = {True: "passed", False: "FAILED", None: "not run"}[passed]
        rows.append(f"| {name} | {verdict} | {time.monotonic() - began:.0f} | {found.replace('|', '/')} |")
        failed |= passed is False
    return rows, failed


def table_of_timings(timings: Timings) -> tuple[list[str], bool]:
    """Its lines, and whether a cell has failed. No time is too long to pass."""

    def measure(cell: Cell) -> Result:
        return (None, "") if cell is None else attempt(lambda: (True, f"{cell():.3f}"), timings.deadline)

    rows, failed = [f"| timing | {' | '.join(COLUMNS)} |", "| --- " * (len(COLUMNS) + 1) + "|"], False
    for name, cells in timings:
        print(f"Timing {name}", file=sys.stderr)
        results = list(map(measure, cells))
        texts = ["FAILED: " * (passed is False) + found.replace("|", "/") for passed, found in results]
        rows.append(f"| {name} | {' | '.join(texts)} |")
        failed |= any(passed is False for passed, _ in results)
    return [*rows, "", NOTE], failed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--cpu", action="store_true", help="try this script in short form, which shows nothing of a GPU"
    )
    parser.add_argument("--only", choices=("checks", "timings"), help="make one of the two tables")
    options = parser.parse_args()
    if options.cpu:
        accelerator, machine = "cpu", "NO GPU: the short form on a CPU"
    elif torch.cuda.is_available():
        accelerator, machine = "cuda", f"{torch.cuda.device_count()} × {torch.cuda.get_device_name()}"
    elif torch.backends.mps.is_available():
        accelerator, machine = "mps", "Apple's GPU"
    else:
        print(f"torch {torch.__version__} finds no GPU, so nothing was checked. --cpu tries this script without one.")
        return 2
    heading = f"{machine}, {os.cpu_count()} cores, torch {torch.__version__}, Lightning {lightning.__version__}"
    print(f"\n{heading}")
    failed = False
    for name, kind, make_table in [("checks", Checks, table_of_checks), ("timings", Timings, table_of_timings)]:
        if options.only in (None, name):
            with tempfile.TemporaryDirectory() as folder:
                deadline = time.monotonic() + SECONDS_A_TABLE
                rows, has_failed = make_table(kind(accelerator, Path(folder), deadline, options.cpu))
            print("", *rows, sep="\n", flush=True)
            failed |= has_failed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
