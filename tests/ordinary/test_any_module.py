"""The callbacks, with a LightningModule that knows nothing of this package."""

import pandas
import pytest
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from gotu_pl import DegreeCurriculum, InputError, SeenDomainDataModule, Spectrum, StopAtLoss, WalshCoefficients
from gotu_pl.theory import BooleanCube, Task

CUBE = BooleanCube(5).points()
PARITY = CUBE.prod(1)


class Plain(LightningModule):
    def __init__(self, lr=0.01):
        super().__init__()
        torch.manual_seed(0)
        self.layers, self.lr = nn.Sequential(nn.Linear(5, 48), nn.ReLU(), nn.Linear(48, 1)), lr

    def forward(self, x):
        return self.layers(x)

    def training_step(self, batch, batch_idx):
        x, y = batch
        return (self(x)[:, 0] - y).square().mean()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), self.lr)


class Manual(Plain):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False

    def training_step(self, batch, batch_idx):
        self.optimizers().zero_grad()
        self.manual_backward(loss := super().training_step(batch, batch_idx))
        self.optimizers().step()
        return loss


class Penalized(Plain):
    def training_step(self, batch, batch_idx):
        loss = super().training_step(batch, batch_idx)
        return {"loss": loss + 7, "train": loss, "regularizer": 7.0, "predictions": self(batch[0]).detach()}


class Silent(Manual):
    """Returns no loss, and logs the one that it has from its own closing hook."""

    def on_train_epoch_start(self):
        self.seen = []

    def training_step(self, batch, batch_idx):
        self.seen += [super().training_step(batch, batch_idx).item()] * len(batch[1])

    def on_train_epoch_end(self):
        self.log("mine", sum(self.seen) / len(self.seen))


def parity(**options):
    return SeenDomainDataModule(5, "parity", batch_size=10, seed=0, **options)


def loss_of(model):
    return (model(CUBE)[:, 0] - PARITY).square().mean().item()


@pytest.mark.slow
def test_every_way_to_hand_over_the_loss_makes_the_same_curriculum(train, counted):
    histories = []
    for model, monitor in [(Plain(), None), (Manual(), None), (Penalized(), None), (Silent(), "mine")]:
        train(model, parity(), curriculum := DegreeCurriculum(2, threshold=0.1, monitor=monitor), max_epochs=300)
        histories.append(curriculum.history)
        assert loss_of(model) < 0.15
    assert [stage["radius"] for stage in histories[0].stages] == [2, 4, 5]
    assert [(each.status, counted(each.stages)) for each in histories] == [
        ("converged", counted(histories[0].stages))
    ] * 4
    assert histories[2].terms == {"train": histories[0].loss, "regularizer": 7}


@pytest.mark.parametrize("accumulated", [1, 3])
def test_the_logged_loss_is_the_mean_over_the_samples(train, accumulated):
    model = Plain(lr=0)
    trainer = train(model, parity(), StopAtLoss(1e-9), accumulate_grad_batches=accumulated, max_epochs=1)
    assert trainer.logged_metrics["loss/train"] == pytest.approx(loss_of(model), rel=1e-6)
    assert trainer.callback_metrics["loss/seen"] == pytest.approx(loss_of(model), rel=1e-6)


def test_a_loss_that_never_comes_is_an_error_and_not_a_stall(train):
    with pytest.raises(InputError, match=r"training_step has returned none.*`monitor`"):
        train(Silent(), parity(), DegreeCurriculum())
    with pytest.raises(InputError, match=r"'nine' is not among the logged names. Did you mean 'mine'"):
        train(Silent(), parity(), StopAtLoss(0.1, monitor="nine"))


def test_a_monitored_value_ends_one_stage_and_not_the_next_too(train):
    curriculum = DegreeCurriculum(2, threshold=99, monitor="loss/seen")
    train(Plain(), parity(), curriculum, check_val_every_n_epoch=3, max_epochs=50)
    assert [stage["epochs"] for stage in curriculum.history.stages] == [3, 3, 3]


def test_a_stop_with_a_monitor_ends_the_last_stage_by_that_monitor(train):
    stopper = StopAtLoss(0.05, monitor="loss/seen")
    rows = train(Plain(), parity(), DegreeCurriculum(2, threshold=99), stopper, max_epochs=300).logger.rows
    *_, before, last = (row["loss/seen"] for row in rows.values())
    assert (stopper.history.status, last <= 0.05 < before) == ("converged", True)


