"""Training on labels that are classes."""

import json
from pathlib import Path

import pytest
import torch
from lightning import Trainer
from torch import nn

from gotu_pl import (
    MLP,
    CategoricalDataModule,
    DeepLinear,
    DiagonalLinear,
    InputError,
    MeanField,
    RandomFeatures,
    Recurrent,
    Regularizer,
    SeenDomainDataModule,
    TableDataModule,
    Transformer,
)
from gotu_pl.theory import BooleanCube, Task, expand, min_degree_interpolator, read_predictor

CONFIG = """\
data:
  class_path: CategoricalDataModule
  init_args: {dimension: 2, letters: 5, target: (x0 + x1) % 5, classes: 5, seen_share: 0.8, batch_size: 7}
model: {class_path: MLP, init_args: {widths: [16], loss: cross_entropy}}
optimizer: {class_path: Adam, init_args: {lr: 0.01}}
wandb: {mode: disabled}
trainer: {max_epochs: 4, accelerator: cpu}
"""
OWN = """\
import torch
from lightning import LightningModule
from torch import nn
from gotu_pl import GotuModule

class OneOutput(GotuModule):
    def build_network(self, domain):
        return nn.Sequential(Encode(domain), nn.Linear(domain.encoded_size, 1))

class Encode(nn.Module):
    def __init__(self, domain):
        super().__init__()
        self.domain = domain

    def forward(self, points):
        return self.domain.encode(points)

class Plain(LightningModule):
    def __init__(self, outputs: int = 5):
        super().__init__()
        self.table = nn.Embedding(25, outputs)

    def forward(self, points):
        return self.table((5 * points[:, 0] + points[:, 1]).long())

    def training_step(self, batch, batch_idx):
        return nn.functional.cross_entropy(self(batch[0]), batch[1])
"""
NETWORKS = {
    MLP: {"widths": [16]},
    Transformer: {"width": 8, "depth": 1, "heads": 2, "head_width": 4, "mlp_width": 8},
    Recurrent: {"width": 8},
    MeanField: {"width": 16},
    RandomFeatures: {"width": 64},
    DeepLinear: {"depth": 3, "width": 8},
    DiagonalLinear: {"init_scale": 0.5},
}


def trainer(epochs):
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    return Trainer(max_epochs=epochs, accelerator="cpu", limit_val_batches=0, enable_model_summary=False, **quiet)


def first_letter():
    return CategoricalDataModule(2, 3, "x0", classes=3, seed=0)


@pytest.fixture
def run(gotu):
    Path("run.yaml").write_text(CONFIG)
    Path("own.py").write_text(OWN)
    return lambda *options: gotu("fit", "--config=run.yaml", *options)


def test_the_components_are_the_indicators_of_the_classes():
    task = Task(BooleanCube(30), "(2 - x0 - x1) / 2", seen="x0 == 1 or x1 == 1", classes=3)
    assert str(expand(task.component(1))) == "-1/2*x0*x1 + 1/2"
    points = task.unseen.sample(4), task.seen.sample(20)
    columns = torch.stack([task.component(c).labels(torch.cat(points)) for c in range(3)], 1)
    assert torch.equal(columns.long(), nn.functional.one_hot((torch.cat(points)[:, :2] == -1).sum(1), 3))


@pytest.mark.parametrize("theory", [expand, min_degree_interpolator, read_predictor("ntk").predict])
def test_theory_does_not_take_classes_for_numbers(theory):
    with pytest.raises(InputError, match="Ask about one class"):
        theory(Task(BooleanCube(3), "(2 - x0 - x1) / 2", seen="x0 == 1", classes=3))


def test_nor_does_gotu_interpolate(run, gotu):
    outcome = gotu("interpolate", "--data=run.yaml")
    assert outcome.code
    assert "Ask about one class" in " ".join(outcome.err.split())


def test_a_curriculum_runs_on_classes(run):
    stages = run("--data.seen_share=null", "--curriculum={radii: [0, 1], threshold: 9}").summary["stages"]
    assert [stage["samples"] for stage in stages] == [1, 9, 25]


