import math

import pytest
import torch
from torch import nn

from gotu_pl import (
    DegreeCurriculum,
    GotuModule,
    InputError,
    LimitError,
    RealDataModule,
    RootsOfUnityDataModule,
    WalshCoefficients,
)

POSTER = {"target": "x0*x1", "seen": "(x0 - 1)*(x1 - 1) == 0"}
TERNARY = [-1, 0, 1]
F_INT = {"x0": 0.5, "x1": 0.5, "x0^2": -0.5, "x0*x1": 0.5, "x1^2": -0.5, "x0^2*x1^2": 0.5}


class Minimum(nn.Module):
    def __init__(self):
        super().__init__()
        self.constant = nn.Parameter(torch.zeros(()))

    def forward(self, points):
        return points[:, :2].amin(1) + self.constant


class Known(GotuModule):
    def build_network(self, domain):
        return Minimum()


@pytest.mark.parametrize("dimension", [2, 15])
def test_the_callback_finds_the_posters_f_int_in_the_minimum(train, dimension):
    data = RealDataModule(dimension, alphabet=TERNARY, train_size=8, eval_size=200, **POSTER)
    expected = F_INT | {"1": 0, "x0^2*x1": 0}
    row = train(Known(), data, WalshCoefficients(list(expected)), max_epochs=1).logger.rows[0]
    assert {name: row[f"coef/{name.replace('*', '_')}"] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_enumerated_samples_are_the_seen_set_in_double_precision():
    points, labels = RealDataModule(2, "x0 + x1", [0.1, 0.2, 0.3], seen="x0 + x1 == 0.3").sample
    assert (sorted(points.tolist()), labels.dtype) == ([[0.1, 0.2], [0.2, 0.1]], torch.float64)
    points, labels = RootsOfUnityDataModule(2, "weight + x0*x1", 4, unseen="x0 != i").sample
    assert (points.dtype, labels.dtype) == (torch.complex128, torch.complex128)
    assert set(labels.tolist()) == {1 + 1j, 1, 2 - 1j, 3}


def test_gaussian_inputs_need_a_sample_size():
    with pytest.raises(LimitError, match=r"infinitely many points.*Set train_size"):
        RealDataModule(2, "x0").sample  # noqa: B018


@pytest.mark.parametrize("access", ["random", "query"])
@pytest.mark.parametrize(
    "make", [lambda: RealDataModule(5, "x0", TERNARY, "x0 == 1"), lambda: RootsOfUnityDataModule(5, "x0", 3, "x0 == 1")]
)
def test_the_curriculums_balls_count_the_coordinates_that_differ_from_one(make, access):
    curriculum = DegreeCurriculum(1, access=access)
    curriculum.prepare(make())
    sizes = [sum(math.comb(4, k) * 2**k for k in range(radius + 1)) for radius in range(1, 5)]
    assert [(stage.radius, stage.samples) for stage in curriculum.plan] == list(enumerate(sizes, start=1))


@pytest.mark.parametrize("alphabet", [None, [0, 2]])
def test_balls_are_refused_where_they_have_no_meaning_but_other_stages_are_not(alphabet):
    data = RealDataModule(3, "x0", alphabet, train_size=50, seed=0)
    with pytest.raises(InputError, match=r"curriculum: .* with the letter 1"):
        DegreeCurriculum().prepare(data)
    curriculum = DegreeCurriculum(stages=["x0 > 1"])
    curriculum.prepare(data)
    assert [stage.samples for stage in curriculum.plan] == [int((data.sample[0][:, 0] > 1).sum()), 50]


@pytest.mark.figures
def test_a_gaussian_run_with_fresh_points_has_the_summary_and_figures_of_any_other(fit, gotu, workdir):
    (workdir / "task.yaml").write_text(
        "class_path: RealDataModule\n"
        "init_args: {dimension: 3, target: x0*x1^2, seen: x0 == 1, train_size: 64, resample: true, eval_size: 500}\n"
    )
    outcome = fit("--data", "task.yaml", "--spectrum.every_n_epochs", 2)
    assert outcome.summary["interpolator"] == pytest.approx({"1": 1, "He2(x1)": 2**0.5})
    assert list(outcome.summary["coefficients"]) == ["1", "x0", "He2(x1)", "x0*He2(x1)"]
    assert {"coef/x0_He2(x1)", "mass/6", "leakage"} <= set(outcome.metrics.columns)
    assert {path.stem for path in outcome.folder.glob("*.png")} == {"losses", "coefficients", "spectrum"}
    assert "He3(x2)" in gotu("inspect", outcome.folder, "--terms", "He3(x2)").out
