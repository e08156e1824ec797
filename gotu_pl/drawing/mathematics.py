"""Monomials, formulas and numbers as they are set in print: 𝑥₀𝑥₁² and 10⁻⁶.

They are written in Unicode, and not in matplotlib's mathtext. So no label is ever parsed, a user's text can stand
beside a formula as it is, and each character can come from any font that has it.
"""

import re

from gotu_pl.drawing.labels import short_monomial

VARIABLE = "\N{MATHEMATICAL ITALIC SMALL X}"
LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
RAISED = str.maketrans("0123456789-n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ")

_FORMULA_TOKEN = re.compile(
    r"""\b[0-9.]*x[0-9]+\b                              # a variable, perhaps after a number
      | \b[A-Za-z_]+[0-9]*(?=\()                        # the name of a function
      | \b(?:and|or|not|mod|weight|parity|majority)\b
      | [-+*/%^=!<>(),.\s0-9]""",
    re.VERBOSE,
)
_SIGNS = {"...": "⋯", "==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "-": "−", " % ": " mod "}


def formula(text: str) -> str:
    """A target, a condition or a monomial. Any other text, such as the name of a table's column, stays as it is."""
    if _FORMULA_TOKEN.sub("", text):
        return text
    text = text.replace("**", "^")
    text = re.sub(r"(?<![a-z])x([0-9]+)", lambda found: VARIABLE + found[1].translate(LOWERED), text)
    text = re.sub(r"\bHe([0-9]+)", lambda found: "He" + found[1].translate(LOWERED), text)
    text = re.sub(r"\^([0-9]+)(?![0-9.^])", lambda found: found[1].translate(RAISED), text)
    if not set(text) & set("/%^"):  # after these, a product without its sign would seem to bind more tightly
        text = re.sub(rf" ?\* ?(?={VARIABLE}|He|\(|\.\.\.)", "", text)
    for typed, printed in _SIGNS.items():
        text = text.replace(typed, printed)
    return text.replace("*", "·")


def monomial(name: str) -> str:
    """A monomial, with its middle left out if it is long."""
    product, bracket, count = short_monomial(name).partition(" (")
    return formula(product) + bracket + count


def domain(text: str) -> str:
    """A domain as a summary names it: `{-1, 1}^15`, `Gaussian R^15` or `U_3^15`."""
    if not (found := re.fullmatch(r"(.+)\^([0-9]+|n)(,.*)?", text)):
        return text
    letters = re.sub(r"-(?=[0-9])", "−", found[1]).replace("Gaussian R", "Gaussian ℝ")
    letters = re.sub(r"^U_([0-9]+)$", lambda order: "U" + order[1].translate(LOWERED), letters)
    return letters + found[2].translate(RAISED) + (found[3] or "")


def numeral(text: str) -> str:
    """A number as Python writes it, with a true minus sign and power of ten: `-2e-06` becomes −2×10⁻⁶."""
    digits, _, exponent = text.replace("−", "-").lower().partition("e")
    if exponent:
        power = "10" + str(int(exponent)).translate(RAISED)
        digits = digits.removesuffix("1") + power if digits in ("1", "-1") else f"{digits}×{power}"
    return digits.replace("-", "−")
