"""The random signs behind `junta`. They come from a standard hash, so no platform or release can change them."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def coins(seed: int, places: NDArray[Any]) -> NDArray[np.int64]:
    """For each place k, -1 if bit k of SHAKE-128("junta <seed>") is set, and otherwise 1. Low bits come first."""
    places = places.astype(np.int64)
    digest = hashlib.shake_128(f"junta {seed}".encode()).digest(int(places.max(initial=0)) // 8 + 1)
    bits = np.unpackbits(np.frombuffer(digest, dtype=np.uint8), bitorder="little")
    return 1 - 2 * bits[places].astype(np.int64)
