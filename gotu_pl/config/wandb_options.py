"""The `wandb` section of a config."""

import os
from dataclasses import dataclass
from typing import Literal


@dataclass
class WandbOptions:
    """Weights & Biases.

    Args:
        mode: `auto` is what WANDB_MODE says, or else online with credentials and offline without. `online` also
            falls back to offline, and says so.
        project: The W&B project. Null is WANDB_PROJECT, or else `gotu`.
        entity: The W&B team or user. Null is WANDB_ENTITY, or else the account's default.
    """

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str | None = None
    entity: str | None = None

    def place(self, entity: str | None = None, project: str = "gotu") -> tuple[str | None, str]:
        """The entity and the project: those set here, or else the environment's, or else the arguments."""
        return (
            self.entity or os.environ.get("WANDB_ENTITY") or entity,
            self.project or os.environ.get("WANDB_PROJECT") or project,
        )
