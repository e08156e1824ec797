import json
import socket
from pathlib import Path

import pytest
import yaml
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from gotu_pl.experiment import wandb_run


def as_dict(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def synced_folder(outcome):
    return outcome.out.rpartition("To upload: wandb sync ")[2].strip()


@pytest.fixture
def history(records):
    return lambda outcome: [
        as_dict(record.history.item) for record in records(synced_folder(outcome)) if record.HasField("history")
    ]


def test_without_credentials_the_run_is_offline_and_has_everything(fit, records, history):
    outcome = fit("--wandb.mode=auto", "--curriculum={leap: 3, max_epochs_per_stage: 2}")
    stored, rows, metrics = list(records(synced_folder(outcome))), history(outcome), outcome.metrics
    assert (outcome.code, outcome.err) == (0, "")
    for column in ("coef/x0_x1", "loss/unseen", "loss/train", "stage", "radius"):
        logged = {row["trainer/global_step"]: row[column] for row in rows if column in row}
        assert logged == metrics.set_index("step")[column].dropna().to_dict() != {}
    run = next(record.run for record in stored if record.HasField("run"))
    assert (run.project, as_dict(run.config.update)["data"]["init_args"]["target"]) == ("gotu", "x0*x1")
    summary = as_dict(item for record in stored for item in record.summary.update)
    assert summary["status"] == outcome.summary["status"]
    images = {path.read_bytes() for path in Path(synced_folder(outcome)).rglob("*.png")}
    assert images == {path.read_bytes() for path in outcome.folder.glob("*.png")} != set()


def test_a_continued_run_has_its_whole_history_under_one_id(fit, history):
    first, second = fit("--wandb.mode=offline"), fit("--wandb.mode=offline", "--trainer.max_epochs=6")
    assert synced_folder(first)[-8:] == synced_folder(second)[-8:]
    assert [row["epoch"] for row in history(second) if "epoch" in row] == list(range(7))


def test_a_server_that_never_answers_costs_neither_the_run_nor_its_copy(fit, monkeypatch, history):
    monkeypatch.setitem(wandb_run._SETTINGS, "init_timeout", 2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("WANDB_BASE_URL", f"http://127.0.0.1:{server.getsockname()[1]}")
        monkeypatch.setenv("WANDB_API_KEY", "a" * 40)
        outcome = fit("--wandb.mode=auto")
    assert outcome.code == 0
    assert "online failed" in outcome.out
    assert history(outcome)[4]["loss/full"] == outcome.summary["loss"]["full"]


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
    sweep = yaml.safe_load((Path(__file__).parents[2] / "examples/wandb_sweep.yaml").read_text())
    drawn = {key: {"value": law.get("min") or law["values"][0]} for key, law in sweep["parameters"].items()}
    monkeypatch.setenv("WANDB_SWEEP_ID", "sweep123")
    monkeypatch.setenv("WANDB_RUN_ID", "agents12")
    arguments = [*sweep["command"][2:-1], *create_sweep_command_args({"args": drawn})["args"]]
    outcome = gotu(*arguments, "--data.dimension=5", "--trainer.max_epochs=1", "--trainer.accelerator=cpu")
    stored = list(records(synced_folder(outcome)))
    run = next(record.run for record in stored if record.HasField("run"))
    assert (run.run_id, run.sweep_id) == ("agents12", "sweep123")
    assert as_dict(run.config.update)["model"]["init_args"]["widths"] == [64, 64]
    assert sweep["metric"]["name"] in as_dict(item for record in stored for item in record.history.item)
