"""Where a callback stands among a Trainer's, which call each hook in the order of their list."""

from collections.abc import Callable
from typing import Any, TypeVar

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, EarlyStopping
from typing_extensions import override

T = TypeVar("T")


def callbacks_of(trainer: Any, kind: type[T]) -> list[T]:
    """The trainer's callbacks of this class."""
    return [callback for callback in trainer.callbacks if isinstance(callback, kind)]


def add_first(trainer: Any, callback: Callback) -> None:
    """Put a callback before all others. The list is a new one, since Lightning may be going through the old."""
    trainer.callbacks = [callback, *trainer.callbacks]


def add_last(trainer: Any, callback: Callback) -> None:
    """Put a callback after all but those that save checkpoints."""
    others = [each for each in trainer.callbacks if not isinstance(each, Checkpoint)]
    trainer.callbacks = [*others, callback, *callbacks_of(trainer, Checkpoint)]


class AfterEpoch(EarlyStopping):
    """Calls a function once all that an epoch logs is logged, and before a checkpoint of it is saved.

    Lightning runs only `EarlyStopping` and `Checkpoint` callbacks after the module's own `on_train_epoch_end`.
    """

    def __init__(self, action: Callable[[Trainer], None]) -> None:
        super().__init__(monitor="", check_on_train_epoch_end=True)
        self._action = action

    @override
    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._action(trainer)

    @override
    def state_dict(self) -> dict[str, Any]:
        return {}
