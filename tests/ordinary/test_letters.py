"""Training and measuring on sites with unordered letters."""

import json

import numpy as np
import pytest
import torch
from torch import nn

import gotu_pl
from gotu_pl import CategoricalDataModule, GotuDataModule, GotuModule, InputError, measure_model
from gotu_pl.theory import Categorical, Polynomial, Region, Task, min_degree_interpolator
from gotu_pl.theory.table_task import TableTask

LETTERS = ["AG", "ACGT", "CGT"]
ADAM = {"optimizer": {"class_path": "torch.optim.Adam", "init_args": {"lr": 0.02}}}
MODELS = {
    "MLP": {"widths": [32], **ADAM},
    "Transformer": {"width": 16, "depth": 1, "heads": 1, "head_width": 8, "mlp_width": 16, **ADAM},
    "Recurrent": {"width": 16, **ADAM},
    "MeanField": {"width": 8, "optimizer": {"class_path": "torch.optim.Adam", "init_args": {"lr": 0.1}}},
    "RandomFeatures": {"width": 64, "solver": "min_norm"},
    "DeepLinear": {"depth": 2, "width": 8, **ADAM},
    "DiagonalLinear": {"init_scale": 0.5, **ADAM},
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow_except("MLP", "Transformer")
def test_every_network_learns_a_function_that_is_not_monotone_in_the_places(train, workdir, name):
    torch.manual_seed(0)
    data = CategoricalDataModule(3, LETTERS, "[x1 == 1] - [x1 == 2] + [x2 == 1]", unseen="x0 == 1 and x1 == 3")
    model = getattr(gotu_pl, name)(**MODELS[name])
    train(model, data, max_epochs=70, limit_val_batches=0).save_checkpoint(workdir / "last.ckpt")
    assert model.measurement().summary()["loss"]["seen"] < 0.03  # the best line in the places has over 0.6
    loaded, points = type(model).load_from_checkpoint(workdir / "last.ckpt"), data.task.domain.points()
    assert loaded.domain == data.task.domain
    torch.testing.assert_close(loaded(points), model(points))


class OneHot(nn.Linear):
    def __init__(self, domain):
        super().__init__(domain.encoded_size, 1)
        self.domain = domain

    def forward(self, points):
        return super().forward(self.domain.encode(points))


def test_a_users_network_must_not_read_the_places_as_numbers():
    class Encodes(GotuModule):
        def build_network(self, domain):
            return OneHot(domain)

    class DoesNot(GotuModule):
        def build_network(self, domain):
            return nn.Linear(domain.dimension, 1)

    domain = Categorical(3, LETTERS)
    model = Encodes().build(domain)
    expected = model.network.weight[0, [1, 2, 8]].sum() + model.network.bias
    torch.testing.assert_close(model(domain.to_points(["GAT"])), expected)
    with pytest.raises(InputError, match=r"domain\.encode"):
        DoesNot().build(domain)


def test_a_measurement_on_an_enumerated_domain_is_exact():
    task = Task(Categorical(3, LETTERS, "GCT"), "(x0 + x1*x2) % 3", "weight <= 1")
    g = min_degree_interpolator(task)
    measurement = measure_model(lambda x: 0.75 * g(x) + 0.25 * task.labels(x), task)
    mixture = 0.75 * g.polynomial + 0.25 * Polynomial.parse("(x0 + x1*x2) % 3", task.domain)
    summary = measurement.summary()
    assert summary["leakage"] == pytest.approx(0.25)
    assert summary["mass_by_degree"] == pytest.approx(mixture.mass_by_degree)
    assert summary["coefficients"] == pytest.approx(
        {name: mixture.coefficient(name) for name in summary["coefficients"]}
    )
    assert summary["loss_by_weight"][:2] == pytest.approx([0, 0])
    assert [each.value for each in measurement.influences()] == pytest.approx(mixture.influences)
    sizes = sorted(map(abs, mixture.coefficients.values()), reverse=True)
    assert [abs(each.value) for each in measurement.largest(5).values()] == pytest.approx(sizes[:5])
    assert measurement.largest(len(sizes)).unexplained.value == pytest.approx(0)


def test_a_measurement_on_a_sampled_domain_covers_the_truth():
    target = "[x0 == 1]*[x1 == 2]*4 + [x2 == 0] + 1"
    task = Task(Categorical(12, ["ACG", "ACGT"] * 6), target, "weight <= 1")
    f, measurement = Polynomial.parse(target, task.domain), measure_model(task.labels, task, eval_size=2000)
    estimates = [*measurement.mass_by_degree[:3], measurement.coefficient("x0=C*x1=G")]
    for (value, error), truth in zip(estimates, [*f.mass_by_degree[:3], f.coefficient("x0=C*x1=G")], strict=True):
        assert abs(value - truth) < 4 * error < truth
    assert measurement.leakage.estimate.value == pytest.approx(1)


def test_the_curriculum_grows_balls_around_the_reference(train):
    data = CategoricalDataModule(3, LETTERS, "x0 + x1", reference="GCT")
    stages = data.stages([0, 1, 2], queried=False)
    assert [stage.samples for stage in stages] == [1, 1 + 1 + 3 + 2, 24 - 1 * 3 * 2, 24]
    assert data.task.domain.to_letters(stages[0].region.points()).tolist() == [["G", "C", "T"]]


@pytest.mark.parametrize("group", ["cyclic", "auto"])
def test_sites_are_moved_only_where_they_have_the_same_letters(group):
    data = CategoricalDataModule(4, 3, "cyclic(x0*x1^2)", augment=group)
    points, labels = next(iter(data.train_dataloader()))
    assert data.shown.group in ("cyclic", ["cyclic"])
    assert labels.tolist() == data.task.labels(points).tolist()
    with pytest.raises(InputError, match="same letters"):
        CategoricalDataModule(3, LETTERS, "x0", augment="cyclic").draw_ahead()


def test_a_table_past_the_theorys_limit_is_trained_and_scored_on_its_rows(train):
    domain, generator = Categorical(250, 20), torch.Generator().manual_seed(0)  # more points than a float can count
    points = Region(domain).sample(4300, generator)
    labels = (points[:, 0] < 10).double()
    task = TableTask(points, labels, "t", "", domain=domain, held_out=torch.arange(4300) >= 4200)
    model, data = gotu_pl.DeepLinear(depth=1, **ADAM), GotuDataModule(task, batch_size=512, eval_size=16)
    train(model, data, max_epochs=1)
    summary = model.measurement().summary(["x0=3"])
    assert summary["loss"]["unseen"] == pytest.approx((model(points[4200:]) - labels[4200:]).square().mean().item())
    assert summary["leakage"] is None
    assert "4,096" in summary["notes"]["leakage"]


@pytest.mark.figures
def test_a_run_from_the_command_line(gotu, workdir):
    (workdir / "letters.yaml").write_text(
        "model: {class_path: gotu_pl.MLP, init_args: {widths: [8]}}\n"
        "data:\n"
        "  class_path: gotu_pl.CategoricalDataModule\n"
        "  init_args: {dimension: 3, letters: 7, target: (x0 + x1) % 7, seen: weight <= 1}\n"
        "curriculum: {threshold: 100}\n"
        "trainer:\n"
        "  max_epochs: 3\n"
        "  callbacks: [{class_path: gotu_pl.WalshCoefficients}, {class_path: gotu_pl.Spectrum}]\n"
    )
    gotu("fit", "--config", "letters.yaml")
    (path,) = workdir.rglob("summary.json")
    summary = json.loads(path.read_text())
    # On the ball the target is x0 + x1, whose mean is 6 and whose variance is twice that of 0 to 6.
    np.testing.assert_allclose(summary["theory"]["mass_by_degree"], [36, 8, 0, 0], atol=1e-9)
    assert summary["interpolator"]["x1=6"] == pytest.approx(3)


def test_interpolate_takes_the_domain(gotu):
    arguments = "--target", "[x0 == 1]*[x1 == 2] + 7*[x1 == 3]", "--seen", "weight <= 1", "--dimension", "2"
    output = gotu("interpolate", "--domain", "categorical:7", *arguments).out
    assert "7*[x1=3]" in output
    assert "x1=3: 6" in output
