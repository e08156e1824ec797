import math

import pytest
import torch

from gotu_pl import MLP, DegreeCurriculum, HammingBallDataModule, InputError, SeenDomainDataModule
from gotu_pl.data.batches import Batches, in_batches


class Spy(MLP):
    """Keeps the points and labels of each epoch's training steps."""

    def __init__(self):
        super().__init__(widths=[4])
        self.epochs = {}

    def training_step(self, batch, batch_idx):
        self.epochs.setdefault(self.current_epoch, []).append(torch.column_stack(batch))
        return super().training_step(batch, batch_idx)

    def rows(self, epoch):
        return [tuple(row) for row in torch.cat(self.epochs[epoch]).tolist()]


def test_an_enumerated_epoch_is_the_seen_set_once_with_its_labels_in_a_new_order(train):
    model = Spy()
    train(model, HammingBallDataModule(30, "x0*x1 + x2", radius=2, batch_size=100, eval_size=64))
    first = model.rows(0)
    assert len(set(first)) == len(first) == 1 + 30 + math.comb(30, 2)
    assert all(row[:30].count(-1) <= 2 and row[30] == row[0] * row[1] + row[2] for row in first)
    assert sorted(model.rows(1)) == sorted(first) != first != model.rows(1)


@pytest.mark.parametrize("resample", [False, True])
def test_a_sample_is_kept_or_drawn_anew(train, resample):
    model = Spy()
    train(model, SeenDomainDataModule(50, "x0", train_size=70, resample=resample, eval_size=64))
    assert len(model.rows(2)) == 70
    assert len({*model.rows(0), *model.rows(1), *model.rows(2)}) == (210 if resample else 70)


@pytest.mark.parametrize("sampling", [{}, {"train_size": 90}, {"train_size": 90, "resample": True}])
@pytest.mark.parametrize(
    "curriculum", [None, {"leap": 2}, {"radii": [1, 5], "access": "query"}, {"stages": ["x0 == -1"], "access": "query"}]
)
def test_no_unseen_point_reaches_the_training_loss(train, sampling, curriculum):
    model = Spy()
    callbacks = [DegreeCurriculum(**curriculum, max_epochs_per_stage=1)] if curriculum else []
    train(model, SeenDomainDataModule(8, "parity", unseen="x0 == -1 and x1 == 1", **sampling), *callbacks, max_epochs=5)
    assert {row[:2] for epoch in model.epochs for row in model.rows(epoch)} == {(1, 1), (1, -1), (-1, -1)}


def test_draws_depend_on_the_seed_alone_and_evaluation_has_its_own():
    def data(**seed):
        return SeenDomainDataModule(1000, "x999", seen="x0 == 1", train_size=50, eval_size=50, **seed)

    torch.manual_seed(7)
    following = data()
    torch.rand(3)
    assert torch.equal(following.sample[0], data(seed=7).sample[0])
    assert not torch.equal(following.sample[0], data(seed=8).sample[0])
    assert len(torch.cat([following.sample[0], following.evaluation_set.points]).unique(dim=0)) == 150


@pytest.mark.parametrize("count", [1, 7, 8, 9])
def test_processes_share_each_batch_without_padding(count):
    whole = list(in_batches([torch.arange(count)], 4))
    shares = [list(Batches(lambda: whole, len(whole), rank, 3)) for rank in range(3)]
    batches = [sorted(torch.cat([share for (share,) in step]).tolist()) for step in zip(*shares, strict=True)]
    assert batches == [list(range(start, min(start + 4, count))) for start in range(0, count, 4)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"resample": True}, "needs train_size"), ({"train_size": 0}, "train_size"), ({"batch_size": 2.5}, "batch_size")],
)
def test_bad_sizes_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        SeenDomainDataModule(4, "x0", **arguments)
