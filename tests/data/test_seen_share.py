import json
from collections import Counter
from pathlib import Path

import pytest
import torch
from lightning import seed_everything

from gotu_pl import (
    CategoricalDataModule,
    HammingBallDataModule,
    InputError,
    LengthDataModule,
    LimitError,
    RealDataModule,
    RootsOfUnityDataModule,
    SeenDomainDataModule,
    TableDataModule,
)
from gotu_pl.theory import BooleanCube, min_degree_interpolator, random_share

CONFIG = """\
data: {class_path: SeenDomainDataModule, init_args: {dimension: 6, target: x0*x1, seen_share: 0.5}}
model: {class_path: MLP, init_args: {widths: [8]}}
wandb: {mode: disabled}
trainer: {max_epochs: 1, accelerator: cpu}
"""


def as_set(points):
    return set(map(tuple, points.tolist()))


@pytest.mark.parametrize(
    ("make", "size"),
    [
        (lambda **share: SeenDomainDataModule(6, "x0*x1", **share), 64),
        (lambda **share: CategoricalDataModule(2, 8, "(x0 + x1) % 8", **share), 64),
        (lambda **share: RealDataModule(3, "x0*x1", [-1, 0, 0.1, 2], **share), 64),
        (lambda **share: RootsOfUnityDataModule(2, "x0*x1", 6, **share), 36),
    ],
)
def test_the_share_is_trained_on_once_and_the_rest_is_unseen(make, size):
    data = make(seen_share=0.25)
    trained = torch.cat([points for points, _ in data.train_dataloader()])
    assert len(trained) == len(as_set(trained)) == size // 4
    assert data.task.seen.contains(trained).all()
    measured = data.evaluation_set
    assert int(measured.unseen.sum()) == size - size // 4
    assert as_set(measured.points[measured.seen]) == as_set(data.sample[0])
    g = min_degree_interpolator(data.task)
    assert torch.allclose(g(data.sample[0]), data.sample[1], atol=1e-6)


def test_every_subset_is_as_likely_as_another():
    counts = Counter(frozenset(as_set(random_share(BooleanCube(2), 0.5, seed).rows)) for seed in range(600))
    assert len(counts) == 6
    assert sum((count - 100) ** 2 / 100 for count in counts.values()) < 20.5  # χ² with 5 degrees, at 0.1%


def test_only_the_share_seed_changes_the_set_and_shares_are_nested():
    def seen(run_seed, **options):
        seed_everything(run_seed, verbose=False)
        return as_set(SeenDomainDataModule(6, "x0", **{"seen_share": 0.5} | options).task.seen.points())

    assert seen(0) == seen(1) == seen(2, seed=7) != seen(0, share_seed=1)
    assert seen(0, seen_share=0.25) < seen(0)


def test_a_saved_run_keeps_its_set_and_knows_it_from_another(gotu):
    Path("run.yaml").write_text(CONFIG)
    trained = gotu("fit", "--config=run.yaml", "--run_dir=run").summary
    tested = json.loads(gotu("test", "run", "--json").out)
    assert tested["shown"]["overlap"] == 0
    assert tested["loss"]["unseen"] == pytest.approx(trained["loss"]["unseen"])
    other = json.loads(gotu("validate", "run", "--json", "--data.share_seed=1").out)
    first, second = (as_set(random_share(BooleanCube(6), 0.5, seed).rows) for seed in (0, 1))
    assert other["shown"]["overlap"] == len(first - second) / 32 > 0
    assert "NOT UNSEEN" in other["notes"]["shown"]


def test_a_condition_in_a_later_layer_replaces_the_share(gotu):
    Path("run.yaml").write_text(CONFIG)
    assert gotu("fit", "--config=run.yaml", "--data.seen=x0 == 1").summary["subject"]["seen"] == "x0 == 1"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: SeenDomainDataModule(4, "x0", seen_share=50), "above 0 and at most 1"),
        (lambda: SeenDomainDataModule(4, "x0", seen_share=0), "above 0 and at most 1"),
        (lambda: SeenDomainDataModule(4, "x0", seen_share=0.01), "is no point"),
        (lambda: SeenDomainDataModule(4, "x0", share_seed=1), "share_seed needs seen_share"),
        (lambda: SeenDomainDataModule(4, "x0", unseen="x0 == 1", seen_share=0.5), "has one already"),
        (lambda: HammingBallDataModule(4, "x0", 2, seen_share=0.5), "has one already"),
        (lambda: TableDataModule(([[1, 1], [1, -1], [-1, 1]], [0.5, 2, 3]), seen_share=0.5), "has one already"),
        (lambda: RealDataModule(2, "x0", seen_share=0.5, train_size=8), "needs a finite domain"),
        (lambda: LengthDataModule("parity", "2..4", seen_share=0.5), "several lengths"),
        (lambda: SeenDomainDataModule(40, "x0", seen_share=0.5), "Use train_size"),
    ],
)
def test_what_has_no_share_is_refused(make, message):
    with pytest.raises((InputError, LimitError), match=message):
        make()
