"""Tables of which a part is held out."""

import inspect
import itertools
import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest
import scipy.linalg
import scipy.stats
import torch

from gotu_pl import TableDataModule, measure_model
from gotu_pl.data.tables.reading import table_task
from gotu_pl.errors import LimitError
from gotu_pl.theory import min_degree_interpolator, read_predictor
from gotu_pl.theory.correlations import rank_correlation
from gotu_pl.theory.cube.iterative import interpolate_values
from gotu_pl.theory.predictors.min_degree import by_definition
from gotu_pl.theory.predictors.names import SHIPPED

BITS = np.array(list(itertools.product([0, 1], repeat=6)))
WEIGHTS, RANDOM = BITS.sum(1), np.random.default_rng(0)
NOISE = RANDOM.normal(size=64).round(3)
NEAR = ["--data=TableDataModule", "--data.path=t.csv", "--data.reference=000000", "--data.radius=3"]


def write(labels, heading="fitness"):
    pandas.DataFrame({"seq": ["".join(map(str, row)) for row in BITS], heading: labels}).to_csv("t.csv", index=False)


def test_held_out_labels_change_no_weight_no_symmetry_and_no_prediction(fit):
    """The seen labels are symmetric. The held-out ones are too, or are noise, or are partly missing."""
    symmetric, outcomes = np.sin(WEIGHTS), []
    options = ["--model.symmetry={group: auto}", "--curriculum={leap: 1, max_epochs_per_stage: 1}"]
    for held_out in (symmetric, 100 * NOISE, np.where(NOISE > 0, NOISE, np.nan)):
        write(np.where(WEIGHTS <= 3, symmetric, held_out))
        outcome, task = fit(*NEAR, *options), table_task("t.csv", reference="000000", radius=3)
        weights = torch.load(outcome.folder / "checkpoints/last.ckpt")["state_dict"]
        start = torch.nn.Linear(6, 1)
        start.load_state_dict({"weight": torch.ones(1, 6), "bias": torch.zeros(1)})
        predictors = (read_predictor(name, start) for name in SHIPPED if name != "target")
        predictions = {each.name: each.predict(task)(task.domain.points()) for each in predictors}
        outcomes.append((weights, predictions, outcome.summary))
    (weights, predictions, summary), *others = outcomes
    assert summary["symmetry"]["group"] == ["cyclic"]  # too few rows tell the larger groups from it
    assert [stage["samples"] for stage in summary["stages"]][-1] == 42
    for other in others:
        torch.testing.assert_close(other[:2], (weights, predictions), rtol=0, atol=0)
        assert other[2]["symmetry"] == summary["symmetry"]
        assert other[2]["loss"]["unseen"] != summary["loss"]["unseen"]


def test_a_curriculum_queries_seen_rows_alone(fit):
    missing = np.arange(64) % 5 == 1
    write(np.where(missing, np.nan, NOISE))
    stages = fit(*NEAR, "--curriculum={leap: 1, access: query, max_epochs_per_stage: 1}").summary["stages"]
    assert [stage["samples"] for stage in stages] == [(~missing & (radius >= WEIGHTS)).sum() for radius in (1, 2, 3)]


@pytest.mark.parametrize("eval_size", [None, 16])
def test_scores_are_over_the_rows_that_exist(eval_size):
    labels = np.where(np.arange(64) % 5 == 1, np.nan, NOISE.round(1))
    task = TableDataModule((BITS, labels), reference="000000", radius=2).task
    found = measure_model(lambda x: x[:, 0] + x[:, 1] / 2, task, eval_size=eval_size)
    outputs, summary, known = (1 - 2 * BITS[:, :2]) @ [1, 0.5], found.summary(), ~np.isnan(labels)
    for region, rows in {"seen": known & (WEIGHTS <= 2), "unseen": known & (WEIGHTS > 2), "full": known}.items():
        loss = np.mean((outputs - labels)[rows] ** 2)
        rho = scipy.stats.spearmanr(outputs[rows], labels[rows]).statistic
        scores = [summary[name][region] for name in ("loss", "r2", "rank_correlation")]
        assert scores == pytest.approx([loss, 1 - loss / labels[rows].var(), rho])
    by_weight = [np.mean((outputs - labels)[known & (weight == WEIGHTS)] ** 2) for weight in range(7)]
    assert summary["loss_by_weight"] == pytest.approx(by_weight)
    errors = labels[known & (WEIGHTS > 2)] - labels[known & (WEIGHTS <= 2)].mean()
    constant = found.rivals(["constant"])["constant"]
    assert constant.unseen_loss == pytest.approx((np.mean(errors**2), 0))
    assert constant.correlations["rank_correlation"] is None


def test_rounding_errors_get_no_ranks():
    values = torch.tensor([0.3, 0.1 + 0.2, 1], dtype=torch.float64)
    assert rank_correlation(values, torch.tensor([1.0, 2, 3])) == pytest.approx(3**0.5 / 2)