@pytest.mark.parametrize("kind", NETWORKS)
@pytest.mark.slow_except("MLP", "Recurrent")
def test_each_network_learns_classes_and_loads_again(kind, tmp_path):
    torch.manual_seed(0)
    model = kind(loss="cross_entropy", optimizer=lambda weights: torch.optim.Adam(weights, 0.05), **NETWORKS[kind])
    (fit := trainer(40)).fit(model, data := first_letter())
    points = data.task.domain.points()
    assert model(points).shape == (9, 3)
    assert model(points).argmax(1).tolist() == points[:, 0].tolist()
    fit.save_checkpoint(tmp_path / "last.ckpt")
    assert torch.equal(kind.load_from_checkpoint(tmp_path / "last.ckpt")(points), model(points))


@pytest.mark.parametrize("kind", [MeanField, RandomFeatures, DeepLinear])
def test_the_tuned_networks_give_the_logits_of_their_definitions(kind):
    model, data = kind(loss="cross_entropy", **NETWORKS[kind]), first_letter()
    model.prepare(data)
    network, points = model.network, data.sample[0]
    inputs = data.task.domain.encode(points.float())
    if kind is DeepLinear:
        expected = nn.Sequential(*network.layers)(inputs)
    else:
        nn.init.normal_(network.weights)
        expected = (inputs @ network.neurons[:, :-1].T + network.neurons[:, -1]).relu() @ network.weights
        expected = expected / 16 if kind is MeanField else expected
    assert torch.allclose(model(points), expected, atol=1e-5)


@pytest.mark.parametrize("loss", ["cross_entropy", nn.CrossEntropyLoss()])
def test_a_step_is_that_of_torchs_cross_entropy_with_a_regularizer_on_the_logits(loss):
    class Confidence(Regularizer):
        def penalty(self, network, points, labels, generator):
            return network(points).gather(1, labels[:, None]).square().mean()

    def sgd(weights):
        return torch.optim.SGD(weights, 1)

    model, data = MLP([4], loss=loss, optimizer=sgd, regularizer=Confidence(0.5)), first_letter()
    model.prepare(data)
    points, labels = data.sample[0], data.sample[1].long()
    logits = model(points)
    criterion = nn.functional.cross_entropy(logits, labels)
    gradients = torch.autograd.grad(criterion + 0.5 * logits[range(9), labels].square().mean(), [*model.parameters()])
    expected = [weights.detach() - gradient for weights, gradient in zip(model.parameters(), gradients, strict=True)]
    trainer(1).fit(model, data)
    torch.testing.assert_close([*model.parameters()], expected)
    assert model.history.terms["criterion"] == pytest.approx(criterion.item())


def test_a_resumed_run_ends_as_an_unbroken_one_and_is_measured_again(run, gotu):
    whole = run("--run_dir=whole").summary
    run("--run_dir=parts", "--trainer.max_epochs=2")
    resumed = run("--run_dir=parts")
    assert "Resuming" in resumed.out + resumed.err
    assert resumed.summary["loss"] == whole["loss"]
    assert json.loads(gotu("test", "parts", "--json").out)["accuracy"] == whole["accuracy"]


