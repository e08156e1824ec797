import json
import os
import socket
import sys
from pathlib import Path

import pytest
import yaml

from gotu_pl.experiment import wandb_run
from gotu_pl.experiment.wandb_copy import WandbCopy


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def config_in(stored):
    return as_dict(item for record in stored for item in (*record.run.config.update, *record.config.update))


def synced_folder(outcome):
    assert f"To upload: gotu sync {outcome.folder}" in outcome.out
    copy = WandbCopy(outcome.folder)
    return max((outcome.folder / copy.record["files"]).glob(f"wandb/offline-run-*-{copy.run_id}*"))


@pytest.fixture
def history(records):
    return lambda outcome: [
        as_dict(record.history.item) for record in records(synced_folder(outcome)) if record.HasField("history")
    ]


@pytest.mark.figures
def test_without_credentials_the_run_is_offline_and_has_everything(fit, records, history):
    outcome = fit("--wandb.mode=auto", "--curriculum={leap: 3, max_epochs_per_stage: 2}")
    stored, rows, metrics = list(records(synced_folder(outcome))), history(outcome), outcome.metrics
    assert (outcome.code, outcome.err) == (0, "")
    for column in ("coef/x0_x1", "loss/unseen", "loss/train", "stage", "radius"):
        logged = {row["trainer/global_step"]: row[column] for row in rows if column in row}
        assert logged == metrics.set_index("step")[column].dropna().to_dict() != {}
    run = next(record.run for record in stored if record.HasField("run"))
    assert (run.project, config_in(stored)["data"]["init_args"]["target"]) == ("gotu", "x0*x1")
    summary = as_dict(item for record in stored for item in record.summary.update)
    assert summary["status"] == outcome.summary["status"]
    images = {path.read_bytes() for path in Path(synced_folder(outcome)).rglob("*.png")}
    assert images == {path.read_bytes() for path in outcome.folder.glob("*.png")} != set()


def test_a_continued_run_has_its_whole_history_under_one_id(fit, records, history):
    first = run_in(records(synced_folder(fit("--wandb.mode=offline"))))
    second = fit("--wandb.mode=offline", "--trainer.max_epochs=6")
    assert run_in(records(synced_folder(second))).run_id == first.run_id
    assert [row["epoch"] for row in history(second) if "epoch" in row] == list(range(7))


