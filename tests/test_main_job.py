"""The shipped 30-parity configs, in full, as a newcomer runs them."""

import torch
import yaml

from gotu_pl import MLP


def test_the_curriculum_learns_30_parity_and_plain_steps_do_not(gotu_process, gotu):
    outcome = gotu_process("fit", "--config", "configs/curriculum_parity30.yaml")
    summary = outcome.summary
    assert (outcome.code, outcome.err) == (0, "Using the packaged configs/curriculum_parity30.yaml.\n")
    assert "wandb sync" in outcome.out
    assert summary["status"] == "converged"
    assert summary["stages"][-1]["samples"] == 100_000
    assert summary["accuracy"]["full"] >= 0.99
    assert summary["loss"]["full"] <= 0.03

    points = torch.randint(2, (50_000, 30), generator=torch.Generator().manual_seed(123)) * 2.0 - 1
    outputs = MLP.load_from_checkpoint(outcome.folder / "checkpoints/last.ckpt", map_location="cpu")(points)
    assert (outputs.sign() == points.prod(1)).float().mean() >= 0.99

    control = ["--config=configs/no_curriculum_parity30.yaml", "--wandb.mode=disabled"]
    plain = gotu("fit", *control, "--trainer.max_steps=3000").summary  # benchmarks/main_job.py gives it as many
    assert plain["loss"]["full"] > 0.9 > 0.3 > outcome.metrics.query("step <= 3000")["loss/train"].iloc[-1]


def test_the_control_differs_only_in_the_curriculum_and_the_pace_of_measuring(gotu):
    with_it, without = (
        yaml.safe_load(gotu("fit", "--config", f"configs/{name}_parity30.yaml", "--print_config").out)
        for name in ("curriculum", "no_curriculum")
    )
    assert {key for key in with_it if with_it[key] != without[key]} == {"curriculum", "coefficients", "trainer"}
