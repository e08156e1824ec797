"""A table's format and its bytes. They are all that a run's identity needs, so this file loads no pandas."""

import bz2
import gzip
import hashlib
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

from gotu_pl.errors import InputError

# Each format is named after its suffix. A file with any other suffix is read as csv, whatever its delimiter.
FORMATS = ("npz", "parquet", "pla", "truth", "csv")


def _unzip(content: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise ValueError(f"an archive must hold one table, and this one has {len(names)} files")
        return archive.read(names[0])


_DECOMPRESSORS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zip": _unzip,
}


def format_of(path: str | Path) -> str:
    """Which of `FORMATS` a file has by its name, such as pla for adder.pla.gz."""
    name = Path(Path(path).name.lower())
    suffix = Path(name.stem).suffix if name.suffix in _DECOMPRESSORS else name.suffix
    return suffix[1:] if suffix[1:] in FORMATS else "csv"


def table_bytes(path: str | Path) -> bytes:
    """The file's contents, decompressed if its suffix says that they are compressed."""
    decompress = _DECOMPRESSORS.get(Path(path).suffix.lower(), bytes)
    try:
        return decompress(Path(path).expanduser().read_bytes())
    except (OSError, RuntimeError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read the table {path}: {getattr(error, 'strerror', None) or error}.") from None


def table_digest(path: str | Path) -> str:
    """A hash of a table's contents, whatever its line ends and wherever it lies."""
    content = table_bytes(path)
    is_text = format_of(path) not in ("npz", "parquet")
    return hashlib.sha256(content.replace(b"\r\n", b"\n") if is_text else content).hexdigest()
