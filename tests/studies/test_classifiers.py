import json
from pathlib import Path

import pandas

from gotu_pl import load_run
from gotu_pl.runs.findings import finding_phrases, nearest_rivals


def seed(fitted, to_zero, to_target):
    rivals = {name: {"distance": far, "tied_with": []} for name, far in (("zero", to_zero), ("target", to_target))}
    errors = {"rivals": {name: {"distance": 0} for name in rivals}}
    return {"fitted": fitted, "on_unseen": None, "rivals": rivals, "standard_errors": errors}


def test_the_best_theory_is_that_of_the_seeds_that_have_fitted():
    fitted, unfitted = seed(True, 1, 0.5), seed(False, 0, 9)
    assert nearest_rivals([fitted, fitted, unfitted]) == ["target"]
    assert finding_phrases([fitted, fitted, unfitted]) == [
        "is best predicted by target, at a mean squared distance of 0.5"
    ]
    assert nearest_rivals([fitted, unfitted]) == finding_phrases([fitted, unfitted]) == []


def test_a_classifier_that_was_stored_with_raw_outputs_is_not_mixed_with_others(sweep, gotu):
    sweep("set: {model.loss: hinge, trainer.max_epochs: 1}\nseeds: 2\n")
    first, second = sorted(Path("out/runs").iterdir())

    def store_in_format_1(folder):
        summary = json.loads((folder / "summary.json").read_text())
        del summary["readout"]
        (folder / "summary.json").write_text(json.dumps(summary | {"format": 1}))
        return gotu("report", "out").out, pandas.read_csv("out/results.csv")

    said, table = store_in_format_1(first)
    assert load_run(first).summary["readout"] == "raw"
    assert table["counted"].tolist() == table["loss.unseen"].notna().tolist() == [False, True]
    assert "raw outputs" in table["reason"][0]
    assert "Runs that are left out: 1." in said
    said, table = store_in_format_1(second)
    assert table["counted"].all()
    assert "raw readout" in said
