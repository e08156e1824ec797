import itertools
import math
import random
from collections import Counter
from functools import partial

import pytest
import torch
from scipy import stats

from gotu_pl import MLP, InputError, SeenDomainDataModule
from gotu_pl.models.objectives.symmetry import Symmetry, SymmetryRegularizer
from gotu_pl.theory import BooleanCube, Task
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.symmetry.groups import read_group
from gotu_pl.theory.symmetry.search import search


@pytest.mark.parametrize(
    ("group", "order"),
    [
        ("permutations", 24),
        ("cyclic", 4),
        ("dihedral", 8),
        ("sign_invariant", 2),
        (["cyclic", "sign_equivariant"], 8),
        ([[1, 2, 0, 3], [0, 2, 3, 1]], 12),
        ([{"permutation": [1, 0, 2, 3], "flip": [0], "output": -1}], 4),
    ],
)
def test_draws_are_uniform_on_the_group(group, order):
    draw, randomness = read_group(group, BooleanCube(4)), stream(0)
    counts = Counter(draw(randomness) for _ in range(50 * order))
    assert len(counts) == order
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4
    point = torch.tensor([[1.0, 2, 3, 4]])
    assert all(g @ h in counts and torch.equal((g @ h)(point), g(h(point))) for g in counts for h in counts)


def test_a_large_generated_group_is_mixed_well():
    draw, randomness = read_group([[1, 0, *range(2, 9)], [*range(1, 9), 0]], BooleanCube(9)), stream(0)
    counts = Counter(draw(randomness).order[:2] for _ in range(1500))
    assert len(counts) == 72
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4


@pytest.mark.parametrize(
    ("group", "function", "expected"),
    [
        # E[(f(gx) - f(x))²] = 2 (1 - P(g fixes the monomial)) for a monomial f.
        ("permutations", "x0*x1", 2 * (1 - 1 / math.comb(5, 2))),
        ("cyclic", "x0*x1", 2 * (1 - 1 / 5)),
        ("permutations", "weight", 0),
        ("dihedral", "cyclic(x0*x1*x2)", 0),
        ("sign_invariant", "x0*x1", 0),
        ("sign_equivariant", "x0*x1", 2),
        ("sign_equivariant", "majority", 0),
    ],
)
def test_the_penalty_is_section_9s_expectation(group, function, expected):
    cube = BooleanCube(5)
    regularizer, f = SymmetryRegularizer(Symmetry(group, samples=7), cube, None, 0), Task(cube, function).labels
    terms = torch.stack([regularizer.penalty(f, step, torch.zeros(1)) for step in range(600)])
    assert abs(terms.mean() - expected) <= 4 * terms.std() / 600**0.5
    shares = [regularizer.penalty(f, 599, torch.zeros(1), rank, 8) for rank in range(8)]
    assert torch.stack(shares).mean() == pytest.approx(terms[-1].item())


def found(dimension, target, **options):
    chosen, evidence = search(
        *SeenDomainDataModule(dimension, target, seed=0, **options).sample, BooleanCube(dimension)
    )
    return chosen, {name: each.verdict for name, each in evidence.items()}, evidence


def test_auto_finds_the_symmetries_of_f3_and_counts_the_pairs():
    chosen, verdicts, evidence = found(15, "cyclic(x0*x1*x2)", unseen="(x0, x1, x2) == (-1, -1, -1)")
    assert chosen == ["dihedral", "sign_equivariant"]
    assert [verdicts[name] for name in ("cyclic", "permutations", "sign_invariant")] == ["holds", *["contradicted"] * 2]
    assert evidence["sign_equivariant"].pairs == 6 * 2**12 // 2


def test_auto_is_undecided_without_pairs_or_without_variety():
    assert set(found(60, "cyclic(x0*x1)", train_size=300)[1].values()) == {"undecided", "contradicted"}
    assert found(60, "cyclic(x0*x1)", train_size=300)[1]["cyclic"] == "undecided"
    assert found(8, "1")[0] == []


@pytest.mark.parametrize("target", ["4^weight + x0", "1e10*parity + x0"])
def test_auto_sees_a_small_difference_beside_large_labels(target):
    assert found(12, target)[1]["cyclic"] == "contradicted"


def test_auto_allows_for_a_target_that_was_computed_in_float32():
    assert found(9, lambda x: (x * 0.1).sum(1))[0][0] == "permutations"


