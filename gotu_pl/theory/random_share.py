"""A seen set that is a random part of a finite domain, as in the experiments on grokking (Power et al., 2022)."""

import hashlib

import numpy as np

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.theory import limits
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.rows import Rows


def random_share(domain: Domain, share: float, seed: int = 0) -> Rows:
    """A uniformly random set of round(share × size) distinct points of a finite domain.

    The points are put in the order of a standard hash of the seed, which no platform or release can change, and the
    first ones are taken. So with one seed, a smaller share is a subset of a larger one. The set's text has its size
    and its seed, which tell it from any other.

    Example:
        >>> from gotu_pl.theory import Categorical
        >>> print(random_share(Categorical(2, 10), 0.3))
        a random 30 of the 100 points (share_seed 0)
    """
    require_at_least(0, share_seed=seed)
    if not 0 < share <= 1:
        raise InputError(f"seen_share is a share of the domain, above 0 and at most 1, not {share!r}.")
    if domain.letters is None:
        raise InputError(f"seen_share needs a finite domain, and {domain} is not one. Use train_size.")
    try:
        limits.check_enumerable(domain.size, domain.dimension, str(domain))
    except LimitError as error:
        raise LimitError(f"seen_share lists the domain. {error} Use train_size to train on a sample.") from None
    points = domain.points()
    if not (count := round(share * len(points))):
        raise InputError(f"seen_share: {share:g} of the {len(points):,} points of {domain} is no point.")
    digest = hashlib.shake_128(f"seen_share {int(seed)}".encode()).digest(8 * len(points))
    chosen = np.sort(np.frombuffer(digest, "<u8").argsort(kind="stable")[:count])
    return Rows(domain, points[chosen], f"a random {count:,} of the {len(points):,} points (share_seed {int(seed)})")
