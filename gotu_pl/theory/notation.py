"""Polynomials as people write them: the highest degree first, and no coefficient of 1."""

from collections import Counter
from collections.abc import Callable, Mapping

from gotu_pl.theory.monomials import Monomial, monomial_name
from gotu_pl.theory.scalars import Coefficient, Scalar


def plain_text(terms: Mapping[Monomial, Coefficient], most: int | None = None) -> str:
    """Text that the parser reads back, such as `x0*x1 - 5/4*x2 + 1`. Terms after the first `most` are only counted."""
    return _written(terms, most, _plain_number, monomial_name, "*", " + ... ({:,} terms)")


def latex(terms: Mapping[Monomial, Coefficient], most: int | None = None) -> str:
    """LaTeX for math mode, without delimiters. Terms after the first `most` are only counted."""
    return _written(terms, most, _latex_number, _latex_monomial, " ", r" + \dots \text{{ ({:,} terms)}}")


def _written(
    terms: Mapping[Monomial, Coefficient],
    most: int | None,
    number: Callable[[Scalar], str],
    name: Callable[[Monomial], str],
    times: str,
    rest: str,
) -> str:
    shown = sorted(terms, key=len, reverse=True)[:most]
    text: list[str] = []
    for monomial in shown:
        value = terms[monomial]
        positive = isinstance(value, complex) or value > 0
        size = _complex_number(value, number) if isinstance(value, complex) else number(max(value, -value))
        factors = [size] * (size != "1" or not monomial) + [name(monomial)] * bool(monomial)
        plus, minus = (" + ", " - ") if text else ("", "-")
        text.append((plus if positive else minus) + times.join(factors))
    if len(shown) < len(terms):
        text.append(rest.format(len(terms)))
    return "".join(text) or "0"


def _complex_number(value: complex, number: Callable[[Scalar], str]) -> str:
    real = f"{'-' * (value.real < 0)}{number(abs(value.real))}"
    return f"({real} {'-' if value.imag < 0 else '+'} {number(abs(value.imag))}i)"


def _plain_number(value: Scalar) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _latex_number(value: Scalar) -> str:
    if isinstance(value, float):
        digits, _, exponent = _plain_number(value).partition("e")
        return rf"{digits} \cdot 10^{{{int(exponent)}}}" if exponent else digits
    return str(value) if value.denominator == 1 else rf"\frac{{{value.numerator}}}{{{value.denominator}}}"


def _latex_monomial(monomial: Monomial) -> str:
    return " ".join(f"x_{{{index}}}" + f"^{{{power}}}" * (power > 1) for index, power in Counter(monomial).items())
