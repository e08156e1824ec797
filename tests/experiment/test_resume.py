import random
import signal
import time
from pathlib import Path

import pytest

from gotu_pl.experiment import checkpointing
from gotu_pl.runs.folder import RunFolder

MODULE = """
import os, signal
from lightning import Callback
from torch import nn
from gotu_pl import MLP

class Noisy(MLP):
    def build_network(self, domain):
        return nn.Sequential(nn.Dropout(0.01), super().build_network(domain))

class Saboteur(Callback):
    def on_train_batch_end(self, trainer, *arguments):
        if trainer.global_step == int(os.environ.get("AT_STEP", -1)):
            if "SIGNAL" not in os.environ:
                raise RuntimeError("power cut")
            os.kill(os.getpid(), int(os.environ["SIGNAL"]))
"""
CONFIG = """
model: mine.Noisy
data: {target: parity, seen: null}
curriculum: {leap: 2, threshold: 0.8}
lr_scheduler: {class_path: ReduceLROnPlateau, init_args: {patience: 0, threshold: 0.5, factor: 0.99}}
coefficients: {every_n_epochs: 3}
trainer: {max_epochs: 30, check_val_every_n_epoch: 2, callbacks: [mine.Saboteur]}
"""


@pytest.fixture
def job(fit):
    Path("mine.py").write_text(MODULE)
    Path("job.yaml").write_text(CONFIG)
    return lambda *arguments: fit("--config=job.yaml", *arguments)


def assert_same(outcome, undisturbed):
    assert outcome.results == undisturbed.results
    assert outcome.metrics.equals(undisturbed.metrics[outcome.metrics.columns])


PACED = ["--optimizer={class_path: SOAP, basis_every: 3}", "--curriculum={window: 6, cooldown: 45}"]
BY_WEIGHT = [*PACED, "--curriculum={access: query, shell_share: 0.5, patience: 30, measure_every: 2}"]


@pytest.mark.parametrize(
    ("budget", "seconds_between_saves"),
    [([], 0), ([], 1000), (["--trainer.max_steps=70"], 0), (PACED, 0), (BY_WEIGHT, 0)],
    ids=["plain", "rare_saves", "max_steps", "paced", "by_weight"],
)
@pytest.mark.slow_except("plain", "by_weight")
def test_a_run_that_fails_again_and_again_ends_like_an_undisturbed_one(job, monkeypatch, budget, seconds_between_saves):
    undisturbed = job(*budget, "--run_dir=calm")
    assert len(undisturbed.summary["stages"]) > 1
    monkeypatch.setattr(checkpointing, "_SECONDS_BETWEEN", seconds_between_saves)
    monkeypatch.setattr(checkpointing, "_SHARE_OF_TIME", 1e9)
    for step in (1, 9, 10, 37, 58):
        monkeypatch.setenv("AT_STEP", str(step))
        with pytest.raises(RuntimeError, match="power cut"):
            job(*budget)
    monkeypatch.delenv("AT_STEP")
    outcome = job(*budget)
    assert ("Resuming from step 0." in outcome.out) == (seconds_between_saves > 0)
    assert outcome.err.count("Warning") == 0
    assert_same(outcome, undisturbed)


def test_a_larger_budget_continues_a_run(job):
    short = job("--trainer.max_epochs=6")
    longer = job("--trainer.max_epochs=12")
    assert longer.folder == short.folder
    assert "Resuming from step" in longer.out
    longest = job("--ckpt_path", short.folder / "checkpoints/last.ckpt")
    assert_same(longest, job("--run_dir=at_once"))


@pytest.mark.parametrize("ending", ["--stop_at_loss=0.5", "--stop_at_loss=1e-9"])
def test_a_run_that_lost_only_its_summary_trains_no_further(fit, ending):
    first = fit(ending, "--trainer.max_epochs=20")
    results, metrics = first.results, first.metrics
    (first.folder / "summary.json").unlink()
    again = fit(ending, "--trainer.max_epochs=20")
    assert again.results == results
    assert again.metrics.equals(metrics)


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_the_run_as_interrupted_and_the_same_command_finishes_it(job, tiny, gotu_process, number, code):
    options = "--config", tiny, "--config=job.yaml", "--run_dir=stopped"
    stopped = gotu_process("fit", *options, AT_STEP=20, SIGNAL=int(number))
    assert (stopped.code, "Traceback" in stopped.err) == (code, False)
    assert '"status": "interrupted"' in Path("stopped/summary.json").read_text()
    assert_same(job("--run_dir=stopped"), job())


def test_a_damaged_or_foreign_checkpoint_is_refused(fit):
    checkpoint = fit().folder / "checkpoints/last.ckpt"
    assert "another experiment" in fit("--ckpt_path", checkpoint, "--model.widths=[3]").err
    checkpoint.write_bytes(checkpoint.read_bytes()[:1000])
    outcome = fit("--trainer.max_epochs=9")
    assert outcome.code == 2
    assert "is damaged" in outcome.err


def test_a_run_that_ran_out_of_time_can_be_given_more(fit):
    assert fit("--trainer.max_time={seconds: 0}").summary["epochs"] < 4
    assert fit().summary["epochs"] == 4


def test_a_checkpoint_alone_names_its_run(fit, gotu):
    checkpoint = fit("--trainer.max_epochs=2", "--model.symmetry.group=cyclic").folder / "checkpoints/last.ckpt"
    continued = gotu("fit", "--ckpt_path", checkpoint, "--trainer.max_epochs=4")
    assert continued.folder == checkpoint.parents[1]
    assert_same(continued, fit("--model.symmetry.group=cyclic", "--run_dir=at_once"))


@pytest.mark.parametrize(("moments", "epochs"), [(3, 50), pytest.param(10, 120, marks=pytest.mark.slow)])
def test_sigkill_at_random_moments_changes_nothing(job, tiny, forked, moments, epochs):
    undisturbed = job("--run_dir=calm", f"--trainer.max_epochs={epochs}", "--curriculum.threshold=0.01")
    options = ["--run_dir=killed", f"--trainer.max_epochs={epochs}", "--curriculum.threshold=0.01"]
    script = (
        "from gotu_pl.experiment import checkpointing as c; c._SECONDS_BETWEEN, c._SHARE_OF_TIME = 0, 0.5\n"
        f"from gotu_pl.cli.main import main; main({['fit', '--config', tiny, '--config=job.yaml', *options]})"
    )
    rng, metrics, steps = random.Random(0), RunFolder("killed").metrics, set()
    for goal in sorted(rng.sample(range(1, undisturbed.summary["epochs"] - 20), moments)):
        before = RunFolder("killed").state()[0]
        attempt = forked(script).process
        while attempt.is_alive() and (RunFolder("killed").state()[0] == before or len(metrics.read()) < goal):
            time.sleep(0.003)
        time.sleep(0.02 * rng.random())
        attempt.kill()
        attempt.join()
        assert attempt.exitcode == -signal.SIGKILL
        steps.add(metrics.read()[-1]["step"])
    assert len(steps) > moments / 2
    assert_same(job(*options), undisturbed)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("draft", ["checkpoints/.draft.last.ckpt", ".draft.metrics.csv", ".draft.summary.json"])
@pytest.mark.slow_except("checkpoints/*")
def test_a_full_disk_is_reported_and_the_run_survives_it(fit, draft):
    (fit("--trainer.max_epochs=2").folder / draft).symlink_to("/dev/full")
    failed = fit()
    assert failed.code == 1
    assert f"{Path(draft).name.removeprefix('.draft.')}: No space left on device" in failed.err
    assert_same(fit(), fit("--run_dir=at_once"))
