"""Points that a model was trained or selected on are never called unseen without a word."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

from gotu_pl import MLP, GotuModule, LengthDataModule, SeenDomainDataModule, StopAtLoss, measure_model

FITTING = ["--run_dir=run", "--trainer.max_epochs=60", "--optimizer.lr=0.02", "--trainer.check_val_every_n_epoch=60"]


def test_another_seen_set_is_compared_with_the_one_that_was_trained_on(fit, gotu):
    own = fit(*FITTING, "--coefficients=null").summary
    assert (own["shown"]["overlap"], own["fitted"], "shown" in own["notes"]) == (0, True, False)
    # Training saw x0 = -1 wherever x1 = 1, which is half of what is now called unseen.
    other = json.loads(gotu("test", "run", "--data.seen=x0 == 1", "--json").out)
    assert (other["shown"]["overlap"], other["leakage_reliable"]) == (0.5, False)
    assert "NOT UNSEEN" in gotu("validate", "run", "--data.seen=x0 == 1").out
    larger = json.loads(gotu("test", "run", "--data.seen=weight < 6", "--json").out)
    assert (larger["shown"]["overlap"], "shown" in larger["notes"]) == (0, False)
    # Outside its folder, a checkpoint has only the text of its seen set.
    shutil.copy("run/checkpoints/last.ckpt", "moved.ckpt")
    moved = ["test", "--config=tiny.yaml", "--ckpt_path=moved.ckpt", "--json"]
    assert json.loads(gotu(*moved).out)["shown"]["overlap"] == 0
    assert "may hold points" in json.loads(gotu(*moved, "--data.seen=x0 == 1").out)["notes"]["shown"]


def test_a_model_remembers_every_fit_in_a_plain_trainer(train):
    model, first, second = MLP([4]), SeenDomainDataModule(4, "x0", "x0 == 1"), SeenDomainDataModule(4, "x0", "x1 == 1")
    train(model, first, max_epochs=1)
    assert measure_model(model, second.task).summary()["shown"]["overlap"] == 0.5
    train(model, second, max_epochs=1).save_checkpoint("both.ckpt")
    assert model.measurement().summary()["shown"]["overlap"] == 0.5
    loaded = measure_model(MLP.load_from_checkpoint("both.ckpt"), second.task).summary()["shown"]
    assert (loaded["seen"], loaded["overlap"]) == (["x0 == 1", "x1 == 1"], None)


@pytest.mark.parametrize(("monitor", "selected"), [("loss/unseen", True), ("loss/full", True), ("loss/seen", False)])
def test_stopping_on_an_unseen_score_is_said(fit, monitor, selected):
    stopping = {"class_path": "EarlyStopping", "init_args": {"monitor": monitor, "patience": 1, "min_delta": 9}}
    outcome = fit(f"--trainer.callbacks={json.dumps([stopping])}")
    assert (outcome.summary["cause"], outcome.summary["shown"]["selected_on"]) == ("callback", [monitor] * selected)
    assert (f"selected on {monitor}" in outcome.out) is selected


def test_our_own_rules_and_schedulers_select_too(train):
    class Steered(MLP):
        def configure_optimizers(self):
            optimizer = torch.optim.SGD(self.parameters(), lr=0.01)
            scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer)
            return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "monitor": "accuracy/unseen"}}

    callbacks = StopAtLoss(1e-9, monitor="loss/full"), ModelCheckpoint(monitor="loss/unseen")
    train(model := Steered([4]), SeenDomainDataModule(4, "x0", "x1 == 1"), *callbacks, enable_checkpointing=True)
    assert model.history.shown.selected_on == ["accuracy/unseen", "loss/full"]


def test_the_best_checkpoint_is_selected_and_the_last_is_not(fit, gotu):
    best = {"class_path": "ModelCheckpoint", "init_args": {"monitor": "loss/unseen", "filename": "best"}}
    assert fit("--run_dir=run", f"--trainer.callbacks={json.dumps([best])}").summary["shown"]["selected_on"] == []
    outcome = gotu("test", "run", f"--ckpt_path={Path('run/checkpoints/best.ckpt')}")
    assert "selected on loss/unseen" in outcome.out


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--data.train_size=5", "may have had fewer"),
        ("--data.label_noise=0.1", "clean labels"),
        ("--curriculum={threshold: 1e-9}", "may have had fewer"),
        ("--trainer.limit_train_batches=1", "may have had fewer"),
        ("--trainer.max_steps=1", "may have had fewer"),
        ("--data.batch_size=8", None),
    ],
)
def test_rivals_say_what_they_had_that_the_model_had_not(fit, option, words):
    outcome = fit(option, "--rivals=[min_degree]", "--trainer.max_epochs=1")
    assert words in outcome.out if words else "rivals" not in outcome.summary["notes"]


def test_augmentation_into_the_unseen_set_is_remembered_and_no_leakage_is_reliable_after_it(train):
    class Exact(GotuModule):
        def build_network(self, domain):
            return torch.nn.Linear(4, 1)

        def forward(self, x):
            return x.prod(1) + 0 * self.network(x)[:, 0]

    def summary_after_a_fit(**options):
        train(model, SeenDomainDataModule(4, "parity", "x0 == 1", seed=0, **options), max_epochs=3)
        return model.measurement().summary()

    model = Exact()
    assert summary_after_a_fit()["leakage_reliable"] is True
    augmented, later = summary_after_a_fit(augment="cyclic"), summary_after_a_fit()
    assert (augmented["fitted"], augmented["leakage_reliable"], later["leakage_reliable"]) == (True, False, False)
    assert (later["augmentation"]["points"], "AUGMENTED" in later["notes"]["augmentation"]) == (3 * 8, True)


def test_the_labels_of_prefixes_have_the_noise_too():
    data = LengthDataModule("parity", 5, running=True, label_flips=0.25, train_size=4000, seed=1)
    points, labels = (torch.cat(part) for part in zip(*data.train_dataloader(), strict=True))
    assert (labels != points.cumprod(1)).double().mean(0).tolist() == pytest.approx([0.25] * 5, abs=0.03)
