import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path

import pandas
import psutil
import pytest

from gotu_pl.runs.lock import locked
from gotu_pl.studies.workers import shares

RATES = "grid: {optimizer.init_args.lr: [0.01, 0.1]}\nseeds: 2\n"
MODEL = """\
import os
from torch import nn
from gotu_pl import GotuModule

class Own(GotuModule):
    def __init__(self, fault: str = "none", **kwargs):
        super().__init__(**kwargs)
        self.fault = fault

    def build_network(self, domain):
        return nn.Linear(domain.dimension, 1)

    def on_train_start(self):
        super().on_train_start()
        if self.fault == "raise":
            raise KeyError("my bug")
        if self.fault == "crash":
            os._exit(9)
        if self.fault == "sticky" or "SPOILT" in os.environ:
            os.environ["SPOILT"] = "1"
            raise RuntimeError("CUDA error: device-side assert triggered")
"""
# Its workers are forked, which spares them the imports.
SWEEP = """
import multiprocessing, sys
from gotu_pl.cli.main import main
fork = multiprocessing.get_context("fork")
multiprocessing.get_context = lambda _=None: fork
sys.exit(main(["sweep", "--config=study.yaml", "--out=out", "--jobs=1"]))
"""


def results():
    return pandas.read_csv("out/results.csv")


def summaries():
    return {path: path.stat().st_mtime_ns for path in Path("out").glob("runs/*/summary.json")}


@pytest.mark.figures
def test_the_smallest_study_gives_the_runs_of_gotu_fit_with_a_table_and_a_figure(sweep, fit, monkeypatch):
    monkeypatch.setattr("gotu_pl.experiment.training.draw_figures", lambda *_: [])  # those of each run
    outcome = sweep(RATES)
    assert (outcome.code, outcome.err) == (0, "")
    alone = fit("--optimizer.lr=0.1", "--seed_everything=1").summary
    table = results().set_index(["optimizer.init_args.lr", "seed"])
    assert (len(table), table.loc[(0.1, 1), "loss.unseen"]) == (4, alone["loss"]["unseen"])
    assert {"figure1.png", "figure1.pdf", "table.tex", "claims.json", "report.html"} <= set(os.listdir("out"))  # noqa: PTH208

    before = summaries()
    assert "4 in all: 4 out of budget" in sweep(RATES, "--dry-run").out
    assert sweep("grid: {optimizer.lr: [0.1]}\nseeds: 3").code == 0
    assert results()[["optimizer.lr", "seed"]].values.tolist() == [[0.1, 0], [0.1, 1], [0.1, 2]]
    assert before.items() < summaries().items()
    assert len(summaries()) == 5


def test_a_run_with_another_budget_is_not_taken_for_one_of_this_study(sweep):
    sweep("seeds: 1")
    sweep("seeds: 1\nset: {trainer.max_epochs: 2}")
    assert results()["epochs"].tolist() == [2]


def test_cases_vary_together_and_scales_and_special_cases_apply(sweep):
    text = """\
grid:
  size:
    small: {data.dimension: 4, trainer.max_epochs: 1}
    large: {data.dimension: 5, trainer.max_epochs: 2}
  data.seen: [x0 == 1, x1 == -1]
special_cases: [{where: {size: small, data.seen: x0 == 1}, skip: true}]
table: [theory.influence]
scales: {paper: {seeds: [7], set: {data.target: x0*x1 + 2*x1}, special_cases: [{where: {size: large}, set: {data.batch_size: 4}}]}}
"""  # noqa: E501
    assert sweep(text, "--scale=paper").code == 0
    found = results()[["seed", "steps", "theory.influence"]].values.tolist()
    assert found == [[7, 1, 1 + 2**2], [7, 8, 1], [7, 8, 1 + 2**2]]


def test_points_keep_the_grids_order_and_their_own_data_though_they_are_checked_by_data(sweep):
    text = """\
seeds: 1
set: {data.seen: x0 == 1}
grid: {optimizer.lr: [0.1, 0.2], data.target: [x0, 2*x0]}
table: [theory.influence]
"""
    assert sweep(text).code == 0
    assert results()[["optimizer.lr", "theory.influence"]].values.tolist() == [[0.1, 1], [0.1, 4], [0.2, 1], [0.2, 4]]


