"""The paper's findings, through the shipped configs, hurried where they take more than seconds."""

import pytest

QUIET = ["--wandb.mode=disabled", "--trainer.accelerator=cpu"]
RARELY = ["--trainer.check_val_every_n_epoch=1000", "--coefficients.every_n_epochs=1000"]


@pytest.fixture
def shipped(gotu):
    return lambda name, *options: gotu("fit", f"--config=configs/{name}.yaml", *QUIET, *RARELY, *options).summary


@pytest.mark.slow
def test_relu_features_leak_as_equation_15_says(shipped):
    summary = shipped("random_features", "--optimizer.lr=0.00004", "--trainer.max_epochs=10")
    assert summary["leakage"] == pytest.approx(0.076, abs=0.015)


@pytest.mark.slow
def test_the_mean_field_network_leaks_about_a_third(shipped):
    summary = shipped("mean_field", "--trainer.max_epochs=1", "--model.width=16384", "--optimizer.lr=250")
    assert summary["leakage"] == pytest.approx(0.36, abs=0.03)


def test_a_diagonal_network_meets_remark_21(shipped):
    summary = shipped("diagonal_linear", "--optimizer.lr=0.005")
    assert summary["status"] == "converged"
    assert summary["loss"]["unseen"] == pytest.approx(4 * 1**2, rel=0.05)


@pytest.mark.slow
def test_a_smaller_scale_moves_the_bias_to_the_last_layer(shipped):
    options = ["--optimizer.lr=0.001", "--data.train_size=1024"]
    large, small = (shipped("deep_linear", f"--model.init_scale={scale}", *options) for scale in (1, 0.25))
    for summary in (large, small):
        assert sum(summary["diagnostics"][f"bias/layer{n}"] for n in (1, 2, 3, 4)) == pytest.approx(1, abs=0.02)
    assert abs(small["diagnostics"]["bias/layer1"]) < 0.1 < 0.5 < large["diagnostics"]["bias/layer1"]
    assert small["diagnostics"]["bias/layer4"] > 0.5
