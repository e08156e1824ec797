import json
from pathlib import Path

import pytest

from gotu_pl import LengthDataModule, Recurrent, load_run, load_study, measure_model
from gotu_pl.config.shipped import shipped_files
from gotu_pl.drawing.legend import Legend
from gotu_pl.drawing.style import figure_style
from gotu_pl.studies.analysis.results import Results
from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report.figures import make_figure
from gotu_pl.studies.spec.study import Study

STUDY = """
base: configs/length_parity.yaml
set:
  data: {train_lengths: 2..3, test_lengths: 5, train_size: 8, seen: x0 == 1}
  model.width: 4
  trainer: {max_epochs: 1, accelerator: cpu}
  wandb.mode: disabled
grid: {data.augment: [null, cyclic]}
seeds: 1
figure: {kind: length, y: mass_by_degree.1}
claims: {text: It is a share, quantity: by_length.5.accuracy.unseen, at_most: 1}
"""


def test_a_study_names_and_draws_the_lengths_and_marks_augmented_runs(gotu, any_workers):
    Path("study.yaml").write_text(STUDY)
    outcome = gotu("sweep", "--config=study.yaml", "--out=out", "--jobs=1")
    assert outcome.code == 0, outcome.err
    frame, results = load_study("out"), Results(StudyFolder(Path("out")))
    summaries = [load_run(folder).summary for folder in frame["folder"]]
    checks = json.loads(Path("out/claims.json").read_text())["claims"][0]["checks"]
    with figure_style():
        lines = make_figure(results, results.presentation.figure[0], Legend({})).axes[0].lines
    lines, crosses = lines[::2], lines[1::2]
    assert [line.get_marker() for line in crosses] == ["x", "x"]  # one epoch has not fitted
    for summary, check, line in zip(summaries, checks, lines, strict=True):
        assert check["measured"][0]["mean"] == summary["by_length"]["5"]["accuracy"]["unseen"]
        assert line.get_xydata().tolist() == [[n, summary["by_length"][str(n)]["mass_by_degree"][1]] for n in (2, 3, 5)]
    page = Path("out/report.html").read_text()
    assert (
        page.count("augmented, ") == page.count(f"augmented, {summaries[1]['augmentation']['unseen_share']:.1%}") == 1
    )


@pytest.mark.parametrize(
    ("quantity", "cause"),
    [("by_length.6.loss.full", "add 6 to the test_lengths"), ("by_length.5.loss", "not a quantity")],
)
def test_a_quantity_that_no_run_has_is_refused(gotu, quantity, cause):
    Path("study.yaml").write_text(STUDY.replace("by_length.5.accuracy.unseen", quantity))
    outcome = gotu("sweep", "--config=study.yaml", "--out=out", "--dry-run")
    assert (outcome.code, cause in outcome.err) == (2, True)


def test_an_untrained_model_passes_no_shipped_claim_about_a_test_length(report):
    """It is at chance, as the Transformer is claimed to be."""
    study = Study(shipped_files()["configs/studies/length_generalization.yaml"])
    data, model = LengthDataModule("parity", 4, [64, 256, 500], eval_size=64), Recurrent(width=2)
    summary = measure_model(model.build(data.model_domain), data.task).summary() | {"by_length": data.by_length(model)}
    claims = [each for each in study.presentation.claims if each.quantity.startswith("by_length")]
    shown = [each.model_dump(exclude_unset=True, exclude={"where"}) for each in claims]
    assert {each["verdict"] for each in report([({}, [summary] * 2)], claims=shown)["claims"]} == {"not_fitted"}
