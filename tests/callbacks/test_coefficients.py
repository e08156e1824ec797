import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import nn

from gotu_pl import DegreeCurriculum, GotuModule, InputError, SeenDomainDataModule, WalshCoefficients


class Majority(nn.Module):
    """Maj(x0, x1, x2) = (x0 + x1 + x2 - x0*x1*x2) / 2, plus a constant that starts at 1/4 and is trained."""

    def __init__(self):
        super().__init__()
        self.constant = nn.Parameter(torch.tensor(0.25))

    def forward(self, points):
        return points[:, :3].sum(1).sign() + self.constant


class Known(GotuModule):
    def build_network(self, domain):
        return Majority()


EXPECTED = {"1": 0.25, "x0": 0.5, "x1_x3": 0.0, "x0_x1_x2": -0.5}
TERMS = [1, "x0", "x3 x1", "parity(0..2)", "x0*x1^2"]


def test_coefficients_are_exact_on_an_enumerated_cube_from_before_the_first_step(train):
    model = Known()
    rows = train(model, SeenDomainDataModule(6, "x0", seen="x0 == 1"), WalshCoefficients(TERMS)).logger.rows
    assert {key: value for key, value in rows[0].items() if key.startswith("coef")} == {
        f"coef/{name}": value for name, value in EXPECTED.items()
    }
    assert rows[3]["coef/1"] == pytest.approx(model.network.constant.item(), abs=1e-6) != 0.25


def test_on_a_large_cube_they_are_those_of_the_whole_cube_with_standard_errors(train):
    data = SeenDomainDataModule(200, "x0", seen="x0 == 1 or x1 == 1", train_size=8, eval_size=4000, seed=0)
    row = train(Known(), data, WalshCoefficients(TERMS), max_epochs=1).logger.rows[0]
    for name, value in EXPECTED.items():
        assert abs(row[f"coef/{name}"] - value) < 4 * row[f"coef_se/{name}"] < 0.06


def test_they_are_logged_at_their_pace_after_each_stage_and_at_the_end(train):
    callbacks = WalshCoefficients(["x0"], every_n_epochs=4), DegreeCurriculum(2, max_epochs_per_stage=5)
    rows = train(Known(), SeenDomainDataModule(6, "parity"), *callbacks, max_epochs=11).logger.rows
    assert [epoch for epoch, row in enumerate(rows.values()) if "coef/x0" in row] == [0, 4, 5, 8, 10, 11]


def test_a_monitor_scores_each_checkpoint_by_its_own_weights(train):
    saver = ModelCheckpoint("best", monitor="coef/1", save_top_k=-1)
    train(Known(), SeenDomainDataModule(6, "3"), saver, WalshCoefficients([1]), enable_checkpointing=True)
    scores = {path: Known.load_from_checkpoint(path).network.constant.item() for path in saver.best_k_models}
    assert len(set(scores.values())) == 3
    assert {path: score.item() for path, score in saver.best_k_models.items()} == pytest.approx(scores, abs=1e-6)


@pytest.mark.parametrize(("terms", "cause"), [(["2*x0"], "not a monomial"), (["x6"], "beyond"), ("x0", "a list")])
def test_bad_terms_are_refused(terms, cause):
    with pytest.raises(InputError, match=cause):
        WalshCoefficients(terms).prepare(SeenDomainDataModule(6, "x0"))
