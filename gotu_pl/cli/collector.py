"""Keeps Python's garbage collector away from the frameworks' objects."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing_lightning() -> Iterator[None]:
    """Its first import makes a million objects that last, and the collector would walk them again and again."""
    if "lightning" in sys.modules or not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
