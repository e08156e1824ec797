"""The Fourier-Walsh expansion of an expression (section 3.1), by algebra where it can be and by tables where not."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from gotu_pl.errors import LimitError
from gotu_pl.theory import limits
from gotu_pl.theory.algebra.scalars import clear_denominators, is_exact
from gotu_pl.theory.algebra.terms import collect, grid
from gotu_pl.theory.cube.terms import MaskTerms, divided, from_table, indices_of, numerators, to_table, union
from gotu_pl.theory.cube.transform import integer_transform, walsh_hadamard
from gotu_pl.theory.expressions.evaluation import coins, evaluate
from gotu_pl.theory.expressions.expression import Expression, expanding
from gotu_pl.theory.expressions.nodes import Apply, Node, Number, Opaque, Variable, Weight

_ONE = Fraction(1)
# A Python function whose values are all multiples of 1/256 is taken at its word. Any other has been rounded.
_EXACT_DENOMINATOR = 256
_ROUNDINGS = 2
_TABLE_ENTRIES_IN_A_STEP = 4


def expansion(expression: Expression) -> MaskTerms:
    """The terms of the expression: exact, unless it goes through irrational or rounded values."""
    with expanding(expression.text) as what:
        return _Expander(what).terms(expression.node)


class _Expander:
    def __init__(self, what: str) -> None:
        self.what, self.steps = what, 0

    def terms(self, node: Node) -> MaskTerms:
        match node:
            case Number(value):
                return collect([(0, value)])
            case Variable(index):
                return {1 << index: _ONE}
            case Weight(indices):
                return dict([(0, Fraction(len(indices), 2)), *((1 << index, -_ONE / 2) for index in indices)])
            case Apply("neg", (operand,)):
                return {mask: -value for mask, value in self.terms(operand).items()}
            case Apply("add", operands):
                total = collect(term for operand in operands for term in self.terms(operand).items())
                limits.check_terms(len(total), self.what)
                return total
            case Apply("mul", operands):
                return self.product([self.terms(operand) for operand in operands])
            case Apply("pow", (base, Number(exponent))):
                return self.product([self.terms(base)] * int(exponent))
            case Apply("pow", (Number(base), Weight(indices))):
                return self.product([collect([(0, (1 + base) / 2), (1 << index, (1 - base) / 2)]) for index in indices])
            case Apply("coin", (Number(seed), place)):
                variables, (scaled, scale) = sorted(place.variables), numerators(self.terms(place))
                self.check_table(len(variables), "a junta")
                places = integer_transform(to_table(scaled, variables, object)) // (scale or 1)
                return self.from_integers(coins(int(seed), places), 1, variables)
            case Apply(operation, operands):
                try:
                    return self.pointwise(operation, [self.terms(operand) for operand in operands])
                except ArithmeticError:
                    pass  # Not rational, or not finite on the way: floats may still have an answer.
        return self.tabulated(node)

    def product(self, factors: list[MaskTerms]) -> MaskTerms:
        if not all(factors):
            return {}
        supports = [union(factor) for factor in factors]
        if sum(support.bit_count() for support in supports) == union(supports).bit_count():
            limits.check_terms(math.prod(map(len, factors)), self.what)  # nothing can cancel
        if not all(is_exact(factor.values()) for factor in factors):
            factors = [{mask: float(value) for mask, value in factor.items()} for factor in factors]
        scaled = [numerators(factor) for factor in factors]
        product: dict[int, Any] = {0: 1}
        denominator = 1
        for factor, scale in sorted(scaled, key=lambda pair: len(pair[0])):
            product, denominator = self.times(product, factor), denominator * (scale or 1)
            self.check_size(max([denominator, *map(abs, product.values())]))
        return divided(product, denominator if all(scale for _, scale in scaled) else None)

    def times(self, left: dict[int, Any], right: dict[int, Any]) -> dict[int, Any]:
        self.spend(len(left) * len(right))
        product: dict[int, Any] = defaultdict(int)
        for mask, value in right.items():
            for other, coefficient in left.items():
                product[mask ^ other] += value * coefficient
            limits.check_terms(len(product), self.what)
        return {mask: value for mask, value in product.items() if value}

    def pointwise(self, operation: str, operands: list[MaskTerms]) -> MaskTerms:
        """The operation on exact truth tables, which are held as integers over a common denominator."""
        if not all(is_exact(operand.values()) for operand in operands):
            raise ArithmeticError
        variables = indices_of(union(mask for operand in operands for mask in operand))
        self.check_table(len(variables), f"'{operation}'" if operation not in ("inv", "pow") else "a quotient or power")
        scale = clear_denominators([value for operand in operands for value in operand.values()])[1]
        scaled = ({mask: int(value * scale) for mask, value in operand.items()} for operand in operands)
        values, denominator = _apply(
            operation, [integer_transform(to_table(operand, variables, object)) for operand in scaled], scale
        )
        return self.from_integers(values, denominator, variables)

    def tabulated(self, node: Node) -> MaskTerms:
        variables = sorted(node.variables)
        self.check_table(len(variables), "a Python function" if isinstance(node, Opaque) else "a part")
        places = {index: place for place, index in enumerate(variables)}
        points = grid(torch.tensor([1, -1], dtype=torch.float32), max(1, len(variables)))
        values = evaluate(node.relabel(places.__getitem__), points)
        if not values.isfinite().all():
            raise ArithmeticError
        scaled = values * _EXACT_DENOMINATOR
        if isinstance(node, Opaque) and scaled.abs().max() < 2**53 and scaled.equal(scaled.round()):
            return self.from_integers(scaled.long().numpy(), _EXACT_DENOMINATOR, variables)
        single = isinstance(node, Opaque) and values.equal(values.float().double())
        rounding = _ROUNDINGS * torch.finfo(torch.float32 if single else torch.float64).eps
        coefficients = walsh_hadamard(values)
        # By Parseval's identity, dropping these changes the function by no more than rounding already has.
        masses, order = (coefficients / coefficients.abs().max()).nan_to_num().square().sort()
        coefficients[order[masses.cumsum(0) <= rounding**2 * masses.sum()]] = 0
        return from_table(coefficients.numpy(), variables, self.what)

    def from_integers(self, values: NDArray[Any], denominator: int, variables: Sequence[int]) -> MaskTerms:
        terms = from_table(integer_transform(values), variables, self.what)
        self.spend(len(terms))
        return divided(terms, denominator * len(values))

    def check_table(self, variables: int, part: str) -> None:
        if variables > limits.MAX_TABLE_VARIABLES:
            raise LimitError(
                f"{self.what} needs a truth table for {part} of {variables} variables; "
                f"the limit is {limits.MAX_TABLE_VARIABLES} variables."
            )
        self.spend(2**variables // _TABLE_ENTRIES_IN_A_STEP)

    def check_size(self, number: float) -> None:
        if not number < 2**limits.MAX_COEFFICIENT_BITS:
            raise LimitError(f"{self.what} has coefficients past the limit of {limits.MAX_COEFFICIENT_BITS} bits.")

    def spend(self, steps: int) -> None:
        self.steps += steps
        limits.check_steps(self.steps, self.what)


def _apply(operation: str, tables: list[NDArray[Any]], scale: int) -> tuple[NDArray[Any], int]:
    """The result's numerators and denominator, for operands that are `tables / scale`."""
    if operation == "sign":
        return np.sign(tables[0]), 1
    if operation == "abs":
        return abs(tables[0]), scale
    if operation == "%":
        return tables[0] % tables[1], scale
    if operation in ("min", "max"):
        return reduce(np.minimum if operation == "min" else np.maximum, tables), scale
    distinct, places = np.unique(tables[-1], return_inverse=True)
    if len(distinct) > limits.MAX_COEFFICIENT_BITS:
        raise OverflowError
    arguments = [Fraction(int(value), scale) for value in distinct]
    if operation == "inv":
        results = [1 / argument for argument in arguments]
    else:
        base = Fraction(int(tables[0][0]), scale)
        bits = math.log2(max(abs(base.numerator), base.denominator))
        if any(power.denominator > 1 or abs(power) * Fraction(bits) > limits.MAX_NUMBER_BITS for power in arguments):
            raise ArithmeticError
        results = [base ** int(power) for power in arguments]
    denominator = 1
    for result in results:
        denominator = math.lcm(denominator, result.denominator)
        if denominator.bit_length() > limits.MAX_NUMBER_BITS:
            raise OverflowError
    return np.array([int(result * denominator) for result in results], dtype=object)[places], denominator
