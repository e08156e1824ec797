"""Polynomials as people write them: the highest degree first, and no coefficient of 1."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from gotu_pl.theory.algebra.monomials import Monomial, monomial_name
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar

# A brief form has so many terms, so many variables in each, and exact numbers below this size.
_BRIEF_TERMS, _BRIEF_VARIABLES, _BRIEF_NUMBER = 64, 12, 10**16


class Notation(NamedTuple):
    """How the parts of a polynomial are written."""

    number: Callable[[Scalar | Decimal], str]
    name: Callable[[Monomial], str]
    times: str
    dots: str
    total: str

    def write(self, terms: Mapping[Monomial, Coefficient], most: int | None = None) -> str:
        """The sum. Terms after the first `most` are only counted."""
        shown = sorted(terms, key=len, reverse=True)[:most]
        text: list[str] = []
        for monomial in shown:
            value = terms[monomial]
            positive = isinstance(value, complex) or value > 0
            size = self._complex(value) if isinstance(value, complex) else self.number(value if positive else -value)
            factors = [size] * (size != "1" or not monomial) + [self.name(monomial)] * bool(monomial)
            plus, minus = (" + ", " - ") if text else ("", "-")
            text.append((plus if positive else minus) + self.times.join(factors))
        if len(shown) < len(terms):
            text.append(f" + {self.dots} {self.total.format(len(terms))}")
        return "".join(text) or "0"

    def brief(self, terms: Mapping[Monomial, Coefficient]) -> str:
        """The sum at a bounded length: later terms are counted, long monomials elided, and long numbers rounded."""

        def name(monomial: Monomial) -> str:
            factors = [self.name((index,) * power) for index, power in Counter(monomial).items()]
            return self.times.join(
                factors if len(factors) <= _BRIEF_VARIABLES else [*factors[:2], self.dots, factors[-1]]
            )

        return self.rounding()._replace(name=name).write(terms, _BRIEF_TERMS)

    def rounding(self) -> "Notation":
        """The same notation, except that a long fraction is rounded to six digits."""
        return self._replace(number=lambda value: self.number(_short(value)))

    def _complex(self, value: complex) -> str:
        real = f"{'-' * (value.real < 0)}{self.number(abs(value.real))}"
        return f"({real} {'-' if value.imag < 0 else '+'} {self.number(abs(value.imag))}i)"


def _short(value: Scalar | Decimal) -> Scalar | Decimal:
    if not isinstance(value, Fraction) or max(abs(value.numerator), value.denominator) < _BRIEF_NUMBER:
        return value
    # Through logarithms: the number may be past a float, and past the digits that Python converts to text.
    exponent, rest = divmod(math.log10(abs(value.numerator)) - math.log10(value.denominator), 1)
    return Decimal(f"{'-' * (value < 0)}{10**rest:.6g}e{exponent:.0f}")


def _plain_number(value: Scalar | Decimal) -> str:
    return f"{value:.6g}" if isinstance(value, float | Decimal) else str(value)


def _latex_number(value: Scalar | Decimal) -> str:
    if isinstance(value, float | Decimal):
        digits, _, exponent = _plain_number(value).partition("e")
        return rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits
    return str(value) if value.denominator == 1 else rf"\frac{{{value.numerator}}}{{{value.denominator}}}"


def _latex_monomial(monomial: Monomial) -> str:
    return " ".join(f"x_{{{index}}}" + f"^{{{power}}}" * (power > 1) for index, power in Counter(monomial).items())


# Text that the parser reads back, such as `x0*x1 - 5/4*x2 + 1`; and LaTeX for math mode, without delimiters.
PLAIN = Notation(_plain_number, monomial_name, "*", "...", "({:,} terms)")
LATEX = Notation(_latex_number, _latex_monomial, " ", r"\dots", r"\text{{ ({:,} terms)}}")