def test_interpolate_scores_the_held_out_rows_and_gives_the_tables_profile(gotu):
    write(NOISE)
    options = ["interpolate", "--table=t.csv", "--reference=000000", "--radius=1"]
    found, far = json.loads(gotu(*options, "--json").out), WEIGHTS > 1
    spectrum = scipy.linalg.hadamard(64) @ NOISE / 64
    assert found["table_mass_by_degree"] == pytest.approx(np.bincount(WEIGHTS, spectrum**2))
    additive = NOISE[0] + BITS @ (NOISE[2 ** np.arange(6)[::-1]] - NOISE[0])
    loss, rho = np.mean((additive - NOISE)[far] ** 2), scipy.stats.spearmanr(additive[far], NOISE[far]).statistic
    scores = [found[name] for name in ("unseen_loss", "r2", "rank_correlation")]
    assert scores == pytest.approx([loss, 1 - loss / NOISE[far].var(), rho])
    assert f"unseen R² {found['r2']:.4g}" in " ".join(gotu(*options).out.split())
    zero = json.loads(gotu(*options, "--predictor=zero", "--json").out)
    assert zero["r2"] == pytest.approx(1 - np.mean(NOISE[far] ** 2) / NOISE[far].var())
    assert (zero["rank_correlation"], zero["reading"]) == (None, found["reading"])


def test_interpolate_takes_the_datamodules_arguments(gotu, capsys):
    arguments = list(inspect.signature(TableDataModule).parameters)[:-1]
    assert arguments == list(inspect.signature(table_task).parameters)
    shown = gotu("interpolate", "--help").out
    without = ("layout", "classes")  # it has no saved run, and its theory is of numbers
    assert [name for name in arguments[1:] if name not in without and f"--{name} " not in shown] == []


def test_headings_stay_text_in_a_checkpoints_config(fit, gotu):
    """R writes headings such as log.fitness, which look like import paths."""
    Path("log.py").write_text("raise SystemExit('imported')")
    write(NOISE, "log.fitness")
    outcome = fit(*NEAR, "--data.label=log.fitness", "--data.inputs=s?q", "--data.reference=0,0,0,0,0,1")
    found = json.loads(gotu("inspect", "--ckpt_path", outcome.folder / "checkpoints/last.ckpt", "--json").out)
    assert found["r2"] == pytest.approx(outcome.summary["r2"])


def test_a_table_has_only_the_seen_set_that_it_is_given(fit):
    write(NOISE)
    Path("output.yaml").write_text("data: {label: 2}")
    inherited = fit(*NEAR[:2], "--config=output.yaml", "--print_config").out
    assert all(line in inherited for line in (" seen: null", " label: 2"))
    replaced = fit(*NEAR, "--data.seen=x0 == 1", "--print_config").out
    assert all(line in replaced for line in (" seen: x0 == 1", " radius: null", " reference: '000000'"))


@pytest.mark.parametrize(
    "kept",
    [RANDOM.random(64) < 0.5, RANDOM.random(64) < 0.9, WEIGHTS % 3 == 0, (WEIGHTS <= 2) ^ (NOISE > 1.5)],
    ids=["half", "most", "shells", "a ragged ball"],
)
def test_the_iteration_is_definition_6(kept):
    task = table_task(
        (BITS, NOISE), true_is=-1, seen=lambda x: torch.tensor(kept)[(x < 0).long() @ 2 ** torch.arange(5, -1, -1)]
    )
    coefficients = interpolate_values(BITS[kept] > 0, NOISE[kept])
    values = (scipy.linalg.hadamard(64) @ coefficients)[BITS @ 2 ** np.arange(6)]
    assert values == pytest.approx(by_definition(task)(torch.tensor(1.0 - 2 * BITS)).numpy(), abs=1e-8)


def test_a_large_table_gives_back_a_quadratic_and_a_larger_one_is_refused():
    def table(bits, rows):
        return 1 - 2 * (np.random.default_rng(1).permutation(2**bits)[:rows, None] >> np.arange(bits) & 1)

    x = table(14, 2**13)
    found = min_degree_interpolator(table_task((x, 0.5 + x[:, 0] * x[:, 13] - 2 * x[:, 4])))
    assert found.polynomial.named() == pytest.approx({"1": 0.5, "x4": -2, "x0*x13": 1})
    with pytest.raises(LimitError, match="5,000 rows on 20 bits is past the limit"):
        min_degree_interpolator(table_task((table(20, 5000), np.sin(np.arange(5000)))))


@pytest.mark.figures
@pytest.mark.slow
def test_the_worked_page(gotu, capsys):
    page = (Path(__file__).parents[2] / "docs/reference/tables.md").read_text(encoding="utf-8")
    code, study = (re.search(rf"```{language}\n(.*?)```", page, re.S)[1] for language in ("python", "yaml"))
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print\(.*\)  # (.*)$", code, re.M)
    Path("landscape.yaml").write_text(study.replace("[1, 2, 3, 4, 5]", "[1, 3]"))
    sweep = re.search(r"^gotu (sweep .*)", page, re.M)[1].split()
    outcome = gotu(*sweep, "--seeds=1", "--jobs=1", "--trainer.max_epochs=2", "--wandb.mode=disabled")
    assert outcome.code == 0, outcome.err
    table, results = pandas.read_csv("landscape.csv"), pandas.read_csv("runs/landscape/results.csv")
    weights = table.variant.map(lambda variant: sum(a != b for a, b in zip(variant, "MKVLAGST", strict=True)))
    losses = [((table.fitness[weights > r] - table.fitness[weights <= r].mean()) ** 2).mean() for r in (1, 3)]
    assert results["rivals.constant.unseen_loss"].tolist() == pytest.approx(losses)
    assert Path("runs/landscape/figure1.png").is_file()
