from functools import partial

import torch

from gotu_pl import MLP, SeenDomainDataModule, StopAtLoss


def losses(train, **options):
    torch.manual_seed(0)
    model = MLP([16], optimizer=partial(torch.optim.Adam, lr=0.03))
    rows = train(model, SeenDomainDataModule(4, "x0*x1"), StopAtLoss(0.1), **options).logger.rows
    return model.history.status, [row["loss/train"] for row in rows.values() if "loss/train" in row]


def test_training_ends_with_the_first_epoch_at_the_loss(train):
    status, seen = losses(train, max_epochs=200)
    assert status == "converged"
    assert seen[-1] <= 0.1 < min(seen[:-1])


def test_min_epochs_delays_the_stop(train):
    status, seen = losses(train, max_epochs=200, min_epochs=90)
    assert (status, len(seen)) == ("converged", 90)
    assert min(seen[:60]) <= 0.1


def test_a_budget_that_ends_first_is_not_convergence(train):
    assert losses(train, max_epochs=2)[0] is None
