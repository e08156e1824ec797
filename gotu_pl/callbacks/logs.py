"""Logging at full precision. Every process must log the same values."""

from collections.abc import Mapping

import torch
from lightning import LightningModule, Trainer

from gotu_pl.lightning_internals import epochs_done


def log(module: LightningModule, values: Mapping[str, float], *, prog_bar: bool = False) -> None:
    """`self.log`, once an epoch or a validation. It would round a plain number to float32."""
    shared = module.trainer.world_size > 1
    for name, value in values.items():
        exact = torch.tensor(value, dtype=torch.float64, device=module.device if shared else "cpu")
        # Lightning asks that processes combine their values, and the largest of equal ones is not rounded.
        module.log(name, exact, prog_bar, reduce_fx="max", sync_dist=shared, add_dataloader_idx=False, batch_size=1)


def log_now(trainer: Trainer, values: Mapping[str, float], *, to_loggers: bool = True) -> None:
    """Log between epochs, where `self.log` refuses, or would hold the values back until the next epoch's end."""
    trainer.callback_metrics.update({name: torch.tensor(value, dtype=torch.float64) for name, value in values.items()})
    if to_loggers and trainer.is_global_zero:
        for logger in trainer.loggers:
            logger.log_metrics({"epoch": epochs_done(trainer), **values}, step=trainer.global_step)
