"""Each folder here was written by the release that brought in its format, and must never be edited."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from gotu_pl import MLP
from gotu_pl.runs.folder import RunFolder
from gotu_pl.runs.versioned import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, workdir):
    return RunFolder(shutil.copytree(Path(__file__).with_name(f"version{request.param}"), workdir / "run"))


def test_its_model_loads_and_gives_its_summary(stored, gotu):
    summary, found = stored.summary(), json.loads(gotu("inspect", stored.path, "--json", "--largest=0").out)
    for field in ("coefficients", "mass_by_degree", "leakage"):
        assert found[field] == pytest.approx(summary[field], abs=1e-6)
    origin = MLP.load_from_checkpoint(stored.checkpoint, map_location="cpu")(torch.ones(1, 4)).item()
    assert (origin - 1) ** 2 == pytest.approx(summary["loss_by_weight"][0], abs=1e-6)


def test_it_is_recognised_and_continued_with_its_history(stored, gotu):
    rows, stages = stored.metrics.read(), stored.summary()["stages"]
    assert "already finished" in gotu("fit", "--config", stored.config, "--run_dir", stored.path).out
    summary = gotu("fit", "--ckpt_path", stored.checkpoint, "--trainer.max_epochs=6").summary
    assert stored.metrics.read()[: len(rows)] == rows
    assert (summary["epochs"], summary["stages"][0]) == (6, stages[0])
    assert [row["epoch"] for row in stored.metrics.read()] == list(range(7))
