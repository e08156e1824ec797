"""Everything that theory says of a task, as `gotu interpolate` prints it."""

import json
import math
import textwrap
from decimal import Context, Decimal
from typing import Any

from gotu_pl.theory.algebra import notation
from gotu_pl.theory.algebra.scalars import Coefficient, Scalar, as_float, magnitude, parts, real_part
from gotu_pl.theory.correlations import on_held_out, score_lines
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.min_degree import min_degree_interpolator
from gotu_pl.theory.predictors.random_features import infinite_width_limit, strongly_expressive_degree
from gotu_pl.theory.table_task import TableTask
from gotu_pl.theory.task import NO_TARGET, Task, vanishing_ideal

_TERMS_SHOWN, _GENERATORS_SHOWN, _MOST_EXPRESSIVE = 40, 6, 20
_LONGEST_READABLE_NUMBER = 16
_LABEL_WIDTH, _LINE_WIDTH = 16, 100


class TaskReport:
    """A task's interpolator, degree masses, losses and ideal; with an activation, the infinite-width limit too.

    Raises LimitError if the interpolator is out of reach. Any other part that is becomes None, with a note.
    """

    def __init__(self, task: Task, activation: str | None = None) -> None:
        self.task, self.activation = task, activation
        self.notes: dict[str, str] = {}
        self.expressive = None if activation is None else strongly_expressive_degree(activation, _MOST_EXPRESSIVE)
        self.interpolator = min_degree_interpolator(task)
        self.polynomial = within_reach(lambda: self.interpolator.polynomial, self.notes, "interpolator")
        self.masses = within_reach(lambda: self.interpolator.mass_by_degree, self.notes, "mass_by_degree")
        self.unseen_loss = within_reach(lambda: self.interpolator.unseen_loss, self.notes, "unseen_loss")
        self.full_loss = within_reach(lambda: self.interpolator.full_loss, self.notes, "full_loss")
        if self.unseen_loss is None:
            self.notes.setdefault("unseen_loss", "Nothing is unseen.")
        self.scores = on_held_out(task, self.interpolator, self.notes)
        self.ideal = within_reach(lambda: vanishing_ideal(task.seen), self.notes, "ideal")
        self.profile = task.mass_by_degree() if isinstance(task, TableTask) and task.has_target else None
        self.limit = None
        if activation is not None:
            self.limit = within_reach(lambda: infinite_width_limit(task, activation), self.notes, "infinite_width")
        if self.limit and self.limit.leakage is None:
            self.notes["leakage"] = "The target is its own min-degree interpolator." if task.has_target else NO_TARGET

    def json(self) -> str:
        """Strict JSON. Each null has its reason under `notes`."""
        notes = dict(self.notes)

        def number(value: Scalar | None, field: str) -> float | None:
            if value is None or math.isfinite(as_float(value)):
                return None if value is None else float(value)
            notes.setdefault(field, f"A number that is too large for a float is null. The first is {_number(value)}.")
            return None

        def named(polynomial: Polynomial, field: str) -> dict[str, Any]:
            domain = polynomial.domain
            return {
                domain.name(monomial): [number(part, field) for part in parts(value)]
                if domain.is_complex
                else number(real_part(value), field)
                for monomial, value in polynomial.coefficients.items()
            }

        fields: dict[str, Any] = {
            "domain": self.task.domain.spec,
            "target": self.task.target.text,
            "seen": str(self.task.seen),
            "interpolator": self.polynomial and named(self.polynomial, "interpolator"),
            "mass_by_degree": self.masses and [number(mass, "mass_by_degree") for mass in self.masses],
            "unseen_loss": number(self.unseen_loss, "unseen_loss"),
            **self.scores,
            "full_loss": number(self.full_loss, "full_loss"),
            "ideal": self.ideal and [str(generator) for generator in self.ideal],
        }
        if self.task.reading:
            fields["reading"] = self.task.reading
        if self.profile is not None:
            fields["table_mass_by_degree"] = [number(mass, "table_mass_by_degree") for mass in self.profile]
        if self.activation is not None:
            fields["strongly_expressive_degree"] = self.expressive
            fields["infinite_width"] = self.limit and {
                "activation": self.activation,
                "coefficients": self.limit.polynomial.named(),
                "leakage": self.limit.leakage,
                "interpolates": self.limit.interpolates,
            }
        return json.dumps(fields | {"notes": notes}, indent=2, allow_nan=False)

    def text(self) -> str:
        """A line for each part. Long polynomials and long lists are cut short."""
        rows = {
            "domain": [str(self.task.domain)],
            "target": [self.task.target.text],
            "seen": [str(self.task.seen)],
            "reading": [self.task.reading] if self.task.reading else [],
            "interpolator": [polynomial_text(self.polynomial) if self.polynomial else self.notes["interpolator"]],
            "coefficients": self._coefficient_lines(),
            "mass by degree": self._mass_lines(),
            "table's masses": self._profile_lines(),
            "unseen loss": [self.notes["unseen_loss"] if self.unseen_loss is None else _number(self.unseen_loss)],
            **score_lines(self.scores),
            "full loss": [] if self.full_loss is None else [_number(self.full_loss)],
            "ideal": self._ideal_lines(),
        }
        if self.activation is not None:
            rows |= self._feature_rows()
        return laid_out(rows)

    def _coefficient_lines(self) -> list[str]:
        """The coefficients in the domain's basis, where they are not those of the plain monomials above."""
        g = self.polynomial
        if g is None or g.coefficients == g.terms:
            return []
        lines = [f"{g.domain.name(monomial)}: {_number(real_part(c))}" for monomial, c in g.coefficients.items()]
        return lines[:_TERMS_SHOWN] + [f"... ({len(lines):,} terms)"] * (len(lines) > _TERMS_SHOWN)

    def _mass_lines(self) -> list[str]:
        if self.masses is None:
            return [self.notes["mass_by_degree"]]
        return [f"{degree}: {_number(mass)}" for degree, mass in enumerate(self.masses) if mass] or [
            "0 at every degree"
        ]

    def _profile_lines(self) -> list[str]:
        """A complete table's own degree profile, unless that is the interpolator's."""
        if self.profile is None or (self.task.held_out is None and self.masses is not None):
            return []
        return [f"{degree}: {_number(mass)}" for degree, mass in enumerate(self.profile)]

    def _ideal_lines(self) -> list[str]:
        if self.ideal is None:
            return [self.notes["ideal"]]
        lines = [polynomial_text(generator) for generator in self.ideal[:_GENERATORS_SHOWN]]
        if len(lines) < len(self.ideal):
            lines.append(f"... ({len(self.ideal):,} generators)")
        return lines or ["No generator: everything is seen."]

    def _feature_rows(self) -> dict[str, list[str]]:
        reach = f"strongly expressive up to degree {self.expressive}" + " or more" * (
            self.expressive == _MOST_EXPRESSIVE
        )
        rows = {"activation": [f"{self.activation}, {'not strongly expressive' if self.expressive == -1 else reach}"]}
        if self.limit is None:
            return rows | {"infinite width": [self.notes["infinite_width"]]}
        rows["infinite width"] = [polynomial_text(self.limit.polynomial)]
        rows["leakage"] = [self.notes["leakage"] if self.limit.leakage is None else f"{self.limit.leakage:.4g}"]
        if not self.limit.interpolates:
            rows["leakage"].append("Not reliable: these features cannot fit the target on the seen set.")
        return rows