def test_a_plain_module_gets_integer_labels(run):
    accuracy = run("--model=own.Plain", "--optimizer.lr=1").summary["accuracy"]
    assert accuracy["seen"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--data.classes=4"], "is 4 at the point"),
        (["--data.target=x0 / 2"], "a label must be a whole number from 0 to 4"),
        (["--data.target=x0 - 1"], "is -1 at the point"),
        (["--data.classes=1"], "whole number of at least 2"),
        (["--data.classes=null"], "cross_entropy needs labels that are classes"),
        (["--model.loss=square"], "Set the model's loss to cross_entropy"),
        (["--model.loss=logistic"], "Set the model's loss to cross_entropy"),
        (["--model=own.OneOutput"], "a logit for each of the 5 classes"),
        (["--model=own.Plain", "--model.outputs=4"], "(3, 4)"),
        (["--model=RandomFeatures", "--model.loss=square", "--model.solver=min_norm"], "cannot go with classes"),
        (["--model.symmetry.group=cyclic"], "symmetry cannot go with classes"),
        (["--data.label_noise=0.1"], "label_noise cannot go with classes"),
        (["--data.label_flips=0.1"], "label_flips cannot go with classes"),
        (["--data.auxiliary=[x0]"], "auxiliary cannot go with classes"),
        (["--data.augment=cyclic"], "augment cannot go with classes"),
        (["--data={class_path: LengthDataModule, train_lengths: 2, target: x0}"], "several lengths"),
        (["--data={class_path: RootsOfUnityDataModule, order: 5, target: x0}"], "targets are complex"),
    ],
)
def test_what_cannot_go_with_classes_is_refused_before_there_is_a_folder(run, options, message):
    outcome = run("--run_dir=refused", *options)
    assert outcome.code
    assert message in " ".join(outcome.err.split())
    assert not Path("refused").exists()


def test_a_model_keeps_its_number_of_classes():
    model = MLP([4], loss="cross_entropy")
    model.prepare(SeenDomainDataModule(2, "(1 + x0) / 2", classes=2))
    with pytest.raises(InputError, match="built with 2 classes, and the data labels 3 classes"):
        model.prepare(SeenDomainDataModule(2, "(1 + x0) / 2", classes=3))


def table(*labels):
    return {"site1": list("AACCGG")[: len(labels)], "site2": list("ACACAC")[: len(labels)], "label": list(labels)}


def test_a_tables_words_are_classes_that_another_table_shares():
    data = TableDataModule(table("low", "high", "mid", "low", None, "mid"), classes=3)
    assert data.task.class_names == ("high", "low", "mid")
    assert data.task.values.tolist() == [1, 0, 2, 1, 2]
    assert data.task.component(2).labels(data.task.rows.rows).tolist() == [0, 0, 1, 0, 1]
    assert TableDataModule(table("mid", "low"), classes=3, layout=data.layout).task.values.tolist() == [2, 1]
    with pytest.raises(InputError, match="the label 'top'; the classes are high, low, mid"):
        TableDataModule(table("mid", "top"), classes=3, layout=data.layout)


def test_a_tables_zeros_and_ones_stay_classes():
    assert TableDataModule(table(0, 1, 1, 0, 1, 1), classes=2).task.values.tolist() == [0, 1, 1, 0, 1, 1]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ((1, 2, 3, 1, 2, 3), {}, "the label '3'; the classes are the whole numbers from 0 to 2"),
        ((0, 1, 0.5, 1, 2, 2), {}, "the label '0.5'"),
        (("a", "b", "c", "d", "a", "b"), {}, "classes is 3, and the label, column 'label', has 4: a, b, c, d"),
        ((0, 1, 2, 1, 2, 2), {"repeats": "mean"}, "cannot go with classes"),
    ],
)
def test_a_table_with_other_labels_than_its_classes_is_refused(labels, options, message):
    with pytest.raises(InputError, match=message):
        TableDataModule(table(*labels), classes=3, **options)


def test_a_run_on_a_table_of_words_reads_another_table_by_its_own_classes(run, gotu):
    Path("own.csv").write_text("a,b,label\nA,A,low\nA,C,high\nC,A,mid\nC,C,low\nG,A,high\nG,C,mid\n")
    Path("other.csv").write_text("a,b,label\nC,A,mid\nA,A,low\n")
    data = "--data={class_path: TableDataModule, path: own.csv, classes: 3}"
    assert run(data, "--optimizer.lr=0.1", "--trainer.max_epochs=30", "--run_dir=run").summary["accuracy"]["seen"] == 1
    assert json.loads(gotu("validate", "run", "--json", "--data.path=other.csv").out)["accuracy"]["seen"] == 1
