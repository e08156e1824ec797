"""`curriculum.shell_share`: draws whose Hamming weight is uniform within a stage."""

import math
from collections import Counter

import pytest
import torch
from lightning import Callback
from scipy.stats import chisquare

from gotu_pl import (
    MLP,
    DegreeCurriculum,
    GotuDataModule,
    LengthDataModule,
    SeenDomainDataModule,
    TableDataModule,
)
from gotu_pl.errors import InputError
from gotu_pl.theory import Alphabet, BooleanCube, Categorical, Domain, Gaussian, RootsOfUnity, Task


def epoch_of(data, stage):
    data.stage = stage
    return torch.cat([points for points, _ in data.train_dataloader()])


def planned(data, **options):
    curriculum = DegreeCurriculum(access="query", **options)
    curriculum.prepare(data)
    return curriculum.plan


def first_is_one(points):
    return points[:, 0] == 1


@pytest.mark.parametrize(
    ("domain", "seen"),
    [
        (BooleanCube(6), None),
        (BooleanCube(6), "x0 == 1 or x1 == 1"),
        (BooleanCube(6), "x0 == -1 and weight != 3"),
        (BooleanCube(6), first_is_one),
        (Alphabet(4, [-1, 0, 1]), "x0 != 0"),
        (RootsOfUnity(4, 3), "x0 == 1 or x1 == 1"),
        (Categorical(4, ["AB", "ABC", "A", "ABCD"], reference="BAAC"), "x1 != 2"),
    ],
)
@pytest.mark.parametrize("share", [0.4, 1])
@pytest.mark.parametrize("stages", [{"radii": [2]}, {"stages": ["weight <= 2"]}], ids=["ball", "condition"])
def test_a_stages_draws_have_the_law_of_the_mixture(domain, seen, share, stages):
    data = GotuDataModule(Task(domain, "x0", seen), train_size=20_000, seed=0)
    everything = domain.points()
    for stage, radius in zip(planned(data, shell_share=share, **stages), [2, domain.dimension], strict=True):
        points = everything[data.task.seen.contains(everything) & (domain.weight(everything) <= radius)]
        weights = domain.weight(points).tolist()
        sizes = Counter(weights)
        chances = [share / len(sizes) / sizes[weight] + (1 - share) / len(points) for weight in weights]
        drawn = Counter(map(tuple, domain.tokens(epoch_of(data, stage)).tolist()))
        counts = [drawn[tuple(tokens)] for tokens in domain.tokens(points).tolist()]
        assert sum(counts) == stage.samples == 20_000
        assert chisquare(counts, [20_000 * chance for chance in chances]).pvalue > 1e-4


def test_a_shell_that_rejection_cannot_hit_is_drawn_from_as_often():
    data = SeenDomainDataModule(60, "parity", "weight(0..24) == 0", train_size=7200, seed=0)
    points = epoch_of(data, planned(data, radii=[5], shell_share=1)[-1])
    assert (points[:, :25] == 1).all()
    counts = (points < 0).sum(1).bincount()
    assert (len(counts), chisquare(counts).pvalue > 1e-4) == (36, True)
    assert chisquare((points[:, 25:] < 0).sum(0)).pvalue > 1e-4


def test_the_share_is_exact_and_the_other_draws_keep_their_bias():
    data = SeenDomainDataModule(200, "parity", train_size=1000, bias=-0.999, seed=0)
    weights = (epoch_of(data, planned(data, radii=[100], shell_share=0.3)[0]) < 0).sum(1)
    # The bias puts its 700 draws at the rim, where the others lie with a chance of 1 in 101.
    assert 698 <= (weights == 100).sum() <= 712
    assert weights.min() < 5


def test_the_cubes_own_draws_are_those_of_the_plain_definition():
    cube, weights = BooleanCube(70), torch.arange(71).repeat(5)
    own = cube.with_weights(weights, torch.Generator().manual_seed(0))
    assert own.equal(Domain.with_weights(cube, weights, torch.Generator().manual_seed(0)))
    assert Task(cube, "parity").labels(own).tolist() == [(-1) ** weight for weight in weights.tolist()]
    assert Task(cube, "parity(3..68)").labels(own).tolist() == [math.prod(row[3:69]) for row in own.tolist()]


@pytest.mark.parametrize("share", [0, 1])
def test_draws_by_weight_are_not_recorded_as_the_whole_seen_set(train, share):
    data = SeenDomainDataModule(6, "parity", seed=0)
    train(MLP([4]), data, DegreeCurriculum(radii=[], access="query", shell_share=share), max_epochs=1)
    assert data.shown.whole_seen_set == (share == 0)


def test_each_length_has_its_own_weights():
    data = LengthDataModule("parity", [3, 40], train_size=4100, batch_size=4100, seed=0)
    data.stage = planned(data, radii=[3], shell_share=1)[-1]
    for points, labels in data.train_dataloader():
        counts = (points < 0).sum(1).bincount()
        assert (len(counts), chisquare(counts).pvalue > 1e-4) == (points.shape[1] + 1, True)
        assert labels.tolist() == points.prod(1).tolist()


def test_a_table_is_drawn_from_at_the_weights_of_its_seen_rows(workdir):
    rows = ["AAAA,0,train", "ACAA,1,train", "AAGA,2,train", "CCGA,3,train", "CCAA,4,test", "CCGT,5,test"]
    (workdir / "rows.csv").write_text("\n".join(["sequence,fitness,set", *rows]))
    data = TableDataModule("rows.csv", split="set", reference="AAAA", train_size=3000, seed=0)
    data.stage = planned(data, radii=[1], shell_share=1)[-1]
    labels = Counter(torch.cat([labels for _, labels in data.train_dataloader()]).tolist())
    assert sorted(labels) == [0, 1, 2, 3]
    assert chisquare([labels[label] for label in range(4)], [1000, 500, 500, 1000]).pvalue > 1e-4


@pytest.mark.parametrize(
    ("domain", "options", "message"),
    [
        (BooleanCube(6), {"shell_share": 0.5}, "random access can only filter"),
        (BooleanCube(6), {"shell_share": 1e-6, "access": "query"}, "rounds to none"),
        (BooleanCube(6), {"shell_share": 1.5}, "from 0 to 1"),
        (BooleanCube(6), {"shell_share": float("nan")}, "shell_share"),
        (Gaussian(3), {"shell_share": 0.5, "access": "query", "stages": ["x0 > 0"]}, "shell_share: Hamming weights"),
    ],
)
def test_what_cannot_be_drawn_is_refused(domain, options, message):
    with pytest.raises(InputError, match=message):
        DegreeCurriculum(**options).prepare(GotuDataModule(Task(domain, "x0"), train_size=10))


class Weights(Callback):
    def __init__(self):
        self.by_epoch = {}

    def on_train_batch_start(self, trainer, model, batch, batch_idx):
        self.by_epoch.setdefault(trainer.current_epoch, []).extend((batch[0] < 0).sum(1).tolist())


@pytest.mark.parametrize("resample", [False, True])
def test_only_resample_draws_anew_for_each_epoch(train, resample):
    data = SeenDomainDataModule(40, "parity", train_size=50, resample=resample, eval_size=8, seed=0)
    train(MLP([4]), data, DegreeCurriculum(radii=[20], access="query", shell_share=1), seen := Weights(), max_epochs=2)
    assert (sorted(seen.by_epoch[0]) != sorted(seen.by_epoch[1])) == resample
