"""Paths as users type them."""

import os
from pathlib import Path


def user_path(path: Path | str) -> Path:
    """The path with `~` expanded. A name that merely begins with a tilde stays, where pathlib would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