def test_auto_does_not_take_a_larger_group_on_the_evidence_for_a_smaller():
    chosen, verdicts, _ = found(12, "cyclic(x0*x1*x3)", seen="cyclic(x0*x1*x3) > cyclic(x0*x2*x3)")
    assert (chosen[0], verdicts["dihedral"]) == ("cyclic", "undecided")


def test_auto_never_claims_what_a_pair_of_seen_points_contradicts():
    rng, claims = random.Random(0), Counter()
    rotations = [lambda x, k=k: x[k:] + x[:k] for k in range(7)]
    moves = {
        None: [lambda x: x],
        "cyclic": rotations,
        "dihedral": rotations + [lambda x, turn=turn: turn(x)[::-1] for turn in rotations],
        "permutations": [lambda x: tuple(sorted(x))],
    }
    for _ in range(150):
        target = rng.choice(["cyclic(x0*x1*x3)", "cyclic(x0*x2)", "majority", "weight", "x0", "parity"])
        points, labels = SeenDomainDataModule(
            7, target, train_size=rng.choice([60, 300]), seed=rng.randrange(10**6)
        ).sample
        if rng.random() < 0.5:
            labels = labels + (points == points[0]).all(1)
        chosen, _ = search(points, labels, BooleanCube(7))
        positions = next((name for name in chosen if name in moves), None)
        claims.update(chosen)
        table = {}
        for point, label in zip(map(tuple, points.tolist()), labels.tolist(), strict=True):
            images = [(point, label)]
            if chosen and chosen[-1].startswith("sign"):
                images.append((tuple(-x for x in point), -label if chosen[-1] == "sign_equivariant" else label))
            for (image, value), move in itertools.product(images, moves[positions]):
                assert table.setdefault(move(image), value) == value, (target, chosen)
    assert {"cyclic", "permutations", "sign_invariant", "sign_equivariant"} <= set(claims)


@pytest.mark.slow
def test_the_regularizer_recovers_the_unseen_and_is_logged_apart(train):
    def run(symmetry):
        torch.manual_seed(0)
        model = MLP([64, 64], symmetry=symmetry, optimizer=partial(torch.optim.Adam, lr=0.005))
        data = SeenDomainDataModule(7, "cyclic(x0*x1*x2)", unseen="weight(0..2) == 3", batch_size=128)
        trainer = train(model, data, max_epochs=400, check_val_every_n_epoch=400)
        trainer.save_checkpoint("model.ckpt", weights_only=False)
        return trainer.logger.rows

    plain, regularized = run(None), run({"group": "auto", "weight": 0.3, "samples": 64})
    assert regularized[400]["loss/unseen"] < 0.1 < 5 < plain[400]["loss/unseen"]
    assert regularized[1]["loss/train"] == plain[1]["loss/train"]
    assert regularized[1]["loss/symmetry"] > 0
    assert MLP.load_from_checkpoint("model.ckpt", weights_only=True).symmetry == Symmetry("auto", 0.3, 64)


def test_a_run_reports_what_auto_found(fit):
    outcome = fit("--data.target=majority(0..4)+x5", "--data.seen=null", "--model.symmetry.group=auto")
    assert outcome.summary["symmetry"]["group"] == ["sign_equivariant"]
    assert outcome.summary["symmetry"]["candidates"]["sign_equivariant"] == {"verdict": "holds", "pairs": 32}
    assert "sign_equivariant: holds (32 pairs)" in outcome.out


@pytest.mark.parametrize(
    ("group", "cause"),
    [
        ("cylic", "Did you mean 'cyclic'"),
        ([1, 0, 2], "list of names and generators"),
        ([[0, 0, 1]], "each of 0 to 2 once"),
        ([{"flips": [0]}], "no 'flips'"),
        (["sign_invariant", {"flip": [0, 1, 2], "output": -1}], "only the zero function"),
        ([{"flip": [3]}], "from 0 to 2"),
        ([{"permutation": [1, 2, 0], "output": -1}], "only the zero function"),
    ],
)
def test_bad_groups_are_refused(group, cause):
    with pytest.raises(InputError, match=cause):
        read_group(group, BooleanCube(3))


def test_auto_warns_that_label_noise_hides_symmetries():
    model = MLP([4], symmetry=Symmetry("auto"))
    with pytest.warns(UserWarning, match="label noise hides"):
        model.prepare(SeenDomainDataModule(5, "majority", label_noise=0.1, seed=0))
    assert model.symmetry_report["group"] == []