def laid_out(rows: dict[str, list[str]]) -> str:
    """Each label with its lines beside it."""
    return "\n".join(
        textwrap.fill(
            line,
            _LINE_WIDTH,
            initial_indent=("" if place else label).ljust(_LABEL_WIDTH),
            subsequent_indent=" " * (_LABEL_WIDTH + 2),
            break_long_words=False,
            break_on_hyphens=False,
        )
        for label, lines in rows.items()
        for place, line in enumerate(lines)
    )


def _is_readable(value: Coefficient) -> bool:
    if isinstance(value, float | complex):
        return True
    return max(abs(value.numerator), value.denominator) < 10**_LONGEST_READABLE_NUMBER


def _number(value: Scalar) -> str:
    """Exact where that is short, with a fraction's decimal value beside it."""
    if isinstance(value, float):
        return f"{value:.6g}"
    rounded = f"{Context(prec=6).divide(Decimal(value.numerator), Decimal(value.denominator)):g}"
    if not _is_readable(value):
        return rounded
    return str(value) if value.denominator == 1 else f"{value} ({rounded})"


def polynomial_text(polynomial: Polynomial) -> str:
    """Its first terms, with long fractions as decimals."""
    terms = {
        monomial: value if _is_readable(value) or math.isinf(magnitude(value)) else float(real_part(value))
        for monomial, value in polynomial.terms.items()
    }
    return notation.PLAIN.write(terms, _TERMS_SHOWN)
