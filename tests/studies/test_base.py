import json
from pathlib import Path

import pytest

from gotu_pl.studies.spec.study import Study

FIRST = """\
base: run.yaml
title: "{model} in {data.dimension} bits on {-1, 1}, at the rates {optimizer.lr}; {no.such} and {seeds}"
set: {model.widths: [8], trainer.max_epochs: 1}
grid: {optimizer.lr: [0.1, 0.2], data.batch_size: [16]}
scales:
  laptop: {seeds: 4, set: {trainer.max_epochs: 2}, grid: {optimizer.lr: [0.3, 0.4]}}
claims:
  - {text: "At {optimizer.lr} it trains", quantity: epochs, at_least: 1, where: {optimizer.lr: 0.4}}
"""


def test_a_study_changes_a_part_of_its_base_and_its_texts_follow(sweep, gotu, tiny):
    Path("theirs").mkdir()
    Path("theirs/run.yaml").write_text(Path(tiny).read_text())
    Path("theirs/first.yaml").write_text(FIRST)
    Path("mine.yaml").write_text(
        "base: theirs/first.yaml\nseeds: 1\nset: {trainer.max_epochs: 3}\ngrid: {optimizer.lr: [0.4, 0.5]}"
    )
    assert len(Study(Path("theirs/first.yaml")).seeds) == 4
    outcome = gotu("sweep", "--config=mine.yaml", "--out=out", "--data.dimension=4")
    assert "MLP in 4 bits on {-1, 1}, at the rates 0.4 and 0.5; {no.such} and {seeds}" in outcome.out
    (claim,) = json.loads(Path("out/claims.json").read_text())["claims"]
    assert (claim["text"], claim["checks"][0]["measured"][0]["by_seed"]) == ("At 0.4 it trains", {"0": 3})
    assert len(list(Path("out/runs").iterdir())) == 2


@pytest.mark.parametrize("change", [[], ["--optimizer.lr=0.2"], ["--model=MLP"], ["--config=mine.yaml", "--out=mine"]])
def test_a_cause_is_given_only_for_the_runs_that_it_was_found_on(sweep, gotu, change):
    text = (
        "seeds: 2\nset: {trainer.max_epochs: 1}\nclaims: [{text: Short, quantity: epochs, at_most: 0, cause: Haste.}]"
    )
    Path("mine.yaml").write_text("base: study.yaml\nset: {optimizer.lr: 0.2}")
    out = sweep(text, *change).out
    assert ("It fails (2 seeds)." in out, "Haste." in out) == (True, not change)


def test_a_shipped_study_is_a_base_from_any_folder(workdir):
    Path("mine.yaml").write_text("base: configs/studies/min_degree_battery.yaml\ngrid: {data.dimension: [8, 9]}")
    study = Study(Path("mine.yaml"))
    assert (len(study.points), study.presentation.title) == (12, "The min-degree battery")


def test_a_study_cannot_build_on_itself(gotu):
    Path("a.yaml").write_text("base: b.yaml")
    Path("b.yaml").write_text("base: a.yaml")
    assert "is this study, or builds on it" in gotu("sweep", "--config=a.yaml", "--out=out").err


def test_a_special_case_has_seeds_of_its_own_until_seeds_are_given_for_all(sweep, gotu, tiny):
    cases = "special_cases: [{where: {optimizer.lr: 0.2}, seeds: [7, 9]}]"
    Path("first.yaml").write_text(f"base: {tiny}\nseeds: 1\ngrid: {{optimizer.lr: [0.1, 0.2]}}\n{cases}")
    Path("mine.yaml").write_text("base: first.yaml\nseeds: 3")
    assert gotu("sweep", "--config=first.yaml", "--out=out").code == 0
    assert [path.name[-5:] for path in sorted(Path("out/runs").iterdir())] == ["seed0", "seed7", "seed9"]
    for study in (Study(Path("first.yaml"), seeds=3), Study(Path("mine.yaml"))):
        assert [point.seeds for point in study.points] == [[0, 1, 2]] * 2