@pytest.mark.slow
def test_a_server_that_never_answers_costs_neither_the_run_nor_its_copy(fit, monkeypatch, history):
    monkeypatch.setitem(wandb_run._SETTINGS, "init_timeout", 2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("WANDB_API_KEY", "a" * 40)
        outcome = fit("--wandb.mode=auto")
    assert outcome.code == 0
    assert "online failed" in outcome.out
    assert history(outcome)[-1]["loss/full"] == outcome.summary["loss"]["full"]


def test_a_client_that_cannot_start_does_not_cost_the_run(fit):
    outcome = fit("--wandb.mode=offline", "--wandb.project=no/slashes")
    assert (outcome.code, outcome.summary["epochs"]) == (0, 4)
    assert "W&B failed" in outcome.out
    assert "no/slashes" in (outcome.folder / "wandb/client.log").read_text()


@pytest.mark.parametrize(("mode", "variable"), [("disabled", "online"), ("auto", "disabled")])
def test_it_can_be_turned_off(fit, monkeypatch, mode, variable):
    monkeypatch.setenv("WANDB_MODE", variable)
    outcome = fit(f"--wandb.mode={mode}")
    assert "W&B" not in outcome.out
    assert not (outcome.folder / "wandb").exists()


def test_the_command_of_a_sweep_agent_runs_under_the_agents_id(gotu, monkeypatch, records):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command_args  # seconds, which collection is spared

    sweep = yaml.safe_load((Path(__file__).parents[2] / "examples/wandb_sweep.yaml").read_text())
    drawn = {key: {"value": law.get("min") or law["values"][0]} for key, law in sweep["parameters"].items()}
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep123")
    monkeypatch.setenv("WANDB_RUN_ID", "agents12")
    arguments = [*sweep["command"][2:-1], *create_sweep_command_args({"args": drawn})["args"]]
    outcome = gotu(*arguments, "--data.dimension=5", "--trainer.max_epochs=1", "--trainer.accelerator=cpu")
    stored = list(records(synced_folder(outcome)))
    run = next(record.run for record in stored if record.HasField("run"))
    assert (run.run_id, run.sweep_id) == ("agents12", "sweep123")
    assert config_in(stored)["model"]["init_args"]["widths"] == [64, 64]
    assert sweep["metric"]["name"] in as_dict(item for record in stored for item in record.history.item)


@pytest.mark.parametrize("logger", ["--wandb.mode=offline", "--trainer.logger={class_path: WandbLogger}"])
def test_an_agents_trial_that_finds_its_run_finished_logs_what_is_stored(fit, monkeypatch, records, history, logger):
    first = fit()
    stored = first.summary
    assert "W&B" not in fit(logger).out
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep123")
    monkeypatch.setenv("WANDB_RUN_ID", "agents12")
    trial = fit(logger)
    logged = list(records(synced_folder(trial)))
    assert ("already finished" in trial.out, trial.summary, run_in(logged).run_id) == (True, stored, "agents12")
    losses = [row["loss/unseen"] for row in history(trial) if "step" in row]
    assert losses == pytest.approx(first.metrics["loss/unseen"].tolist())
    assert as_dict(item for record in logged for item in record.summary.update)["leakage"] == stored["leakage"]
    assert config_in(logged)["data"]["init_args"]["target"] == "x0*x1"


OWN = """
import os, psutil, wandb
from gotu_pl import MLP

class Logs(MLP):
    def on_train_batch_end(self, *arguments):
        wandb.log({"direct": self.global_step})

    def on_train_end(self):
        self.logger.experiment.log({"through_the_run": 1})
        self.logger.log_metrics({"through_the_logger": 2})
        self.logger.log_text("words", columns=["word"], data=[["hello"]])

class KillsTheService(MLP):
    def on_train_epoch_end(self):
        for child in psutil.Process().children():
            if "wandb" in child.name():
                child.kill()
"""


def run_in(stored):
    return next(record.run for record in stored if record.HasField("run"))


def test_a_subclass_logs_in_all_of_wandbs_ways_beside_ours(fit, history):
    Path("own.py").write_text(OWN)
    outcome = fit("--model=own.Logs", "--wandb.mode=offline")
    rows = history(outcome)
    assert [row["direct"] for row in rows if "direct" in row] == list(range(1, 13))
    assert [row["step"] for row in rows if "loss/full" in row] == [0, 3, 6, 9, 12]
    assert {"through_the_run", "through_the_logger"} <= {name for row in rows for name in row}
    assert list(Path(synced_folder(outcome)).rglob("words*.table.json"))
    assert outcome.metrics["through_the_logger"].iloc[-1] == 2
    assert sys.modules["wandb"].run is None
    assert fit("--model=own.Logs", "--run_dir=without").results == outcome.results


def test_a_service_that_dies_does_not_cost_the_run_or_the_next_ones_copy(tiny, forked):
    Path("own.py").write_text(OWN)
    command = ["fit", f"--config={tiny}", "--wandb.mode=offline"]
    commands = [[*command, "--model=own.KillsTheService"], command]
    script = f"from gotu_pl.cli.main import main; assert not any(map(main, {commands}))"
    outcome = forked(script).outcome()
    assert (outcome.code, outcome.summary["epochs"]) == (0, 4), outcome.err
    assert [line[:15] for line in outcome.out.splitlines() if "W&B" in line] == ["W&B failed (see", "W&B ran offline"]


def test_the_environment_names_the_project_and_the_entity_unless_the_config_does(fit, monkeypatch, records):
    places = []
    for project, options in [("first", []), ("second", []), ("third", ["--wandb.project=chosen"])]:
        monkeypatch.setenv("WANDB_PROJECT", project)
        monkeypatch.setenv("WANDB_ENTITY", "team")
        run = run_in(records(synced_folder(fit("--wandb.mode=offline", "--fresh", *options))))
        places.append((run.entity, run.project))
    assert places == [("team", "first"), ("team", "second"), ("team", "chosen")]


@pytest.mark.parametrize("offline", ["true", "false"])
def test_a_wandblogger_of_the_users_has_a_run_for_each_seed_and_never_prompts(fit, records, history, offline):
    logger = f"--trainer.logger={{class_path: WandbLogger, init_args: {{project: theirs, offline: {offline}}}}}"
    outcomes = [fit(logger, f"--seed_everything={seed}") for seed in (0, 1)]
    runs = [run_in(records(synced_folder(outcome))) for outcome in outcomes]
    assert ({run.project for run in runs}, len({run.run_id for run in runs})) == ({"theirs"}, 2)
    for outcome in outcomes:
        logged = [row["loss/train"] for row in history(outcome) if "loss/train" in row]
        assert logged == pytest.approx(outcome.metrics["loss/train"].dropna().tolist())
    assert "WANDB_MODE" not in os.environ


def test_a_run_that_the_caller_has_opened_gets_the_rows_and_stays_open(fit):
    import wandb

    with wandb.init(mode="offline", settings=wandb.Settings(x_disable_stats=True, x_disable_meta=True)) as run:
        outcome = fit("--wandb.mode=auto")
        assert (wandb.run is run, "not confirmed" in outcome.out) == (True, True)
        assert run.summary["leakage"] == outcome.summary["leakage"]
