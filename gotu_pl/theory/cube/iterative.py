"""The min-degree interpolator of values at any points of a small cube, with no matrix.

From the top degree k down, g is replaced by the function of degree at most k that agrees with it on the points and has
the least mass at degree k (appendix C.1). Let A hold the monomials below k at the points, and B those of degree k.
Then the coefficients are Bᵀ λ at degree k and c below it, where

    (A Aᵀ + B Bᵀ) λ + A c = g,    Aᵀ λ = 0.

This system is symmetric, and solvable whatever the rank of A, so MINRES applies. A product with it is two transforms.

It is well conditioned if the points look like draws from the measure that makes the monomials orthonormal. The basis of
biased bits does that for points that crowd around a centre. It changes the terms of the top degree only by a common
factor, so every bias gives the same answer, and a few compete for it.
"""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import count, islice

import numpy as np

from gotu_pl.errors import LimitError
from gotu_pl.theory.algebra.elimination import Matrix

Operator = Callable[[Matrix], Matrix]

# Relative to the values: the residual at which a solve stops, and the least weight that a bias may give a point.
_RESIDUAL, _LEAST_WEIGHT = 1e-13, 1e-4
_ROUNDING_OF_A_PRODUCT = 1e-15
# Relative to the interpolator's norm: a coefficient that is only rounding, and the largest error at any of the points.
_ROUNDING, TOLERANCE = 1e-11, 1e-8
_STEPS_IN_A_ROUND, _ROUNDS_IN_A_HEAT = 16, 8


def interpolate_values(negative: Matrix, values: Matrix) -> Matrix:
    """The coefficients (2^d,), in the order of the transform, for distinct points (n, d) that are true where -1."""
    dimension, bits = negative.shape[1], 1 << np.arange(negative.shape[1])
    centre = int((negative.mean(0) > 0.5) @ bits)
    places, scale = (negative @ bits) ^ centre, abs(values).max() or 1.0
    degrees = np.unpackbits(np.arange(2**dimension, dtype=np.uint32).view(np.uint8)).reshape(-1, 32).sum(1, np.int8)
    hadamard, g = _kronecker([[1, 1], [1, -1]], dimension), np.zeros(2**dimension)
    g[places] = values / scale
    g = hadamard(g) / len(g)
    distances = degrees[places]
    least = 1 / (1 + _LEAST_WEIGHT ** (-2 / max(1, int(distances.max()))))
    typical = distances.mean() / dimension
    biases = {0.5} if typical > 0.48 else {0.5, *(max(least, typical * share) for share in (1, 0.6, 0.3))}
    for degree in range(dimension, 0, -1):
        lower = degrees <= degree
        if abs(g[degrees == degree]).max() > _ROUNDING * np.linalg.norm(g):
            rest = hadamard(g * lower)[places]
            g[lower] = _first([_lowered(places, rest, degrees, degree, bias) for bias in biases], len(g))[lower]
    g[abs(g) <= _ROUNDING * np.linalg.norm(g)] = 0
    if not abs(hadamard(g)[places] - values / scale).max() <= TOLERANCE * np.linalg.norm(g):
        raise _ill_conditioned()
    # The centre's bits were flipped, which changes the sign of each monomial that has an odd number of them.
    return g * scale * (1 - 2 * (degrees[np.arange(len(g)) & centre] % 2))


