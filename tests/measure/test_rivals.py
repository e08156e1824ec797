import copy
import json
from pathlib import Path

import pytest
import torch
from torch import nn

from gotu_pl import InputError, load_run, measure_model
from gotu_pl.runs.findings import finding_phrases
from gotu_pl.studies.spec.checks import check_rivals
from gotu_pl.theory import BooleanCube, Gaussian, Task, read_predictor
from gotu_pl.theory.predictors.names import SHIPPED
from gotu_pl.theory.table_task import TableTask

F2 = {"target": "x0*x1", "seen": "x0 == 1 or x1 == 1"}
MINE = """
import torch
from torch import nn
from gotu_pl import GotuModule

class Least(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, x):
        return torch.minimum(x[:, 0], x[:, 1]) * self.scale

class MinusOne(GotuModule):
    def build_network(self, domain):
        return Least()

def kernel(a, b):
    return (1 + a @ b.T) ** 2

def broken(task):
    return lambda x: 1 / 0
"""


def minus_one(x):
    return torch.minimum(x[:, 0], x[:, 1])


@pytest.mark.parametrize("dimension", [6, 40])
def test_distances_on_f2_are_those_of_constants(dimension):
    """On its unseen set these predict -3, 1, 0, -1/3, -1 and 1."""
    found = measure_model(minus_one, Task(BooleanCube(dimension), **F2), eval_size=256).rivals()
    values = {"min_degree": -3, "target": 1, "zero": 0, "constant": -1 / 3, "nearest": -1, "min_l1": 1}
    for name, value in values.items():
        rival = found[name]
        scores = rival.distance.value, rival.unseen_loss.value, rival.leakage.value
        assert scores == pytest.approx(((value + 1) ** 2, (value - 1) ** 2, (value + 3) / 4), abs=1e-9)
        assert (rival.distance.error > 0) == (dimension == 40)
    assert list(found)[:3] == ["nearest", "constant", "zero"]
    assert (found["target"].tied_with, found["zero"].tied_with) == (("min_l1",), ())
    assert list(found)[-1] == "empirical_ntk"
    assert found["empirical_ntk"].distance is None
    assert "start=" in found["empirical_ntk"].note


def test_outside_a_large_ball_the_interval_holds_the_exact_distance():
    task = Task(BooleanCube(30), "parity", "weight <= 10")
    found = measure_model(task.labels, task).rivals(["min_degree", "zero"])
    far = found["min_degree"]
    assert far.unseen_loss.error == 0
    assert far.distance.value == pytest.approx(far.unseen_loss.value, abs=3 * far.distance.error + 1e-6)
    assert found["zero"].distance.value == pytest.approx(1)


@pytest.mark.parametrize(("dimension", "radius"), [(8, 4), (30, 10)])
def test_points_at_which_a_model_fails_are_left_out(dimension, radius):
    task = Task(BooleanCube(dimension), "parity + x0*x1", f"weight <= {radius}")
    theory = read_predictor("ntk").predict(task)

    def failing(function):
        return measure_model(lambda x: function(x).where(x[:, :5].sum(1) > -5, torch.nan), task, eval_size=2000)

    assert failing(theory).rivals("ntk")["ntk"].distance.value == 0
    assert failing(lambda x: theory(x) + 2).rivals("ntk")["ntk"].distance.value == pytest.approx(4, abs=0.01)
    if dimension == 8:
        answered = theory(points := task.unseen.points())[points[:, :5].sum(1) > -5]
        assert failing(theory).summary()["on_unseen"]["mean"] == pytest.approx(answered.mean().item())


def test_what_is_not_defined_has_its_reason():
    everything = measure_model(minus_one, Task(BooleanCube(3), "x0")).rivals("zero")
    assert "Every point" in everything["zero"].note
    short = measure_model(minus_one, Task(BooleanCube(40), "parity", "weight <= 30"), max_queries=300)
    assert "max_queries" in short.rivals("zero")["zero"].note
    real = measure_model(lambda x: x[:, 0], Task(Gaussian(2), "1", "x0 == 1"), eval_size=64)
    assert "finite domains" in real.rivals("nearest")["nearest"].note
    points = BooleanCube(3).points()[:4]
    table = measure_model(minus_one, TableTask(points, minus_one(points).double(), "a table", "")).rivals()
    assert (table["nearest"].distance.value, table["nearest"].unseen_loss) == (0, None)
    assert "no target" in table["target"].note


