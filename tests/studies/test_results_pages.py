"""docs/results.py, which writes the manual's results from the shipped studies."""

import runpy
from pathlib import Path

import pytest
import yaml

from gotu_pl.studies.folder import StudyFolder
from gotu_pl.studies.report.page import Report

REPOSITORY = Path(__file__).parents[2]
FINDINGS = {"opening": "We found this.\n", "studies": {"study": "x0*x1 is | learnt."}}
STUDY = """\
title: Epochs
seeds: 3
set: {trainer.max_epochs: 2}
grid: {optimizer.lr: [0.1, 0.2]}
special_cases: [{where: {optimizer.lr: 0.2}, first_look: 2}]
claims:
  - {text: Holds, quantity: epochs, at_least: 1}
  - {text: Holds against its cause, quantity: epochs, at_least: 1, cause: Outdated.}
  - {text: Fails with a cause, quantity: epochs, at_most: 1, cause: It trains for 2.}
  - {text: Fails without one, quantity: epochs, at_most: 1}
"""


@pytest.fixture
def script():
    return runpy.run_path(str(REPOSITORY / "docs/results.py"))


def test_the_pages_give_the_findings_and_added_seeds_and_unexpected_verdicts_are_listed(sweep, script):
    assert sweep(STUDY).code == 0
    reports = [Report(StudyFolder("out"))]
    script["write_pages"](reports, FINDINGS, Path())
    index, page = (Path(name).read_text(encoding="utf-8") for name in ("results.md", "results/study.md"))
    assert index.startswith("# Results\n\nWe found this.\n")
    assert r"| [Epochs](results/study.md) | x0\*x1 is \| learnt. | 2 of 4 |" in index
    assert "At “lr 0.2”, a first look had 2 seeds, and there are now 3." in page
    assert "an error rate of 1.7%, in place of 5%" in page  # 5% · 2 / (3 · 2)
    assert script["surprises"](reports) == [
        "study: “Holds against its cause”: holds",
        "study: “Fails without one”: fails",
    ]

    next(Path("out/runs").glob("*/summary.json")).unlink()
    with pytest.raises(SystemExit, match="unfinished: study"):
        script["write_pages"]([Report(StudyFolder("out"))], FINDINGS, Path())
    assert Path("results/study.md").read_text(encoding="utf-8") == page


def test_each_shipped_study_has_a_finding_and_a_page():
    studies = {path.stem for path in REPOSITORY.glob("configs/studies/*.yaml")}
    findings = yaml.safe_load((REPOSITORY / "docs/findings.yaml").read_text(encoding="utf-8"))
    assert studies
    assert set(findings["studies"]) == {path.stem for path in REPOSITORY.glob("docs/results/*.md")} == studies