def _lowered(places: Matrix, values: Matrix, degrees: Matrix, degree: int, p: float) -> Iterator[tuple[float, Matrix]]:
    """One degree, where a bit is -1 with probability p. Each round gives the residual; 0 comes with the terms."""
    q, dimension, n = 1 - p, int(degrees[-1]), len(places)
    # From the coefficients in that measure's orthonormal basis to √probability times the values, and back.
    transform = _kronecker([[q**0.5, p**0.5], [p**0.5, -(q**0.5)]], dimension)
    to_monomials = _kronecker([[1, (p - q) / (4 * p * q) ** 0.5], [0, 1 / (4 * p * q) ** 0.5]], dimension)
    below, kept, spread = np.flatnonzero(degrees < degree), degrees <= degree, np.zeros(len(degrees))

    def coefficients(unknowns: Matrix) -> tuple[Matrix, Matrix]:
        spread[places] = unknowns[:n]
        found = transform(spread)
        conditions = found[below]
        found *= kept
        found[below] = conditions + unknowns[n:]
        return found, conditions

    def system(unknowns: Matrix) -> Matrix:
        found, conditions = coefficients(unknowns)
        return np.concatenate([transform(found)[places], conditions])

    weights = (q**dimension * (p / q) ** degrees[places].astype(float)) ** 0.5
    right = np.concatenate([weights * values, np.zeros(len(below))])
    size, unknowns = float(np.linalg.norm(right)), np.zeros_like(right)

    def enough() -> float:
        return _RESIDUAL * size + _ROUNDING_OF_A_PRODUCT * float(np.linalg.norm(unknowns))

    # Rounding parts the residual that MINRES reckons from the true one, so it starts again from that.
    while not np.linalg.norm(left := right - system(unknowns)) <= 4 * enough():
        for residual in islice(_minres(system, left, unknowns, enough), 0, None, _STEPS_IN_A_ROUND):
            yield residual / size, unknowns
    yield 0.0, to_monomials(coefficients(unknowns)[0])


def _first(solves: list[Iterator[tuple[float, Matrix]]], size: int) -> Matrix:
    """The solution of the first to converge. After each heat, the one that is farthest behind drops out."""
    history, patience = [], 512 + size // _STEPS_IN_A_ROUND * 3
    for rounds in count(1):
        states = sorted(((*next(solve), solve) for solve in solves), key=lambda state: state[0])
        history.append(states[0][0])
        if not history[-1]:
            return states[0][1]
        if rounds > patience and not history[-1] < history[-patience] / 2:
            break
        if rounds % _ROUNDS_IN_A_HEAT == 0:
            solves = [state[2] for state in states[: max(1, len(states) - 1)]]
    raise _ill_conditioned()


def _minres(system: Operator, right: Matrix, solution: Matrix, enough: Callable[[], float]) -> Iterator[float]:
    """Paige and Saunders' iteration, which adds to `solution` and gives the residual before each step.

    SciPy's cannot be paused, and stops by a test that is too loose where the solution is large.
    """
    previous, direction, older = (np.zeros_like(right) for _ in range(3))
    residual, beta, cos, old_cos, sin, old_sin = float(np.linalg.norm(right)), 0.0, 1.0, 1.0, 0.0, 0.0
    vector = right / residual
    while not abs(residual) <= enough():
        yield abs(residual)
        following = system(vector)
        alpha = float(following @ vector)
        following -= alpha * vector + beta * previous
        norm, diagonal = float(np.linalg.norm(following)), cos * alpha - old_cos * sin * beta
        pivot = math.hypot(diagonal, norm)
        older *= -old_sin * beta / pivot
        older += (vector - (sin * alpha + old_cos * cos * beta) * direction) / pivot
        direction, older, old_cos, old_sin, cos, sin = older, direction, cos, sin, diagonal / pivot, norm / pivot
        solution += cos * residual * direction
        previous, vector, beta, residual = vector, following / (norm or 1), norm, -sin * residual


def _kronecker(matrix: list[list[float]], dimension: int) -> Operator:
    """The product with the d-fold Kronecker power of a 2 x 2 matrix, four bits at a time."""
    powers = [reduce(np.kron, [np.array(matrix, float)] * min(4, dimension - done)) for done in range(0, dimension, 4)]
    return lambda vector: reduce(lambda v, power: (v.reshape(len(power), -1).T @ power.T).ravel(), powers, vector)


def _ill_conditioned() -> LimitError:
    return LimitError("The seen rows are too ill-conditioned: the iteration for their interpolator does not converge.")
