"""How strongly a model lets each two sites interact, in the background of the reference."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from gotu_pl.errors import LimitError
from gotu_pl.measure.evaluation_set import BATCH_SIZE
from gotu_pl.theory import BooleanCube, Categorical, Domain

_MOST_SITES = 100
# Limits on the double mutants that are asked: their number, and that times the number of sites.
_MOST_QUERIES, _MOST_ENTRIES = 2**20, 2**26


class Interactions(NamedTuple):
    """Some sites (k,) in increasing order, and a symmetric matrix (k, k) for them, whose diagonal is 0."""

    sites: list[int]
    strengths: Tensor


def interactions(model: Callable[[Tensor], Tensor], domain: Domain) -> Interactions:
    """For two sites, the root mean square of m(a, b) − m(a) − m(b) + m() over the mutations a and b of each.

    Here m(a, b) is the model at the reference with both mutations, and m() at the reference itself. That difference is
    the usual epistasis of two mutations, and is 0 for an additive model. Where the double mutants are too many, the
    sites are those whose single mutations change the model most.
    """
    reference, sites, letters = _mutations(domain)

    def at_mutants(*mutations: Tensor) -> Tensor:
        """The model's change from the reference, where each row has one mutation of each list of indices."""
        # Filled in place, since small results that are kept between a network's large temporaries fragment the heap.
        outputs = at_reference.new_empty(len(mutations[0]))
        for batch, own in zip(torch.stack(mutations, 1).split(BATCH_SIZE), outputs.split(BATCH_SIZE), strict=True):
            own.copy_(model(reference.repeat(len(batch), 1).scatter_(1, sites[batch], letters[batch])))
        return outputs - at_reference

    at_reference, counts = model(reference[None]), sites.bincount(minlength=domain.dimension)
    singles = at_mutants(torch.arange(len(sites)))
    chosen = _sites_in_reach(sites.bincount(singles.square(), domain.dimension) / counts.clamp(min=1), counts)
    if len(chosen) < 2:
        raise LimitError("An interaction needs two sites with more than one letter.")
    mutations = torch.isin(sites, chosen).nonzero()[:, 0]
    first, second = mutations[(sites[mutations, None] < sites[mutations]).nonzero()].T
    epistasis = at_mutants(first, second) - singles[first] - singles[second]
    sums = epistasis.new_zeros(domain.dimension, domain.dimension)
    sums.index_put_((sites[first], sites[second]), epistasis.square(), accumulate=True)
    means = (sums + sums.T)[chosen[:, None], chosen] / counts[chosen].outer(counts[chosen])
    return Interactions(chosen.tolist(), means.sqrt())


def _mutations(domain: Domain) -> tuple[Tensor, Tensor, Tensor]:
    """The reference (d,), and for every single mutation of it the site (n,) and the new coordinate (n,)."""
    if isinstance(domain, BooleanCube):
        reference = torch.ones(domain.dimension, dtype=domain.dtype)
        return reference, torch.arange(domain.dimension), -reference
    if not isinstance(domain, Categorical):
        raise LimitError(f"Mutations are counted on the Boolean cube and on unordered letters, and not on {domain}.")
    reference, places = domain.reference_point, torch.arange(max(domain.letter_counts))
    is_mutation = (places < torch.tensor(domain.letter_counts)[:, None]) & (places != reference[:, None])
    sites, letters = is_mutation.nonzero().T
    return reference, sites, letters.to(reference.dtype)


def _sites_in_reach(effects: Tensor, counts: Tensor) -> Tensor:
    """As many sites as the limits allow, by their `effects` (d,). Each has one of the `counts` (d,) of mutations."""
    order = effects.argsort(descending=True, stable=True)
    order = order[counts[order] > 0][:_MOST_SITES]
    doubles = (counts[order].cumsum(0).square() - counts[order].square().cumsum(0)) // 2
    return order[doubles <= min(_MOST_QUERIES, _MOST_ENTRIES // len(counts))].sort().values