def test_a_task_stands_in_for_the_datamodule(workdir):
    task, model, logger = Task(BooleanCube(5), "parity", seen="x0 == 1"), Plain(), CSVLogger("logs")
    seen = CUBE[:, 0] == 1
    callbacks = [WalshCoefficients(["parity"], task=task), Spectrum(task=task), StopAtLoss(0.05)]
    trainer = Trainer(max_epochs=300, callbacks=callbacks, logger=logger, accelerator="cpu", enable_progress_bar=False)
    trainer.fit(model, DataLoader(TensorDataset(CUBE[seen], PARITY[seen]), batch_size=8))
    last, outputs = pandas.read_csv(f"{logger.log_dir}/metrics.csv").ffill().iloc[-1], model(CUBE)[:, 0].detach()
    assert last["loss/train"] <= 0.05
    assert last["coef/x0_x1_x2_x3_x4"] == pytest.approx((outputs * PARITY).mean().item(), abs=1e-6)
    assert last["mass/0"] == pytest.approx(outputs.mean().item() ** 2, abs=1e-6)
    assert last["loss/unseen"] == pytest.approx((outputs - PARITY)[~seen].square().mean().item(), rel=1e-5)


@pytest.mark.parametrize(
    ("callback", "has_data", "cause"),
    [
        (WalshCoefficients, False, r"WalshCoefficients\(task="),
        (DegreeCurriculum, False, "DegreeCurriculum needs a GotuDataModule"),
        (lambda: Spectrum(task=Task(BooleanCube(5), "x0")), True, "measured on one task"),
        (lambda: Spectrum(task=parity()), False, "task must be a Task"),
    ],
)
def test_a_missing_or_second_task_is_refused(train, callback, has_data, cause):
    with pytest.raises(InputError, match=cause):
        train(Plain(), parity() if has_data else DataLoader(TensorDataset(CUBE, PARITY)), callback())


def test_a_validation_step_gets_pairs(train):
    class Validated(Plain):
        def validation_step(self, batch, batch_idx):
            self.log("mine", self.training_step(batch, batch_idx))

    row = train(Validated(), parity(), WalshCoefficients(), max_epochs=1).logger.rows[4]
    assert row["mine"] == pytest.approx(row["loss/full"], rel=1e-5)


def test_lightnings_own_checkpoints_resume_the_curriculum(train, counted):
    def fit(**options):
        curriculum, saver = (
            DegreeCurriculum(1, max_epochs_per_stage=2),
            ModelCheckpoint("saved", "{epoch}", save_top_k=-1),
        )
        train(model := Plain(), parity(), curriculum, saver, enable_checkpointing=True, max_epochs=99, **options)
        return counted(curriculum.history.stages), loss_of(model)

    whole = fit()
    assert [fit(ckpt_path=f"saved/epoch={epoch}.ckpt") for epoch in (2, 3)] == [whole] * 2


def test_an_iterable_without_a_length_has_whole_epochs(train):
    class Endless:
        def __iter__(self):
            return iter([(CUBE, PARITY)] * 2)

    assert train(Plain(), Endless(), StopAtLoss(99), max_epochs=9).current_epoch == 1


def test_monitors_that_wait_for_validation_work_without_a_validation_step(train):
    model, stopper = Plain(), EarlyStopping("loss/seen", min_delta=10, patience=1)
    trainer = train(model, parity(), WalshCoefficients(), stopper, check_val_every_n_epoch=2, max_epochs=100)
    assert (trainer.current_epoch, "validation_step" in vars(model)) == (4, False)


@pytest.mark.parametrize("on_epoch", [False, True])
def test_a_monitor_that_is_logged_by_step_goes_by_the_epochs_mean(train, on_epoch):
    class Logging(Plain):
        def training_step(self, batch, batch_idx):
            self.log("mine", loss := super().training_step(batch, batch_idx), on_step=True, on_epoch=on_epoch)
            return loss

    mean = loss_of(Plain())
    for factor, epochs in [(1.001, 1), (0.999, 20)]:
        stopper = StopAtLoss(factor * mean, monitor="mine")
        assert train(Logging(lr=0), parity(), stopper, max_epochs=20).current_epoch == epochs


def test_an_epoch_that_the_module_ends_early_counts(train):
    class Short(Plain):
        def on_train_batch_start(self, batch, batch_idx):
            return -1 if batch_idx == 2 else None

    assert train(Short(), parity(), StopAtLoss(99), max_epochs=9).current_epoch <= 1


def test_a_step_may_take_the_iterator(train):
    class Fetching(Plain):
        def training_step(self, dataloader_iter):
            return super().training_step(*next(dataloader_iter)[:2])

    train(Fetching(), parity(), stopper := StopAtLoss(99), max_epochs=9)
    assert stopper.history.status == "converged"
