"""Independent random streams from one seed, so that no draw depends on what was drawn before it."""

import hashlib

import torch


def stream(seed: int, *labels: str | int) -> torch.Generator:
    """A CPU generator that depends on the seed and the labels alone, such as `stream(0, "shuffle", epoch)`."""
    digest = hashlib.sha256(repr((seed, *labels)).encode()).digest()
    return torch.Generator().manual_seed(int.from_bytes(digest[:8]))
