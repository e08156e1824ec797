"""The parts of `make gpu-check` that need CUDA graphs, in short form on the simulated device. No time is judged."""

from pathlib import Path

import pytest

SCRIPT = """
import math, pathlib, sys, pytest
sys.path.insert(0, {folder!r})
import check, timings
from simulated_graphs import Cuda

place = "cuda", pathlib.Path.cwd(), math.inf, True
checks, timed = check.Checks(*place), timings.Timings(*place)
passed, found = checks.graphed(check.CONFIGS / "diagonal_linear.yaml", "32-true")
assert passed and "were replayed" in found, found
with pytest.raises(RuntimeError, match="eagerly.*bf16-true"):
    checks.graphed(check.CONFIGS / "diagonal_linear.yaml", "bf16-true")
for job in timings.JOBS:
    before = Cuda.replays
    timed.bare_step(job, "sim")
    assert Cuda.replays == before + 3
before = Cuda.replays
timed.step("the mean-field model", "cuda", "graphed")
assert Cuda.replays == before + (20 - 8) + (30 - 8)
print("done")
"""


@pytest.mark.slow
def test_its_graphed_rows_replay_and_fail_where_a_run_goes_on_eagerly(simulate):
    folder = str(Path(__file__).parents[2] / "benchmarks/gpu")
    assert simulate("cuda", SCRIPT.format(folder=folder))[0].endswith("done\n")