@pytest.mark.parametrize("scale", [1, 300])
def test_a_network_is_nearest_to_its_own_tangent_kernel_only_if_it_is_lazy(scale):
    """Scaling the outputs up, and the rate down by the square, makes training lazy (Chizat, Oyallon and Bach)."""

    class Scaled(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = nn.Sequential(nn.Linear(4, 32), nn.Softplus(4), nn.Linear(32, 1)).double()
            self.first = copy.deepcopy(self.net).requires_grad_(False)

        def forward(self, x):
            return scale * (self.net(x) - self.first(x))[:, 0]

    torch.manual_seed(0)
    task, model = Task(BooleanCube(4), **F2), Scaled()
    start, points = copy.deepcopy(model), task.seen.points().double()
    optimizer = torch.optim.SGD(model.net.parameters(), lr=0.05 / scale**2, momentum=0.97)
    for _ in range(1500):
        optimizer.zero_grad()
        (loss := (model(points) - task.labels(points)).square().mean()).backward()
        optimizer.step()
    assert loss < 1e-5
    found = measure_model(model, task).rivals(start=start)
    assert (found["empirical_ntk"].distance.value < 1e-3) == (scale > 1)
    assert scale == 1 or next(iter(found)) == "empirical_ntk"


def test_a_constant_is_reported_in_words(gotu, fit):
    Path("mine.py").write_text(MINE)
    folder = fit("--model=mine.MinusOne", "--optimizer.lr=0").folder
    assert "On the unseen set the model is the constant -1." in gotu("inspect", folder).out
    assert "predicted by nearest and empirical_ntk, which are tied" in gotu("inspect", folder, "--rivals").out
    assert not measure_model(lambda x: x[:, 2] / 5 - 1, Task(BooleanCube(4), **F2)).summary()["on_unseen"]["constant"]


@pytest.mark.figures
def test_a_study_reports_it_too(gotu, tiny, monkeypatch, no_workers):
    monkeypatch.setattr("gotu_pl.experiment.training.draw_figures", lambda *_: [])
    Path("mine.py").write_text(MINE)
    study = f"base: {tiny}\nseeds: 2\nfigure: {{kind: rivals}}\ntable: rivals.min_degree.distance\n"
    Path("study.yaml").write_text(study)
    sweep = "sweep", "--config=study.yaml", "--out=out", "--model=mine.MinusOne"
    assert "rivals: [min_degree]" in gotu(*sweep).err
    outcome = gotu(*sweep, "--rivals=min_degree, target, min_l1")
    for text in (outcome.out, Path("out/report.html").read_text()):
        assert "the model is the constant -1, and is best predicted by min_degree" in text
    assert Path("out/figure1.pdf").exists()
    assert "distance to min\\_degree & runs \\\\\n\\hline\n4 $\\pm$ 0" in Path("out/table.tex").read_text()


def test_a_study_may_name_a_predictors_scores_on_a_table():
    check_rivals(["rivals.ntk.r2", "rivals.my.kernel.rank_correlation"], {"ntk", "my.kernel"})
    with pytest.raises(InputError, match="one of: distance, unseen_loss, leakage, r2, rank_correlation"):
        check_rivals(["rivals.ntk.r3"], {"ntk"})


@pytest.mark.figures
def test_the_config_key_reaches_the_summary_the_figure_and_wandb(fit, gotu, records):
    Path("mine.py").write_text(MINE)
    outcome = fit("--rivals=[all, mine.kernel, mine.broken]", "--wandb.mode=offline")
    rivals, notes = outcome.summary["rivals"], outcome.summary["notes"]
    assert set(rivals) == {*SHIPPED, "mine.kernel", "mine.broken"}
    assert (rivals.pop("mine.broken"), "ZeroDivisionError" in notes["rivals.mine.broken"]) == (None, True)
    distances = [round(rival["distance"], 9) for rival in rivals.values()]
    assert distances == sorted(distances)
    assert rivals["target"]["distance"] == pytest.approx(outcome.summary["loss"]["unseen"])
    assert (outcome.folder / "rivals.png").exists()
    sent = "".join(str(record) for record in records(next(outcome.folder.glob("wandb/offline-run-*"))))
    assert all(key in sent for key in ("figures/rivals", "tables/rivals", "mine.kernel"))
    Path("mine.py").unlink()  # the folder has its own copy
    again = json.loads(gotu("inspect", outcome.folder, "--json").out)["rivals"]
    assert again["mine.kernel"]["distance"] == pytest.approx(rivals["mine.kernel"]["distance"])


def test_the_first_weights_come_back_from_the_seed_and_are_checked(fit):
    """One step of rate 0 leaves the first weights in the checkpoint."""
    untrained = load_run(fit("--optimizer.lr=0", "--seed_everything=3").folder).model
    run = load_run(fit("--seed_everything=3").folder)
    own, given = (run.measurement.rivals("empirical_ntk", start=start)["empirical_ntk"] for start in (None, untrained))
    assert own.distance.value == pytest.approx(given.distance.value)
    config = run.folder / "config.yaml"
    config.write_text(config.read_text().replace("seed_everything: 3", "seed_everything: 4"))
    assert "no longer gives its first weights" in run.measurement.rivals("empirical_ntk")["empirical_ntk"].note


@pytest.mark.parametrize(
    "data",
    [
        "{dimension: 4, auxiliary: [x2, x2*x3]}",
        "{class_path: LengthDataModule, target: parity, seen: x0 == 1, train_lengths: 2..3, test_lengths: [5], "
        "dimension: 4, train_size: 8, running: true}",
    ],
    ids=["auxiliary", "running"],
)
def test_the_first_weights_come_back_with_further_outputs_and_lengths(fit, data):
    """The run does not move, so its own weights are the first ones. A linearisation fits the main target."""
    outcome = fit(f"--data={data}", "--model=Recurrent", "--optimizer.lr=0", "--rivals=empirical_ntk")
    run = load_run(outcome.folder)
    function, seen = read_predictor("empirical_ntk", run.model).predict(run.task), run.task.seen.points()
    assert function(seen).tolist() == pytest.approx(run.task.labels(seen).tolist(), abs=1e-3)
    loss = (function(unseen := run.task.unseen.points()) - run.task.labels(unseen)).square().mean()
    assert outcome.summary["rivals"]["empirical_ntk"]["unseen_loss"] == pytest.approx(loss.item())


@pytest.mark.parametrize("value", ["[ntk, nearst]", "3", "{ntk: 3}", "[ntk: 3]"])
def test_bad_rivals_are_refused_before_there_is_a_folder(fit, value):
    outcome = fit(f"--rivals={value}")
    assert (outcome.code, "rivals must" in outcome.err or "mean 'nearest'" in outcome.err, Path("runs").exists()) == (
        2,
        True,
        False,
    )


def test_interpolate_gives_a_predictor_alone(gotu):
    task = "interpolate", "--target=x0*x1", "--seen=x0 == 1 or x1 == 1"
    found = json.loads(gotu(*task, "--predictor=nearest", "--json").out)
    assert found["interpolator"] == {"1": -0.5, "x0": 0.5, "x1": 0.5, "x0*x1": 0.5}
    assert [found[key] for key in ("seen_loss", "unseen_loss", "leakage")] == [0, 4, 0.5]
    assert "leakage         0.07626" in gotu(*task, "--dimension=15", "--predictor=random_features").out
    assert "--rivals empirical_ntk" in gotu(*task, "--predictor=empirical_ntk").err


def test_scores_that_hold_by_definition_have_no_standard_error():
    found = measure_model(minus_one, Task(BooleanCube(24), **F2), eval_size=500).rivals(["target", "min_degree"])
    assert (found["target"].unseen_loss, found["target"].leakage) == ((0, 0), (1, 0))
    assert (found["min_degree"].unseen_loss, found["min_degree"].leakage) == ((16, 0), (0, 0))
    assert found["target"].distance.error > 0


def test_labels_far_from_zero_tie_no_predictors():
    task = Task(BooleanCube(4), "10000000 + x0*x1", F2["seen"])
    found = measure_model(task.labels, task).rivals(["target", "min_degree", "nearest"])
    assert [rival.tied_with for rival in found.values()] == [(), (), ()]


@pytest.mark.parametrize(
    ("distances", "error", "is_clear"),
    [([(1, 1.1)], 0, True), ([(1, 1.1)], 0.05, False), ([(1, 2), (1, 3)], 0.05, True), ([(1, 3), (2, 1)], 0, False)],
)
def test_the_nearest_predictor_stands_alone_only_if_every_seed_shows_it(distances, error, is_clear):
    summaries = [
        {
            "on_unseen": None,
            "rivals": {"ntk": {"distance": ntk, "tied_with": []}, "zero": {"distance": zero, "tied_with": []}},
            "standard_errors": {"rivals": {"ntk": {"distance": error}, "zero": {"distance": error}}},
        }
        for ntk, zero in distances
    ]
    (phrase,) = finding_phrases(summaries)
    assert ("best predicted by ntk" in phrase, "zero may be as near" in phrase) == (True, not is_clear)
