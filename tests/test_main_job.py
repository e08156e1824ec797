"""The shipped 30-parity configs, in full, as a newcomer runs them."""

import pytest
import torch
import yaml

from gotu_pl import MLP


def test_the_curriculum_learns_30_parity(gotu_process):
    outcome = gotu_process("fit", "--config", "configs/curriculum_parity30.yaml")
    summary = outcome.summary
    assert (outcome.code, outcome.err) == (0, "Using the packaged configs/curriculum_parity30.yaml.\n")
    assert "gotu sync" in outcome.out
    assert summary["status"] == "converged"
    assert summary["stages"][-1]["samples"] == 100_000
    assert summary["accuracy"]["full"] >= 0.995
    assert summary["loss"]["full"] <= 0.02

    points = torch.randint(2, (50_000, 30), generator=torch.Generator().manual_seed(123)) * 2.0 - 1
    outputs = MLP.load_from_checkpoint(outcome.folder / "checkpoints/last.ckpt", map_location="cpu")(points)
    assert (outputs.sign() == points.prod(1)).float().mean() >= 0.99
    assert (outcome.folder / "front.png").is_file()


@pytest.mark.slow
def test_as_many_plain_steps_as_the_curriculum_needs_do_not_learn_it(gotu):
    job = "fit", "--config=configs/curriculum_parity30.yaml", "--wandb.mode=disabled"
    summary = gotu(*job).summary
    plain = gotu(*job, "--curriculum=null", "--trainer.max_steps", summary["steps"]).summary
    assert (summary["status"], plain["steps"], plain["loss"]["full"] > 0.9) == ("converged", summary["steps"], True)


@pytest.mark.parametrize(
    "override",
    [
        "--optimizer.amsgrad=true --optimizer.betas=[0.8,0.9] --optimizer.fused=false --optimizer.eps=1e-6",
        "--optimizer=SGD --optimizer.momentum=0.5 --lr_scheduler=ReduceLROnPlateau",
        "--model=RandomFeatures --model.width=8 --model.solver=line_search",
        "--curriculum.access=query --curriculum.radii=[2,4] --trainer.precision=bf16-mixed",
    ],
)
def test_what_overrides_the_papers_recipe_overrides_the_fast_one(gotu, override):
    small = "--data.train_size=500 --data.eval_size=50 --trainer.max_steps=3 --wandb.mode=disabled"
    assert gotu("fit", "--config=configs/curriculum_parity30.yaml", *f"{small} {override}".split()).code == 0


def test_the_papers_control_differs_only_in_the_curriculum_and_the_pace_of_measuring(gotu):
    with_it, without = (
        yaml.safe_load(gotu("fit", "--config", f"configs/{name}.yaml", "--print_config").out)
        for name in ("curriculum_parity30_adam", "no_curriculum_parity30")
    )
    assert {key for key in with_it if with_it[key] != without[key]} == {"curriculum", "coefficients", "trainer"}
