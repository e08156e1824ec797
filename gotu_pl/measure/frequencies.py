"""The Fourier mass of a classifier's logits over Z_p^d, where the letters are residues modulo p.

A network that has learnt modular addition has logits Σ_k a_k cos(2πk(x0 + x1 − c) / p), for a few frequencies k
(Nanda et al., 2023). One that has memorised its training points spreads its mass over all pairs of frequencies.
"""

import torch
from torch import Tensor

from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.theory import Categorical

# The shares that sum to 1.
KINDS = ("matched", "mixed", "additive")


def why_no_frequencies(points: EvaluationSet) -> str | None:
    """Why the outputs on this evaluation set have no frequencies, or None if they have."""
    domain = points.task.domain
    if points.task_of_classes is None:
        return "They are those of a classifier's logits, so the data needs `classes`."
    if not isinstance(domain, Categorical) or set(domain.alphabets) != {tuple(map(str, domain.letters))}:
        return "They need residues: the letters 0 to p - 1 at every site, as in CategoricalDataModule with letters: 47."
    if domain.dimension < 2:
        return "They need two sites or more."
    if not points.exact:
        return "They need the logits on the whole domain. Raise eval_size to its number of points."
    return None


def frequency_shares(points: Tensor, logits: Tensor) -> dict[str, float]:
    """The shares of the logits' Fourier mass, given every point (p^d, d) of Z_p^d in any order, and logits (p^d, k).

    The logits of each point are centred, since softmax ignores their mean. Each class's are then transformed over the
    sites, and the squared moduli are summed over the classes. A term has a frequency for each site, and it is

    - `additive` if at most one of those is not 0, so that its degree is at most 1;
    - `matched` if two or more are not 0, and these are all k or −k for one k. Each k from 1 to p // 2 also has a share
      of its own, under the key `str(k)`;
    - `mixed` otherwise.

    Logits that are equal for all classes have no mass, and the result is then empty, as it is if one is not finite.
    """
    modulus, dimension = int(points.max()) + 1, points.shape[1]
    places = points.long().unbind(1)
    table = torch.empty((modulus,) * dimension, dtype=torch.float64)
    masses = torch.zeros_like(table)
    centre = logits.double().mean(1)
    for column in logits.T:  # one class at a time, since a large domain has no room for all
        table[places] = column - centre
        masses += torch.fft.fftn(table).abs().square()
    if not 0 < masses.sum() < torch.inf:
        return {}

    # Read as frequencies, the points also list the terms.
    shares, frequencies = masses[places] / masses.sum(), torch.minimum(points.long(), modulus - points.long())
    highest = frequencies.amax(1)
    is_additive = frequencies.count_nonzero(1) <= 1
    is_matched = ((frequencies == 0) | (frequencies == highest[:, None])).all(1) & ~is_additive
    of_kind = zip(KINDS, (is_matched, ~is_matched & ~is_additive, is_additive), strict=True)
    by_frequency = highest.bincount(shares * is_matched).tolist()
    return {kind: float(shares[terms].sum()) for kind, terms in of_kind} | {
        str(frequency): share for frequency, share in enumerate(by_frequency) if frequency
    }
