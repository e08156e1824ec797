import json

import pytest
import torch

from gotu_pl import load_run


@pytest.mark.parametrize(
    "options", [["--trainer.precision=64-true"], ["--data={dimension: 30, train_size: 40, eval_size: 200}"]]
)
def test_inspect_measures_the_saved_model_as_the_run_did(fit, gotu, workdir, options):
    outcome = fit(*options)
    summary, moved = outcome.summary, outcome.folder.rename(workdir / "moved")
    found = json.loads(gotu("inspect", moved, "--json", "--largest=0").out)
    del summary["loss"]["train"]
    assert found == {key: summary[key] for key in found} | {"notes": found["notes"]}
    assert {"leakage", "mass_by_degree", "coefficients", "loss_by_weight"} <= set(found)


def test_it_adds_the_largest_coefficients_and_those_asked_for(fit, gotu):
    folder = fit().folder
    everything = json.loads(gotu("inspect", folder, "--json", "--largest=99").out)["coefficients"]
    some = json.loads(gotu("inspect", folder, "--json", "--largest=6", "--terms", "parity").out)["coefficients"]
    largest = sorted(everything, key=lambda name: -abs(everything[name]))[:6]
    assert len(everything) == 64
    assert set(some) == {*largest, "1", "x0", "x1", "x0*x1", "x0*x1*x2*x3*x4*x5"}
    text = gotu("inspect", folder).out
    assert f"{everything['x0*x1']:.4f}" in text
    assert "NOT RELIABLE" in text


def test_it_ranks_the_terms_and_gives_what_they_leave_and_the_influences(fit, gotu):
    folder = fit().folder
    everything = json.loads(gotu("inspect", folder, "--json", "--largest=99").out)["coefficients"]
    squares = sorted(((value**2, name) for name, value in everything.items()), reverse=True)
    found = json.loads(gotu("inspect", folder, "--json", "--largest=3").out)
    assert list(found["largest"]) == [name for _, name in squares[:3]]
    assert found["unexplained_mass"] == pytest.approx(sum(square for square, _ in squares[3:]))
    assert found["influences"] == pytest.approx([sum(s for s, name in squares if f"x{i}" in name) for i in range(6)])
    text = gotu("inspect", folder, "--largest=3").out
    assert f"unexplained: {found['unexplained_mass']:.4g}" in text
    assert f"{found['influences'][5]:.4g}" in text


def test_it_searches_a_large_cube(fit, gotu):
    folder = fit("--data={dimension: 40, train_size: 40, eval_size: 400}", "--model=DiagonalLinear").folder
    found = json.loads(gotu("inspect", folder, "--json", "--largest=3").out)
    points = torch.cat([torch.zeros(1, 40), torch.eye(40)])
    origin, *others = load_run(folder).model(points).flatten().tolist()
    truth = {"1": origin} | {f"x{index}": value - origin for index, value in enumerate(others)}
    top = sorted(truth, key=lambda name: -abs(truth[name]))[:3]
    assert found["largest"] == pytest.approx({name: truth[name] for name in top}, abs=1e-5)
    assert found["influences"] == pytest.approx([(value - origin) ** 2 for value in others], abs=1e-5)
    text = gotu("inspect", folder, "--search_queries=5").out
    assert "No largest terms: This needs 256 queries" in text
    assert "10 more" in text


@pytest.mark.parametrize(("width", "fitted"), [(3, False), (256, True)])
def test_a_solver_converges_at_any_width_and_is_fitted_only_if_it_interpolates(fit, gotu, width, fitted):
    outcome = fit("--model=RandomFeatures", f"--model.width={width}", "--model.solver=min_norm", "--optimizer=null")
    assert (outcome.summary["status"], outcome.summary["fitted"]) == ("converged", fitted)
    for text in (outcome.out, gotu("inspect", outcome.folder).out):
        assert ("NOT FITTED" in text) is not fitted
    assert f"fitted {'yes' if fitted else 'no'}" in repr(load_run(outcome.folder))


def test_a_folder_without_a_run_is_refused(gotu):
    outcome = gotu("inspect", ".")
    assert outcome.code == 2
    assert "not a run folder" in outcome.err
