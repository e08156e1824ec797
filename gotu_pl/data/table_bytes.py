"""A table's file as bytes, which is all that a run's identity needs, and loads no pandas."""

from pathlib import Path

from gotu_pl.errors import InputError


def table_bytes(path: str | Path) -> bytes:
    """The file's contents."""
    try:
        return Path(path).expanduser().read_bytes()
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot read the table {path}: {getattr(error, 'strerror', error)}.") from None


def is_npz(content: bytes) -> bool:
    """Whether a file's contents are an archive, rather than text."""
    return content.startswith(b"PK\x03\x04")
