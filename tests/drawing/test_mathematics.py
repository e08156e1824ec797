import pytest

from gotu_pl.drawing.mathematics import domain, formula, monomial, numeral


@pytest.mark.parametrize(
    ("typeset", "typed", "printed"),
    [
        (monomial, "x0*x12^2", "𝑥₀𝑥₁₂²"),
        (monomial, "He2(x0)*x1", "He₂(𝑥₀)𝑥₁"),
        (monomial, "*".join(f"x{index}" for index in range(0, 20, 2)), "𝑥₀𝑥₂⋯𝑥₁₈ (10 factors)"),
        (formula, "x0*x1 - 1.25*x1*x2", "𝑥₀𝑥₁ − 1.25𝑥₁𝑥₂"),
        (formula, "(x0 - 1)*(x1 - 1) != 0 or weight <= 3", "(𝑥₀ − 1)(𝑥₁ − 1) ≠ 0 or weight ≤ 3"),
        (formula, "x0*2*3", "𝑥₀·2·3"),
        (formula, "1/2*x0", "1/2·𝑥₀"),
        (formula, "x0^2.5*x1", "𝑥₀^2.5·𝑥₁"),
        (formula, "(x0 + x1) % 47", "(𝑥₀ + 𝑥₁) mod 47"),
        (domain, "{-1, 1}^15", "{−1, 1}¹⁵"),
        (domain, "U_3^5", "U₃⁵"),
        (domain, "{-1, 1}^n, trained for n = 1..4", "{−1, 1}ⁿ, trained for n = 1..4"),
        (numeral, "-2.5e-06", "−2.5×10⁻⁶"),
        (numeral, "1e+08", "10⁸"),
        (numeral, "0.01", "0.01"),
    ],
)
def test_it_is_set_as_in_print(typeset, typed, printed):
    assert typeset(typed) == printed


@pytest.mark.parametrize("text", ["box1*size", "my_file.x0", "fitness - log x2", "x0=A*x2=*", "$x0$", "x0_max"])
def test_what_is_no_formula_stays_as_it_is(text):
    assert formula(text) == text
