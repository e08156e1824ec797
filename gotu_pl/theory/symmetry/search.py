"""Which symmetries the training data supports: the question that section 9 leaves open.

It is given points, labels and their domain, and nothing else. A group is tested on whole orbits, so every pair of
training points that any of its elements links has a say.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from gotu_pl.theory import Domain
from gotu_pl.theory.randomness import stream
from gotu_pl.theory.symmetry.groups import NAMES, can_negate

# Largest first: each contains the next.
_OF_POSITIONS = ("permutations", "dihedral", "cyclic")
_OF_SIGNS = ("sign_invariant", "sign_equivariant")
_FEWEST_TESTS = 8
_LARGEST_CHANCE = 1e-6
_ROUNDING, _ROUNDING_OF_FLOAT32 = 1e-13, 1e-6


@dataclass(frozen=True)
class Evidence:
    """What the data says of one group.

    Attributes:
        verdict: `holds`, `contradicted`, or `undecided` where there are too few pairs to tell.
        pairs: The number of pairs of distinct training points that an element of the group links.
    """

    verdict: Literal["holds", "contradicted", "undecided"]
    pairs: int


def search(points: Tensor, labels: Tensor, domain: Domain) -> tuple[list[str], dict[str, Evidence]]:
    """The groups to regularize with, and the evidence on each candidate, from points (n, d) and labels (n,)."""
    # Two draws of real numbers never share an orbit, and no group acts on sites that have different letters.
    if domain.letters is None or not domain.can_permute:
        return [], dict.fromkeys(NAMES, Evidence("undecided", 0))
    of_signs = _OF_SIGNS if can_negate(domain) else ()
    letters, codes = domain.letters, domain.tokens(torch.cat([points, -points if of_signs else points]))
    # A point's fingerprint is the sum of a random 64-bit number for the letter at each of its positions.
    table = torch.randint(-(2**63), 2**63 - 1, (points.shape[1], len(letters)), generator=stream(0, "fingerprints"))
    own = _orbits(codes[: len(points)], table, None)
    order = own.argsort()
    kept = order[torch.cat([torch.tensor([True]), own[order].diff() != 0])]
    codes, labels = codes[torch.cat([kept, kept + len(points)])], labels[kept]
    orbits = {name: _orbits(codes, table, name).view(2, -1) for name in (None, *_OF_POSITIONS)}

    def test(positions: str | None, signs: str | None) -> Evidence:
        plain, negated = orbits[positions]
        if signs is None:
            # Only the links that a group adds to the next smaller one speak for it.
            smaller = (*_OF_POSITIONS, None)[_OF_POSITIONS.index(str(positions)) + 1]
            return _weigh(plain, labels, classes=len(orbits[smaller][0].unique()))
        if signs == "sign_invariant":
            return _weigh(plain.minimum(negated), labels)
        # Where -x is in x's own orbit, the label would have to equal its negative.
        turned = torch.where(plain <= negated, labels, -labels)
        return _weigh(plain.minimum(negated), turned, must_vanish=plain == negated)

    evidence = {
        name: test(name, None) if name in _OF_POSITIONS else test(None, name) for name in (*_OF_POSITIONS, *of_signs)
    }
    positions, signs = (
        next((name for name in names if evidence[name].verdict == "holds"), None) for names in (_OF_POSITIONS, of_signs)
    )
    if positions and signs:
        # Two groups that each hold can link further pairs together, by way of unseen points.
        evidence[f"{positions} and {signs}"] = both = test(positions, signs)
        signs = None if both.verdict == "contradicted" else signs
    return [name for name in (positions, signs) if name], evidence


def _orbits(codes: Tensor, table: Tensor, group: str | None) -> Tensor:
    """For each point, a number that is the same exactly for the points of its orbit."""
    dimension = codes.shape[1]
    positions = torch.arange(dimension)
    if group == "permutations":
        codes = codes.sort(dim=1).values
    directions = {"cyclic": (1,), "dihedral": (1, -1)}.get(group or "", ())
    orders = [(shift + direction * positions) % dimension for direction in directions for shift in range(dimension)]
    tables = table[torch.stack(orders or [positions])]  # (elements, positions, letters)
    least = []
    for block in codes.split(max(1, 2**22 // (len(tables) + dimension))):
        least.append(_fingerprints(block, tables).min(dim=1).values)
    return torch.cat(least)


def _fingerprints(codes: Tensor, tables: Tensor) -> Tensor:
    """(n, elements). Matrix products are fast only in floats, so the 64 bits go through float64 in two halves."""
    halves = []
    for half in (tables >> 32, tables & (2**32 - 1)):
        sums = torch.zeros(len(codes), len(tables), dtype=torch.float64)
        for letter in range(tables.shape[2]):
            sums += (codes == letter).double() @ half[:, :, letter].T.double()
        halves.append(sums.long())
    return (halves[0] << 32) + halves[1]


def _rounding_of(labels: Tensor) -> float:
    """Labels that fit float32, yet are no short binary fractions, were computed in it."""
    parts = torch.view_as_real(labels) if labels.is_complex() else labels
    return _ROUNDING_OF_FLOAT32 if (parts.float() == parts).all() and (parts * 2**12).frac().any() else _ROUNDING


def _weigh(orbits: Tensor, labels: Tensor, classes: int | None = None, must_vanish: Tensor | None = None) -> Evidence:
    """The evidence from these orbits, which join `classes` sets of points (default: each point is one)."""
    _, members, sizes = orbits.unique(return_inverse=True, return_counts=True)
    pairs, typical = int((sizes * (sizes - 1) // 2).sum()), float(labels.abs().median())
    first = torch.full_like(sizes, len(labels)).scatter_reduce(0, members, torch.arange(len(labels)), "amin")
    expected = labels[first[members]] if must_vanish is None else labels[first[members]].masked_fill(must_vanish, 0)
    if ((labels - expected).abs() > _rounding_of(labels) * (labels.abs() + typical)).any():
        return Evidence("contradicted", pairs)
    # Joining k classes is k - 1 tests, and a test shows little if most labels are equal anyway.
    tests = (classes or len(labels)) - len(sizes)
    shares = torch.from_numpy(np.unique(labels.to(torch.complex64).numpy(), return_counts=True)[1]) / len(labels)
    convincing = tests >= _FEWEST_TESTS and float(shares.square().sum()) ** tests <= _LARGEST_CHANCE
    return Evidence("holds" if convincing else "undecided", pairs)
