import pytest
import torch
from scipy import stats

from gotu_pl import MLP, DegreeCurriculum, HammingBallDataModule, InputError, RealDataModule, SeenDomainDataModule

MIXED = {"bias": 0.96, "biased_share": 0.2, "train_size": 500, "eval_size": 16, "seed": 0}


def epoch(data):
    points, labels = zip(*data.train_dataloader(), strict=True)
    return torch.cat(points), torch.cat(labels)


def python_condition(x):
    return x[:, 0] + x[:, 1] + x[:, 4] > -2


@pytest.mark.parametrize(("bias", "share"), [(0.5, 1), (-0.6, 0.3)])
@pytest.mark.parametrize("seen", [None, "weight <= 2", "x0 == -1 and (x1 == 1 or x2 != x3)", python_condition])
def test_inputs_follow_the_mixture_given_the_seen_set(seen, bias, share):
    data = SeenDomainDataModule(5, "x0", seen, train_size=40_000, bias=bias, biased_share=share, seed=0)
    cube = data.task.domain.points().double()
    law = (share * ((1 + bias * cube) / 2).prod(1) + (1 - share) / 32) * data.task.seen.contains(cube)
    counts = ((data.sample[0] < 0).long() @ 2 ** torch.arange(5)).bincount(minlength=32)
    assert not counts[law == 0].any()
    assert stats.chisquare(counts[law > 0], (40_000 * law / law.sum())[law > 0]).pvalue > 1e-3


def test_rejection_keeps_the_law_and_finds_a_set_that_uniform_draws_would_miss():
    data = SeenDomainDataModule(100, "x0", lambda x: x.sum(1) >= 96, **MIXED | {"train_size": 5000})
    law = stats.binom.pmf(range(3), 100, 0.02)
    assert stats.chisquare((data.sample[0] < 0).sum(1).bincount(), 5000 * law / law.sum()).pvalue > 1e-3


def test_a_set_whose_probability_underflows_is_still_sampled():
    data = SeenDomainDataModule(1000, "x0", "weight >= 999", bias=0.998, train_size=50, seed=0)
    # Weight 999 has 1000 points, each 999 times as likely as the one point of weight 1000.
    assert (data.sample[0] < 0).sum(1).tolist() == [999] * 50


@pytest.mark.parametrize("resample", [False, True])
def test_one_radius_gives_the_sparse_samples_and_then_all(resample):
    data, curriculum = SeenDomainDataModule(100, "x0", resample=resample, **MIXED), DegreeCurriculum(radii=[25])
    curriculum.prepare(data)
    weights = []
    for data.stage in curriculum.plan:
        weights.append((epoch(data)[0] < 0).sum(1).double())
    sparse, mixed = weights
    assert sparse.mean() == pytest.approx(2, abs=0.45)
    assert (mixed <= 25).double().mean() == pytest.approx(0.2, abs=0.06)
    assert (len(sparse), len(mixed)) == (500 if resample else (mixed <= 25).sum(), 500)


def test_a_small_queried_stage_is_drawn_with_the_bias_and_not_listed():
    data, curriculum = HammingBallDataModule(10, "x0", 3, **MIXED), DegreeCurriculum(radii=[1], access="query")
    curriculum.prepare(data)
    data.stage = curriculum.plan[0]
    centre, each_other = (0.2 * 0.98 ** (10 - w) * 0.02**w + 0.8 / 1024 for w in (0, 1))
    found = (epoch(data)[0] == 1).all(1).double().mean()
    assert found == pytest.approx(centre / (centre + 10 * each_other), abs=0.06)


def test_noise_has_its_law_and_leaves_the_inputs_and_the_evaluation_alone():
    def data(**arguments):
        return SeenDomainDataModule(30, "x0*x1", "x2 == 1", train_size=20_000, eval_size=99, seed=0, **arguments)

    (points, labels), flipped, shifted = data().sample, data(label_flips=0.1).sample, data(label_noise=0.5).sample
    assert points.equal(flipped[0])
    assert (flipped[1] == -labels).double().mean() == pytest.approx(0.1, abs=0.007)
    assert stats.kstest(shifted[1] - labels, stats.norm(0, 0.5).cdf).pvalue > 1e-3
    other = data(label_flips=0.3, label_noise=1, bias=0.9).evaluation_set
    assert other.points.equal(data().evaluation_set.points)
    assert other.labels.equal((other.points[:, 0] * other.points[:, 1]).double())


@pytest.mark.parametrize("resample", [False, True])
def test_a_kept_sample_keeps_its_noise(train, resample):
    labels = []

    class Spy(MLP):
        def training_step(self, batch, batch_idx):
            labels.extend(batch[1].tolist())
            return super().training_step(batch, batch_idx)

    data = SeenDomainDataModule(3, "x0", train_size=20, resample=resample, label_noise=1, seed=0)
    train(Spy(widths=[2]), data, DegreeCurriculum(radii=[1], max_epochs_per_stage=2), max_epochs=4)
    assert len(set(labels)) == (len(labels) if resample else 20)


def test_a_resumed_run_equals_an_unbroken_one(fit):
    options = [
        "--data={bias: 0.8, biased_share: 0.5, label_flips: 0.1, label_noise: 0.1, train_size: 40, resample: true}",
        "--curriculum={radii: [1], max_epochs_per_stage: 3}",
    ]
    first = fit(*options, "--run_dir=broken", "--trainer.max_epochs=2")
    assert "50% of training inputs have bits of mean 0.8" in first.out
    assert fit(*options, "--run_dir=broken").results == fit(*options).results


@pytest.mark.slow
def test_the_shipped_config_learns_the_parity_in_two_stages(gotu):
    options = ["--wandb.mode=disabled", "--trainer.max_epochs=11", "--data.eval_size=256"]
    summary = gotu("fit", "--config=configs/mixed_parity.yaml", *options).summary
    assert (summary["status"], [stage["radius"] for stage in summary["stages"]]) == ("converged", [25, 100])
    assert summary["loss"]["full"] < 0.1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"bias": 0.5, "train_size": None}, "bias needs train_size"),
        ({"bias": 1}, "strictly between"),
        ({"biased_share": 0.1}, "needs bias"),
        ({"bias": 0.5, "biased_share": 5}, "biased_share is a probability"),
        ({"label_flips": -0.1}, "label_flips is a probability"),
        ({"label_noise": float("nan")}, "standard deviation"),
        ({"bias": 0.5}, "needs the Boolean cube"),
    ],
)
def test_bad_settings_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        epoch(RealDataModule(3, "x0", **{"train_size": 9, **arguments}))
