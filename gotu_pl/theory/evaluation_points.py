"""The points on which a task is measured: its whole domain, or samples of its seen and its unseen set."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.region import Region

REGIONS = ("seen", "unseen", "full")
ALL_SEEN = "Every point of the domain is seen."
ENUMERATED_UP_TO = 2**20

_DEFAULT_DRAWS = 2**15
# Hermite polynomials are unbounded, so their means need more draws.
_DRAWS_OF_AN_INFINITE_DOMAIN = 2**16


@dataclass(eq=False)
class EvaluationPoints:
    """Points (n, d), with masks (n,) that say which set each stands for.

    Attributes:
        points: The points.
        seen: Marks those of the seen set.
        outside: Marks those that stand for all of the domain that is not seen.
        unseen: Marks those that give the unseen scores: the same, or a table's held-out rows.
        outside_mass: The probability that a point of the domain is not seen, and its standard error.
        exact: Whether the points are the whole domain.
        seen_is_exact: Whether they hold the whole seen set.
        holds_rows_out: Whether the scores are means over a table's rows, of which some are held out.
        regions: Those of `REGIONS` on which a function can be compared with labels.
        why_no_unseen: Why `unseen` is not among them.
    """

    points: Tensor
    seen: Tensor
    outside: Tensor
    unseen: Tensor
    outside_mass: tuple[float, float]
    exact: bool
    seen_is_exact: bool
    holds_rows_out: bool = False
    regions: tuple[str, ...] = REGIONS
    why_no_unseen: str | None = None

    def holding_out(self, rows: Region) -> "EvaluationPoints":
        """The same points, with these rows of a table as the unseen ones."""
        if self.exact:
            return replace(self, unseen=rows.contains(self.points), holds_rows_out=True)
        points, padding = torch.cat([self.points, rows.points()]), torch.zeros(int(rows.size or 0), dtype=torch.bool)
        seen, outside = torch.cat([self.seen, padding]), torch.cat([self.outside, padding])
        return replace(self, points=points, seen=seen, outside=outside, unseen=~(seen | outside), holds_rows_out=True)


def evaluation_points(
    seen: Region, unseen: Region, size: int | None, seed: int, *, list_seen: bool = False
) -> EvaluationPoints:
    """The whole domain where it is small, and otherwise separate uniform samples of the two sets.

    Separate samples measure a set of any size equally well.

    Args:
        seen: The seen set.
        unseen: Its complement.
        size: The draws from each of the two sets; a domain with no more points than this is enumerated. None
            enumerates up to 2^20 points, and otherwise draws 2^15; on Gaussian inputs, 2^16.
        seed: The seed of the draws. They are independent of the training draws of the same seed.
        list_seen: Whether to take every seen point in place of a sample, as for a table.
    """
    domain, why_no_unseen = seen.domain, None
    exact = domain.size <= (size or ENUMERATED_UP_TO)
    if exact:
        points = domain.points()
        is_seen = seen.contains(points)
        mass = float((~is_seen).double().mean()), 0.0
    else:
        count = size or (_DEFAULT_DRAWS if domain.letters else _DRAWS_OF_AN_INFINITE_DOMAIN)
        limits.check_storable(2 * count, domain.dimension)
        points = seen.points() if list_seen else seen.sample(count, stream(seed, "evaluation", "seen"))
        seen_count, mass = len(points), (0.0 if seen.size is None else 1 - seen.mass()[0], 0.0)
        if unseen.size != 0:
            try:
                points = torch.cat([points, unseen.sample(count, stream(seed, "evaluation", "unseen"))])
            except LimitError as error:
                why_no_unseen = f"The unseen set cannot be sampled, so `full` leaves it out. {error}"
            else:
                if unseen.size is not None or seen.size is None:
                    mass = unseen.mass()
        is_seen = torch.arange(len(points)) < seen_count
    chosen = EvaluationPoints(points, is_seen, ~is_seen, ~is_seen, mass, exact, exact or list_seen)
    if is_seen.all():
        return replace(chosen, regions=("seen", "full"), why_no_unseen=why_no_unseen or ALL_SEEN)
    return chosen
