"""`auxiliary` and `augment`, which every DataModule takes."""

import pytest
import torch
from lightning import Callback

from gotu_pl import (
    MLP,
    InputError,
    LengthDataModule,
    RandomFeatures,
    Recurrent,
    RootsOfUnityDataModule,
    SeenDomainDataModule,
    TableDataModule,
    Transformer,
    measure_model,
)

FROZEN = {"class_path": "SGD", "init_args": {"lr": 0}}
TRANSFORMER = {"width": 4, "depth": 1, "heads": 1, "head_width": 2, "mlp_width": 4}


class Spy(Callback):
    def on_after_backward(self, trainer, module):
        self.gradient = next(module.parameters()).grad.clone()


def epoch(data):
    return [torch.cat(column) for column in zip(*data.train_dataloader(), strict=True)]


def test_all_outputs_are_trained_and_the_main_one_alone_is_measured(train):
    data = SeenDomainDataModule(4, "x0*x1", seen="x0 == 1", auxiliary=["3x2", lambda x: x[:, 3]])
    model = MLP([8], optimizer=FROZEN, symmetry={"group": "cyclic", "weight": 0})
    trainer = train(model, data, spy := Spy(), max_epochs=1)
    x = data.task.seen.points()
    errors = (model(x) - torch.stack([3 * x[:, 2], x[:, 3], x[:, 1]], 1)).square()
    logged = trainer.logger.rows[1]
    assert [logged["loss/train"], logged["loss/seen"]] == pytest.approx([errors[:, 2].mean().item()] * 2)
    assert logged["loss/auxiliary"] == pytest.approx(errors[:, :2].mean().item())
    torch.testing.assert_close(spy.gradient, torch.autograd.grad(errors.mean(), next(model.parameters()))[0])
    whole, main = (measure_model(each, data.task).summary() for each in (model, lambda x: model(x)[:, 2]))
    measured = set(main) - {"shown", "notes"}  # only the module has a record of its training
    assert {name: whole[name] for name in measured} == {name: main[name] for name in measured}


def test_a_prefix_without_a_label_has_no_gradient(train):
    data = LengthDataModule("x1", 3, running=True, train_size=None)
    train(model := Recurrent("rnn", 3, optimizer=FROZEN), data, spy := Spy(), max_epochs=1)
    x, weights = data.task.seen.points(), next(model.parameters())
    loss = (model(x)[:, 1:] - x[:, 1:2]).square().mean()
    torch.testing.assert_close(spy.gradient, torch.autograd.grad(loss, weights)[0])


@pytest.mark.parametrize(("kind", "arguments"), [(MLP, {"widths": [4]}), (Recurrent, {}), (Transformer, TRANSFORMER)])
def test_a_model_with_further_outputs_reloads(train, kind, arguments):
    data = RootsOfUnityDataModule(2, "x0", 3, auxiliary=["x1"])
    train(model := kind(**arguments), data, max_epochs=1).save_checkpoint("model.ckpt", weights_only=False)
    (fresh := kind(**arguments)).load_state_dict(model.state_dict())
    x = data.task.domain.points()
    assert model(x).shape == (9, 2)
    assert torch.equal(kind.load_from_checkpoint("model.ckpt")(x), model(x))
    assert torch.equal(fresh(x), model(x))


def test_a_model_with_one_output_is_refused(train):
    data = SeenDomainDataModule(3, "x0", auxiliary=["x1"])
    with pytest.raises(InputError, match=r"must return \(3, 2\), since `auxiliary`"):
        train(RandomFeatures(4), data)
    with pytest.raises(InputError, match="was built with 1 target"):
        train(MLP([2]).build(data.task.domain), data)


def test_augmented_points_are_uniform_on_their_orbits_and_the_unseen_ones_are_counted():
    data = SeenDomainDataModule(4, "weight", seen="x0 == -1 and weight == 1", train_size=8000, augment="cyclic", seed=0)
    points, labels = epoch(data)
    assert (labels == 1).all()
    assert (points == -1).double().mean(0).tolist() == pytest.approx([0.25] * 4, abs=0.07)
    assert data.shown.augmentation["unseen_share"] == (points[:, 0] == 1).sum().item() / 8000


def test_an_augmented_point_has_its_source_s_label_and_no_auxiliary_one_in_the_unseen_set():
    data = SeenDomainDataModule(6, "2 + x0", seen="x0 == 1", auxiliary=["x1"], augment="sign_equivariant", seed=1)
    points, labels = epoch(data)
    unseen = points[:, 0] == -1
    assert 0 < unseen.sum() < 32
    assert torch.equal(labels[:, 1], 3 * points[:, 0])  # the target is 1 there, and is not asked
    assert torch.equal(labels[:, 0].isnan(), unseen)
    assert torch.equal(labels[~unseen, 0], points[~unseen, 1])


def test_a_table_s_rows_keep_their_labels(workdir):
    (workdir / "t.csv").write_text("x0,x1,x2,y\n-1,1,1,5\n-1,-1,1,7\n")
    points, labels = epoch(TableDataModule("t.csv", train_size=200, augment="permutations", seed=0))
    assert len(points.unique(dim=0)) > 2
    assert torch.equal(labels, 3 + 2 * (points == -1).sum(1).float())


def test_each_epoch_is_augmented_anew_by_the_group_that_auto_finds(train):
    data = SeenDomainDataModule(
        9, "cyclic(x0*x1*x3)", unseen="weight(0..2) == 3", batch_size=448, augment="auto", seed=0
    )
    model, shown = MLP([2]), []
    model.register_forward_pre_hook(lambda _, given: shown.append(given[0]) if model.training else None)
    train(model, data)
    assert len({frozenset(map(tuple, points.tolist())) for points in shown}) == 3
    share = (torch.cat(shown)[:, :3] == -1).all(1).sum().item() / (3 * 448)
    assert data.shown.augmentation == {
        "group": ["cyclic", "sign_equivariant"],
        "points": 1344,
        "unseen_share": share,
    }
