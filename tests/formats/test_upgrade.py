"""What format 1 left unsaid, or said wrongly, as it is read today."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import gotu_pl

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("folder", "cause"),
    [
        ("version1", "budget"),
        ("version1_more_fields/stopped", "callback"),
        ("version1_more_fields/window", "signal"),
    ],
)
def test_a_stored_run_gets_its_cause(folder, cause):
    assert gotu_pl.load_run(HERE / folder).summary["cause"] == cause


def test_the_first_release_gets_fitted_from_its_doubt_about_the_leakage():
    summary = gotu_pl.load_run(HERE / "version1_kinds/subclass").summary
    assert (summary["fitted"], summary["shown"]) == (False, None)


@pytest.mark.parametrize(("seen_loss", "fitted"), [(0.9, False), (0.04, True)])
def test_a_stored_fit_is_withdrawn_where_the_labels_variance_refutes_it(workdir, seen_loss, fitted):
    path = shutil.copytree(HERE / "version1_more_fields/importing", workdir / "run") / "summary.json"
    stored = json.loads(path.read_text()) | {"fitted": True, "leakage_reliable": True}
    stored["theory"]["target_mass_by_degree"][0] = 100  # as for the target 10 + x0*x1
    stored["loss"]["seen"] = seen_loss
    path.write_text(json.dumps(stored))
    summary = gotu_pl.load_run("run").summary
    assert (summary["fitted"], summary["leakage_reliable"]) == (fitted, fitted)


def test_an_optimizer_that_was_fused_unasked_goes_on_as_torchs_own(gotu, workdir):
    def fused():
        return torch.load("run/checkpoints/last.ckpt")["optimizer_states"][0]["param_groups"][0]["fused"]

    shutil.copytree(HERE / "version1_more_fields/augmented", workdir / "run")
    assert fused() is True
    assert gotu("fit", "--ckpt_path=run/checkpoints/last.ckpt").summary["epochs"] == 6
    assert fused() is None


@pytest.mark.parametrize(("unseen_share", "reliable"), [(0.1, False), (0, True)])
def test_a_stored_leakage_is_not_reliable_after_augmentation_into_the_unseen_set(workdir, unseen_share, reliable):
    path = shutil.copytree(HERE / "version1_more_fields/importing", workdir / "run") / "summary.json"
    stored = json.loads(path.read_text()) | {"fitted": True, "leakage_reliable": True}
    stored["augmentation"] = {"group": "cyclic", "points": 100, "unseen_share": unseen_share}
    stored["loss"]["seen"] = 0.001
    path.write_text(json.dumps(stored))
    assert gotu_pl.load_run("run").summary["leakage_reliable"] is reliable
