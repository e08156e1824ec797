"""One command at a time in a folder."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from gotu_pl.errors import FolderBusy, InputError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other commands out of it. The lock ends with the process, however that ends."""
    with ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / ".lock", timeout=0))
        except Timeout:
            raise FolderBusy(f"Another command is running in {folder}. Wait for it, or stop it.") from None
        except OSError as error:
            raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None
        yield
