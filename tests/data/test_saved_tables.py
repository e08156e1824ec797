"""A run on a table, once it is saved: its reading, other files, and predictions."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas
import pytest
import torch

import gotu_pl

VARIANTS = list(itertools.product("VAG", "DK", "GL*"))
PROTEIN = pandas.DataFrame({"sequence": ["M{}{}T{}".format(*each) for each in VARIANTS], "target": np.sin(range(18))})
BITS = pandas.DataFrame(itertools.product([0, 1], repeat=3), columns=list("abc")).eval("y = 4 * a + 2 * b + c + 0.5")
TABLE = ["--data=TableDataModule", "--data.path=t.csv"]


def outputs(folder, points):
    return gotu_pl.load_run(folder).measurement.function(points).tolist()


def test_the_summary_keeps_the_reading(fit):
    BITS.assign(note="fine").to_csv("t.csv", index=False)
    assert "Columns left out: 'note'" in fit(*TABLE).summary["reading"]


def test_a_sweep_and_its_report_show_the_reading(gotu, fit, any_workers):
    BITS.assign(plate=[7, 8, 9, 7] * 2).to_csv("t.csv", index=False)
    settings = {"data": {"class_path": "TableDataModule", "path": "t.csv", "label": "y"}, "model": "MLP"}
    settings |= {"optimizer": "Adam", "trainer.max_epochs": 1, "wandb.mode": "disabled"}
    Path("study.yaml").write_text(json.dumps({"set": settings, "seeds": 1}))
    swept = gotu("sweep", "--config=study.yaml", "--out=out", "--jobs=1")
    assert "'plate'" in swept.out.partition("Runs: 1")[0], swept.err
    assert "'plate'" in gotu("report", "out").out
    assert "Columns left out: &#39;plate&#39;" in Path("out/report.html").read_text()


def test_columns_are_found_by_name_in_another_file(fit, gotu):
    BITS.to_csv("t.csv", index=False)
    folder = fit(*TABLE, "--data.reference=000").folder
    rows = BITS[BITS.a == 1]  # alone, it would have no row for the reference
    rows[["y", "c", "b", "a"]].to_csv("other.csv", index=False)
    expected = np.mean((outputs(folder, torch.tensor(1.0 - 2 * rows[list("abc")].to_numpy()).float()) - rows.y) ** 2)
    for naming in ([folder], ["--ckpt_path", folder / "checkpoints/last.ckpt"]):
        found = gotu("test", *naming, "--data.path=other.csv", "--json")
        assert json.loads(found.out)["loss"]["seen"] == pytest.approx(expected, rel=1e-5)
    assert "data.reference cannot change" in gotu("test", folder, "--data.path=other.csv", "--data.reference=100").err
    rows.rename(columns={"b": "z"}).to_csv("other.csv", index=False)
    assert "from column 'b'" in gotu("test", folder, "--data.path=other.csv").err


def test_letters_keep_their_meaning_in_another_file_and_in_predictions(fit, gotu):
    PROTEIN.assign(target=PROTEIN.target.mask(PROTEIN.index == 17)).to_csv("t.csv", index=False)
    folder = fit(*TABLE, "--data.reference=MVDTG", "--data.radius=1").folder
    domain = gotu_pl.TableDataModule("t.csv").task.domain
    expected = dict(zip(PROTEIN.sequence, outputs(folder, domain.to_points(VARIANTS)), strict=True))

    assert gotu("predict", folder).code == 0
    written = pandas.read_csv(folder / "predictions.csv", index_col="sequence")
    assert written.output.to_dict() == pytest.approx(expected, abs=1e-6)
    assert (written.seen.sum(), list(written.index[written.target.isna()])) == (6, ["MGKT*"])

    Path("new.csv").write_text("name,sequence,output\n=best,MGKTL,old\nfirst,MVDTG,old\n")
    assert gotu("predict", folder, "--rows=new.csv", "--out=out.csv").code == 0
    written = pandas.read_csv("out.csv").to_dict("list")
    assert written.pop("gotu_output") == pytest.approx([expected["MGKTL"], expected["MVDTG"]], abs=1e-6)
    assert written == {
        "name": ["'=best", "first"],
        "sequence": ["MGKTL", "MVDTG"],
        "output": ["old"] * 2,
        "seen": [False, True],
    }
    Path("new.csv").write_text("plate,sequence\n7,MGKTL\n,MVDTG\n")
    assert gotu("predict", folder, "--rows=new.csv", "--out=plates.csv").code == 0
    assert "\n7,MGKTL," in Path("plates.csv").read_text()
    Path("new.csv").write_text("MGKTL\nMWKTL\n")
    assert "row 2 has W" in gotu("predict", folder, "--rows=new.csv", "--out=refused.csv").err

    rows = PROTEIN[9:11]  # alone, these would be one bit
    rows.to_csv("other.csv", index=False)
    found = json.loads(gotu("test", folder, "--data.path=other.csv", "--data.radius=null", "--json").out)
    assert found["loss"]["seen"] == pytest.approx(np.mean((rows.sequence.map(expected) - rows.target) ** 2), rel=1e-5)


def test_predict_writes_the_unmeasured_rows_of_a_cube_that_is_only_sampled(fit, gotu):
    bits = pandas.DataFrame(np.random.default_rng(0).integers(0, 2, (30, 30))).add_prefix("site")
    bits.assign(y=[*range(25), *[np.nan] * 5]).to_csv("t.csv", index=False)
    folder = fit(*TABLE, "--data.eval_size=16").folder
    assert gotu("predict", folder).code == 0
    written = bits.merge(pandas.read_csv(folder / "predictions.csv").drop_duplicates(), how="left")
    assert written.output.tolist() == pytest.approx(
        outputs(folder, torch.tensor(2.0 * bits.to_numpy() - 1).float()), abs=1e-5
    )
    assert written.target.isna().tolist() == [False] * 25 + [True] * 5


def test_rows_need_a_run_on_a_table(fit, gotu):
    BITS.to_csv("new.csv", index=False)
    assert "--rows needs a run on a table" in gotu("predict", fit().folder, "--rows=new.csv").err
