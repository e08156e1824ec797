"""What the closing line says of W&B is true, and the command that it gives brings every row, once."""

import shlex
import shutil
from pathlib import Path

import pytest

from gotu_pl.experiment import wandb_run
from gotu_pl.runs.folder import RunFolder

ONLINE, OFFLINE = ("--wandb.mode=online", "--run_dir=a run"), ("--wandb.mode=offline", "--run_dir=a run")
FOLDER = RunFolder("a run")
OWN = """
import wandb
from gotu_pl import MLP

class Logs(MLP):
    def on_train_batch_end(self, *arguments):
        wandb.log({"direct": self.global_step})
"""


def closing_line(outcome):
    return outcome.out.splitlines()[-1]


def is_whole(server, run=None, prefix=""):
    assert server.rows(run or FOLDER.record()["wandb_id"], prefix) == FOLDER.metrics.read() != []
    return True


@pytest.fixture
def follow(gotu):
    """Runs the command of a closing line."""
    return lambda outcome: gotu(*shlex.split(closing_line(outcome).split("To upload: gotu ")[1]))


@pytest.mark.parametrize(("room", "status"), [(0, 401), (6, 401), (3, 503)])
@pytest.mark.slow_except("6-401")
def test_rows_that_did_not_arrive_are_reported_and_brought(fit, server, follow, monkeypatch, room, status):
    """The stream is refused at once, or just before the last row; or the client retries midway until it times out."""
    server.room, server.status_when_full = room, status
    with monkeypatch.context() as patch:
        patch.setitem(wandb_run._SETTINGS, "finish_timeout", 1 if status == 503 else 45)
        outcome = fit(*ONLINE)
        refused = follow(outcome)
    assert (outcome.code, refused.code) == (0, 1)
    assert "W&B has every row" not in outcome.out + refused.out
    server.room = 100
    for command in (fit(*ONLINE), outcome):  # the finished run gives the command too, and a repeat adds nothing
        brought = follow(command)
        assert (brought.code, "W&B has every row" in brought.out, is_whole(server)) == (0, True, True)
    assert server.summaries[FOLDER.record()["wandb_id"]]["status"] == outcome.summary["status"]
    assert "W&B" not in fit(*ONLINE).out


def test_a_server_that_cannot_be_asked_is_not_taken_for_one_that_has_everything(fit, server, monkeypatch):
    answer = server.answer
    monkeypatch.setattr(server, "answer", lambda *given: (403, {}) if server.summaries else answer(*given))
    assert "may lack rows" in closing_line(fit(*ONLINE))


@pytest.mark.slow
def test_stretches_offline_leave_no_gap_and_a_fresh_start_is_another_run(fit, server, follow):
    Path("own.py").write_text(OWN)
    for epochs, mode in enumerate([OFFLINE, ONLINE, OFFLINE, ONLINE], 1):
        outcome = fit(*mode, "--model=own.Logs", f"--trainer.max_epochs={epochs}")
    assert closing_line(outcome).startswith("W&B has every row: http://127.0.0.1")
    assert is_whole(server)
    assert follow(fit(*OFFLINE, "--model=own.Logs", "--trainer.max_epochs=5")).code == 0
    assert is_whole(server)

    assert follow(fit(*OFFLINE, "--model=own.Logs", "--trainer.max_epochs=1", "--fresh")).code == 0
    assert (is_whole(server), len(server.job_types)) == (True, 2)
    assert [line["direct"] for line in server.histories[FOLDER.record()["wandb_id"]] if "direct" in line] == [1, 2, 3]


def test_a_run_that_resumes_behind_the_server_sends_no_row_twice(fit, server):
    """As after a kill, the checkpoint is older than the server's last line, which is one of the user's."""
    Path("own.py").write_text(OWN)
    fit(*ONLINE, "--model=own.Logs", "--trainer.max_epochs=1")
    shutil.copy(FOLDER.checkpoint, "early.ckpt")
    fit(*ONLINE, "--model=own.Logs", "--trainer.max_epochs=4")
    run = FOLDER.record()["wandb_id"]
    while server.histories[run][-1].get("direct") != 12:
        server.histories[run].pop()
    last = server.rows(run)[-1]["step"]
    shutil.copy("early.ckpt", FOLDER.checkpoint)
    (FOLDER.path / "summary.json").unlink()
    outcome = fit(*ONLINE, "--model=own.Logs", "--trainer.max_epochs=4")
    assert is_whole(server)
    assert f"steps 4 to {last} are from an earlier attempt" in closing_line(outcome)


def test_a_users_logger_and_an_agents_trial_get_their_rows_under_their_own_ids(fit, server, follow, monkeypatch):
    logger = "--trainer.logger={class_path: WandbLogger, init_args: {id: mine, prefix: my}}"
    server.room = 2
    outcome = fit(*ONLINE, logger)
    with monkeypatch.context() as patch:
        patch.setenv("WANDB_SWEEP_ID", "sweep123")
        patch.setenv("WANDB_RUN_ID", "agents12")
        server.room = 100
        assert (follow(outcome).code, is_whole(server, "mine", "my-")) == (0, True)
        server.room = 2
        trial = fit(*ONLINE)
    server.room = 100
    assert (follow(trial).code, is_whole(server, "agents12")) == (0, True)
