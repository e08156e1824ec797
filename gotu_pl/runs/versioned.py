"""JSON files that state their format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gotu_pl.errors import InputError
from gotu_pl.runs.atomic import write_text
from gotu_pl.runs.upgrade import upgraded_file

FORMAT = 2


def write_versioned(path: Path, fields: Mapping[str, Any]) -> None:
    """Replace a file with strict JSON."""
    write_text(path, json.dumps({"format": FORMAT, **fields}, indent=2, allow_nan=False) + "\n")


def read_versioned(path: Path) -> dict[str, Any] | None:
    """A file's fields in today's format, or None if it does not exist."""
    try:
        fields = json.loads(path.read_bytes())
        check_format(path, int(fields["format"]))
        return upgraded_file(path, fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read ({type(error).__name__}: {error}). Move it away.") from None


def check_format(path: Path, version: int) -> None:
    """Refuse a file from a later release."""
    if version > FORMAT:
        raise InputError(f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade gotu_pl.")