@pytest.mark.slow
def test_the_users_model_replaces_that_of_the_battery(sweep, gotu):
    Path("my_file.py").write_text(MODEL)
    options = "--model=my_file.Own", "--seeds=2", "--data.dimension=4", "--optimizer.lr=0.1", "--wandb.mode=disabled"
    outcome = gotu("sweep", "--config=configs/studies/min_degree_battery.yaml", "--out=out", *options)
    assert outcome.code == 0
    checks = json.loads(Path("out/claims.json").read_text())["claims"][0]["checks"]
    verdicts = {check["labels"]["task"]: check["verdict"] for check in checks}
    assert verdicts["frozen bit, degree 3"] == "not_fitted"  # which no linear model fits
    assert verdicts["f2"] == "holds"  # whose only linear fit is the interpolator


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {data.target: [x0, x9]}", "study.yaml at x9: target: x9 is beyond"),
        ("grid: {optimizer.lrr: [1]}", "Did you mean 'lr'"),
        ("grids: {}", "Did you mean 'grid'"),
        ("grid: {optimizer.lr: 0.1}", "an axis is a list"),
        ("grid: {a: {one: {}, two: {}}}", "the same run"),
        ("grid: {seed_everything: [1]}", "use `seeds`"),
        ("table: [coefficients.x1*x0]", "They measure: 1, x0, x1, x0*x1"),
        ("figure: {kind: history, y: steps}", "no history"),
        ("claims: {text: a, quantity: coefficients, at_most: 1}", "stands for many"),
        (RATES + "claims: {text: a, quantity: steps, at_most: {0.1: 5}}", "no number for 0.01"),
        (RATES + "scales: {paper: {grid: {optimizer.lr: [1]}}}", "are one key"),
        ("seeds: 0", "number of seeds"),
        ("set: {trainer.devices: 2}", "one device"),
        ("figure: {x: lr}", "not an axis"),
        ("table: [leakge]", "Did you mean 'leakage'"),
        ("claims: [{text: a, quantity: leakage, value: 1}]", "needs a tolerance"),
        (RATES + "claims: [{text: a, quantity: steps, at_most: 1, where: {optimizer.init_args.lr: 5}}]", "not on the"),
        ("seeds: 10000\ngrid: {a: [1, 2, 3, 4], b: [1, 2, 3]}", "100,000 runs"),
    ],
)
def test_a_bad_study_is_refused_before_anything_is_written(sweep, text, message):
    outcome = sweep(text)
    assert (outcome.code, Path("out").exists()) == (2, False)
    assert message in outcome.err


def test_a_folder_that_is_taken_is_left_alone(sweep):
    with locked(Path("out")):
        assert "Another command is running" in sweep("seeds: 1").err
    Path("out/thesis.tex").touch()
    assert "not a study's folder" in sweep("seeds: 1").err


def test_a_folder_of_studies_gets_one_page(sweep, gotu):
    Path("mine").mkdir()
    for name, rate in {"first": 0.1, "second": 0.2}.items():
        Path(f"mine/{name}.yaml").write_text(f"{{base: tiny.yaml, seeds: 1, set: {{optimizer.lr: {rate}}}}}")
    assert gotu("sweep", "--config=mine", "--out=out").code == 0
    Path("out/report.html").unlink()
    assert gotu("report", "out").code == 0
    assert all(f"<h1>{name}</h1>" in Path("out/report.html").read_text() for name in ("first", "second"))
    Path("mine/second.yaml").unlink()
    for command in (["sweep", "--config=mine", "--out=out"], ["report", "out"]):
        assert gotu(*command).code == 0
        assert "<h1>second" not in Path("out/report.html").read_text()


def test_a_claims_numbers_follow_one_axis_and_may_wait_for_the_paper_scale(sweep):
    text = """\
seeds: 2
grid: {data.dimension: [4], trainer.max_epochs: [1, 4]}
scales: {paper: {grid: {optimizer.lr: [0.1, 0.2]}}}
claims:
  - {text: a, quantity: epochs, at_least: {1: 1, 4: 4}}
  - {text: b, quantity: steps, increasing_in: optimizer.lr, scale: paper}
"""
    assert sweep(text).code == 0
    claims = json.loads(Path("out/claims.json").read_text())["claims"]
    assert [each["verdict"] for each in claims] == ["holds", "needs_paper_scale"]


def test_tables_beside_the_study_make_an_axis(sweep, gotu):
    Path("mine").mkdir()
    for name, label in {"low": 1, "high": 7}.items():
        Path(f"mine/{name}.csv").write_text(f"x0,x1,y\n1,1,{label}\n1,-1,{label}\n")
    study = "{base: tiny.yaml, seeds: 1, set: {data: TableDataModule}, grid: {data.path: [low.csv, high.csv]}}"
    Path("mine/study.yaml").write_text(study)
    assert gotu("sweep", "--config=mine/study.yaml", "--out=out").code == 0
    assert results()[["data.path", "theory.coefficients.1"]].values.tolist() == [["low", 1], ["high", 7]]


