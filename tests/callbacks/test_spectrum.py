import itertools

import pytest
import torch

from gotu_pl import MLP


@pytest.mark.figures
def test_masses_over_time_are_the_models_and_get_their_figure(fit):
    outcome = fit("--config=callbacks/full_spectrum.yaml", "--spectrum.every_n_epochs=3")
    points = torch.tensor(list(itertools.product([1.0, -1.0], repeat=6)))
    outputs = MLP.load_from_checkpoint(outcome.folder / "checkpoints/last.ckpt")(points).detach()
    expected = [
        sum((points[:, term].prod(1) * outputs).mean().item() ** 2 for term in itertools.combinations(range(6), degree))
        for degree in range(7)
    ]
    logged = outcome.metrics.set_index("epoch")[[f"mass/{degree}" for degree in range(7)]].dropna()
    assert list(logged.index) == [0, 3, 4]
    assert list(logged.loc[4]) == outcome.summary["mass_by_degree"] == pytest.approx(expected, rel=1e-3)
    assert outcome.metrics["leakage"].iloc[-1] == outcome.summary["leakage"]
    assert (outcome.folder / "spectrum.png").exists()
    assert not (fit().folder / "spectrum.png").exists()


@pytest.mark.figures
def test_on_a_large_cube_the_degrees_within_reach_are_logged_with_errors(fit):
    outcome = fit("--spectrum={}", "--data={dimension: 40, train_size: 32, eval_size: 1000}")
    columns = {column for column in outcome.metrics if column.startswith("mass")}
    assert columns == {f"{kind}/{degree}" for kind in ("mass", "mass_se") for degree in (0, 1, 2, 38, 39, 40)}
    assert outcome.summary["mass_by_degree"][3] is None
    assert "too many monomials" in outcome.summary["notes"]["mass_by_degree"]
