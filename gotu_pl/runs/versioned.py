"""JSON files that state their format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gotu_pl.errors import InputError
from gotu_pl.runs.atomic import write_text

FORMAT = 1


def write_versioned(path: Path, fields: Mapping[str, Any]) -> None:
    """Replace a file with strict JSON."""
    write_text(path, json.dumps({"format": FORMAT, **fields}, indent=2, allow_nan=False) + "\n")


def read_versioned(path: Path) -> dict[str, Any] | None:
    """A file's fields, or None if it does not exist."""
    try:
        fields = json.loads(path.read_bytes())
        version = int(fields["format"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read ({type(error).__name__}: {error}). Move it away.") from None
    check_format(path, version)
    return fields


def check_format(path: Path, version: int) -> None:
    """Refuse a file from a later release."""
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade gotu_pl.")