def test_options_that_would_mislabel_or_be_ignored_are_refused(sweep):
    assert "remove its folder" in sweep("seeds: 1", "--fresh").err
    assert "use `seeds`" in sweep("seeds: 1", "--seed_everything", "4").err
    assert "grid chooses the models" in sweep("grid: {net: {a: {config: configs/mlp.yaml}}}", "--model=MeanField").err


def test_a_worker_that_starts_as_a_users_does_trains_and_its_crash_is_reported(gotu, tiny):
    Path("my_file.py").write_text(MODEL)
    Path("study.yaml").write_text(
        f"{{base: {tiny}, seeds: 1, set: {{model: my_file.Own}}, grid: {{model.fault: [none, crash]}}}}"
    )
    assert gotu("sweep", "--config=study.yaml", "--out=out", "--jobs=1").code == 1
    assert results()["status"].tolist() == ["out_of_budget", "failed"]
    assert "process died" in results()["reason"][1]


@pytest.mark.slow
def test_runs_that_raise_or_crash_are_reported_and_stop_no_other(gotu, tiny):
    Path("my_file.py").write_text(MODEL)
    Path("study.yaml").write_text(
        f"{{base: {tiny}, seeds: 1, set: {{model: my_file.Own}}, grid: {{model.fault: [crash, none, raise]}}}}"
    )
    assert gotu("sweep", "--config=study.yaml", "--out=out", "--jobs=1").code == 1
    assert results()["status"].tolist() == ["failed", "out_of_budget", "failed"]
    assert "process died" in results()["reason"][0]
    assert "my bug" in results()["reason"][2]


def test_a_process_that_an_error_has_spoilt_gets_no_further_run_and_none_is_a_rank(tiny, forked):
    Path("my_file.py").write_text(MODEL)
    Path("study.yaml").write_text(
        f"{{base: {tiny}, seeds: 1, set: {{model: my_file.Own}}, grid: {{model.fault: [sticky, none]}}}}"
    )
    outcome = forked(SWEEP, SLURM_JOB_ID=3, SLURM_JOB_NAME="a", SLURM_NTASKS=4, SLURM_STEP_NUM_TASKS=4).outcome()
    assert outcome.code == 1, outcome.err
    assert results()["status"].tolist() == ["failed", "out_of_budget"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143)])
@pytest.mark.slow_except("9-*")
def test_a_sweep_that_is_killed_halfway_redoes_no_finished_run(sweep, forked, number, code):
    text = "seeds: 4\nset: {trainer.max_epochs: 20}"
    sweep(text, "--dry-run")
    process = forked(SWEEP).process
    while len(summaries()) < 2 and process.is_alive():
        time.sleep(0.01)
    finished, workers = summaries(), psutil.Process(process.pid).children()
    os.kill(process.pid, number)
    process.join(120)
    assert (process.exitcode, len(finished), len(workers)) == (code, 2, 1)
    with suppress(psutil.NoSuchProcess):
        assert any(workers[0].status() == psutil.STATUS_ZOMBIE or time.sleep(0.01) for _ in range(6000))
    assert sweep(text).code == 0
    assert finished.items() < summaries().items()
    assert results()["epochs"].tolist() == [20] * 4


THREADS = """
import multiprocessing, os, pathlib, torch
from gotu_pl.studies import workers
from gotu_pl.studies.folder import StudyFolder
fork = multiprocessing.get_context("fork")
multiprocessing.get_context = lambda _=None: fork
workers.usable_cores = lambda: 6
torch.set_num_threads(3)  # as torch does on import, given OMP_NUM_THREADS=3

class Job:
    folder, name, uses_gpu = StudyFolder("."), "run", False

    def __call__(self):
        pathlib.Path(f"{os.getpid()}.threads").write_text(f"{torch.get_num_threads()} {os.environ['OMP_NUM_THREADS']}")

list(workers.run_locally([Job()] * 3, int(os.environ["JOBS"]) or None, print))
"""


@pytest.mark.parametrize(("chosen", "jobs", "found"), [("", 3, ["2 2"] * 3), ("3", 1, ["3 3"]), ("3", 0, ["3 3"] * 2)])
def test_the_users_number_of_threads_is_kept_and_decides_that_of_the_workers(forked, chosen, jobs, found):
    outcome = forked(THREADS, OMP_NUM_THREADS=chosen, MKL_NUM_THREADS="", JOBS=jobs).outcome()
    assert [path.read_text() for path in Path().glob("*.threads")] == found, outcome.err


def test_threads_and_gpus_are_shared_out():
    assert shares(3, 16, ["4", "7"]) == [(5, "4"), (5, "7"), (5, "4")]
    assert shares(3, 2, []) == [(1, None)] * 3
