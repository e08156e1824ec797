"""A table's file as bytes, which is all that a run's identity needs, and loads no pandas."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path

from gotu_pl.errors import InputError

# How each format begins. A file's name is not asked, so a pipe or a renamed download opens too.
FORMATS = {
    "npz": rb"PK\x03\x04",
    "parquet": rb"PAR1",
    "pla": rb"(\s*+[#.].*+)*?\s*+\.i\s+\d",
    "truth": rb"(\s*+#.*+)*+(?=\s*+[01-])(\s*+(#.*+|[01-]{2,}+[ \t\r]*+$))++\s*\Z",
    "csv": b"",
}


def format_of(content: bytes) -> str:
    """Which of `FORMATS` a file's contents have."""
    return next(name for name, start in FORMATS.items() if re.match(start, content, re.MULTILINE))


def table_bytes(path: str | Path) -> bytes:
    """The file's contents, decompressed."""
    unpackers = {b"\x1f\x8b": gzip.decompress, b"BZh": bz2.decompress, b"\xfd7zXZ": lzma.decompress, b"PK\3\4": _unzip}
    try:
        content = Path(path).expanduser().read_bytes()
        return next((unpack(content) for start, unpack in unpackers.items() if content.startswith(start)), content)
    except (OSError, RuntimeError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read the table {path}: {getattr(error, 'strerror', None) or error}.") from None


def _unzip(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/", name)]
        if all(name.endswith(".npy") for name in names):
            return content
        if len(names) > 1 or names[0].endswith(".xml"):
            raise ValueError("an archive must hold one table, or be an npz file. Save a spreadsheet as CSV")
        return archive.read(names[0])
