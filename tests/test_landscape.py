"""configs/landscape.yaml on a small, noisy table."""

import itertools

import numpy as np
import pandas
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

from gotu_pl import InputError, StandardizedMLP, TableDataModule
from gotu_pl.theory import BooleanCube

VARIANTS = ["".join(each) for each in itertools.product("ACG", repeat=4)]
MUTATED = np.array([[letter != "A" for letter in variant] for variant in VARIANTS])
IS_TEST, RANDOM = MUTATED.sum(1) > 2, np.random.default_rng(0)
LABELS = MUTATED @ [-1, -0.5, 0.5, 1] + 3 * MUTATED[:, 1] * MUTATED[:, 3] + RANDOM.normal(0, 0.5, 81)


@pytest.fixture
def landscape(gotu):
    def run(labels, *options, steps=10):
        marks = np.where(IS_TEST, "test", "train")
        pandas.DataFrame({"variant": VARIANTS, "fitness": labels, "set": marks}).to_csv("t.csv", index=False)
        short = f"--trainer.max_steps={steps}", "--trainer.accelerator=cpu", "--wandb.mode=disabled"
        return gotu("fit", "--config=configs/landscape.yaml", "--data.path=t.csv", "--data.split=set", *short, *options)

    return run


def weights(outcome):
    return torch.load(outcome.folder / "checkpoints/last.ckpt")["state_dict"]


def ridges(outcome):
    return {name: rival["ridge"] for name, rival in outcome.summary["rivals"].items()}


@pytest.mark.figures
def test_a_run_scores_the_model_and_the_ridges_and_finds_the_planted_pair(landscape):
    outcome = landscape(LABELS, steps=60)
    summary = outcome.summary
    assert summary["rank_correlation"]["unseen"] > 0.7
    assert summary["rivals"]["pairwise"]["r2"] > summary["rivals"]["ridge"]["r2"]
    assert f"chose the ridge {ridges(outcome)['pairwise']:.3g}" in outcome.out
    strengths = np.array(summary["interactions"]["strengths"])
    assert np.unravel_index(strengths.argmax(), (4, 4)) == (1, 3)
    unseen = summary["predictions"]["unseen"]
    assert sorted(unseen["measured"]) == pytest.approx(sorted(LABELS[IS_TEST]))
    errors = np.subtract(unseen["measured"], unseen["predicted"])
    assert np.mean(errors**2) == pytest.approx(summary["loss"]["unseen"])
    assert {"predictions", "interactions", "loss_by_weight"} <= {path.stem for path in outcome.folder.glob("*.png")}


def test_held_out_labels_change_no_weight_and_no_ridge(landscape):
    rivals = "--rivals=[ridge, pairwise, 'ridge:ntk', 'ridge:empirical_ntk']"
    first = landscape(LABELS, rivals)
    second = landscape(np.where(IS_TEST, RANDOM.normal(1000, 300, 81), LABELS), rivals)
    assert first.summary["loss"]["unseen"] != second.summary["loss"]["unseen"]
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)
    assert ridges(first) == ridges(second)
    assert first.summary["interactions"] == second.summary["interactions"]
    for name, rival in first.summary["rivals"].items():
        assert rival["distance"] == second.summary["rivals"][name]["distance"]


@pytest.mark.parametrize(("factor", "shift"), [(1e-9, 0), (1e4, 1e5)])
def test_the_labels_units_change_only_the_units_of_the_results(landscape, factor, shift):
    plain, scaled = (landscape(labels, "--rivals=null").summary for labels in (LABELS, factor * LABELS + shift))
    assert scaled["r2"] == pytest.approx(plain["r2"], abs=1e-3)
    assert {name: loss / factor**2 for name, loss in scaled["loss"].items()} == pytest.approx(plain["loss"], rel=1e-3)


def test_a_model_that_does_not_interpolate_its_rows_is_not_called_a_failure(landscape):
    outcome = landscape(LABELS, "--rivals=null", steps=1)
    assert outcome.summary["fitted"] is False
    assert "does not interpolate" in outcome.out
    assert "NOT FITTED" not in outcome.out


@pytest.mark.figures
def test_three_classes_have_their_rivals_and_no_landscape(landscape):
    options = "--data.classes=3", "--model=MLP", "--model.loss=cross_entropy", "--rivals=[ridge]"
    summary = landscape(MUTATED[:, :2].sum(1), *options).summary
    assert summary["rivals"]["ridge"]["agreement"] is not None
    for name in ("predictions", "interactions"):
        assert summary[name] is None
        assert "an output for each class" in summary["notes"][name]


def test_a_second_run_keeps_the_units_and_needs_the_reference_of_the_first(landscape):
    first = landscape(LABELS, "--rivals=null", "--data.reference=AAAA")
    options = "--rivals=null", f"--init_from={first.folder}"
    second = weights(landscape(3 * LABELS - 5, *options, "--data.reference=AAAA"))
    assert float(second["network.deviation"]) == pytest.approx(LABELS[~IS_TEST].std())
    assert float(second["network.offset"]) == pytest.approx(LABELS[~IS_TEST].min())
    assert "references are not the same" in landscape(LABELS, *options, "--data.reference=CAAA").err


def test_without_a_table_the_config_asks_for_its_path(gotu):
    outcome = gotu("fit", "--config=configs/landscape.yaml")
    assert outcome.code == 2
    assert "path" in outcome.err


def test_landscape_false_is_the_run_without_it(fit):
    assert fit("--landscape=false").folder == fit().folder


def test_the_units_come_from_a_plain_loader_too_and_outlast_a_second_fit(train):
    points, model = BooleanCube(3).points(), StandardizedMLP([4])
    train(model, DataLoader(TensorDataset(points, 100 + 5 * points[:, 0]), batch_size=4))
    train(model, TableDataModule((points.numpy(), np.arange(8) / 2)))
    assert (model.network.offset, model.network.deviation) == (100, 5)


def test_the_network_gets_centred_inputs_and_its_floor_is_the_least_seen_label():
    data = TableDataModule((VARIANTS, LABELS), reference="AAAA", radius=1)
    model, inputs = StandardizedMLP([], floor=True), []
    model.prepare(data)
    model.network.layers.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0]))
    model.network.layers[-1].bias.data.fill_(-100)
    np.testing.assert_allclose(model(data.task.seen.rows).detach(), LABELS[MUTATED.sum(1) <= 1].min(), rtol=1e-6)
    np.testing.assert_allclose(inputs[0].mean(0), 0, atol=1e-6)


def test_what_cannot_be_standardized_is_refused(landscape):
    with pytest.raises(InputError, match="square loss alone"):
        StandardizedMLP(loss="l1")
    assert "give the labels in other units" in landscape(1e-20 * LABELS).err
    assert "For classes, use MLP" in landscape(MUTATED[:, :2].sum(1), "--data.classes=3").err
