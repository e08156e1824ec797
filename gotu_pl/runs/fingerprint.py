"""The hashes of which a run's identity is made. Stored runs rely on their values."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

# Lightning reads 1 here as one batch or epoch, and 1.0 as all of them.
_COUNT_OR_SHARE = re.compile(r'"(limit_\w+_batches|overfit_batches|val_check_interval|swa_epoch_start)": 1[,}]')


def fingerprint(value: Any) -> str:
    """A short hash of plain values."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def source_text(content: bytes) -> str:
    """Latin-1 keeps any bytes. Line ends are evened out, so that a checkout on Windows is the same experiment."""
    return content.decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")


def single_batch_keys(trainer: Mapping[str, Any]) -> list[str]:
    """The keys in a config's `trainer` section that are 1 where 1.0 would mean something else."""
    return _COUNT_OR_SHARE.findall(json.dumps(trainer, sort_keys=True))


def with_single_batches(digest: str, keys: Sequence[str]) -> str:
    """A hash of settings in which 1 equals 1.0, made to tell the two apart at these keys."""
    return fingerprint([digest, keys]) if keys else digest
