"""What a predictor makes of a task, as `gotu interpolate` prints it."""

import json
import math
import textwrap
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import evaluate
from gotu_pl.theory import Polynomial, Predictor, Task, infinite_width_limit, strongly_expressive_degree
from gotu_pl.theory.algebra.notation import PLAIN
from gotu_pl.theory.algebra.scalars import Scalar, as_float, parts, real_part
from gotu_pl.theory.correlations import UNDEFINED, correlations
from gotu_pl.theory.evaluation_points import REGIONS
from gotu_pl.theory.limits import within_reach
from gotu_pl.theory.table_task import TableTask
from gotu_pl.theory.task import NO_TARGET, vanishing_ideal

_TERMS_SHOWN, _GENERATORS_SHOWN, _MOST_EXPRESSIVE = 40, 6, 20
_LABEL_WIDTH, _LINE_WIDTH = 16, 100
_ROUNDING = 1e-14
_SCORE_LABELS = {"r2": "unseen R²", "rank_correlation": "unseen rank ρ"}


class PredictionReport:
    """A prediction's terms, degree masses and losses; with an activation, the infinite-width limit too.

    The min-degree interpolator's numbers are worked out, and come with the seen set's ideal. Those of any other
    predictor are measured, as a model's are. Raises LimitError if the prediction is out of reach. Any other part that
    is out of reach becomes null, with its reason in the notes.
    """

    def __init__(self, task: Task, predictor: Predictor, activation: str | None = None) -> None:
        self._task, self._function = task, predictor.predict(task)
        # The fields of the JSON, and the lines of the text by their labels.
        self._fields: dict[str, Any] = {"domain": task.domain.spec, "target": task.target.text, "seen": str(task.seen)}
        self._rows = {"domain": [str(task.domain)], "target": [task.target.text], "seen": [str(task.seen)]}
        self._notes: dict[str, str] = {}
        if task.reading:
            self._fields["reading"], self._rows["reading"] = task.reading, [task.reading]
        if predictor.name == "min_degree":
            self._add_interpolator()
        else:
            self._add_measured(predictor.name)
        if activation is not None:
            self._add_infinite_width(activation)

    def json(self) -> str:
        """Strict JSON, with every term. Each null has its reason under `notes`."""
        fields = {field: self._as_json(value, field) for field, value in self._fields.items()}
        return json.dumps(fields | {"notes": self._notes}, indent=2, allow_nan=False)

    def text(self) -> str:
        """Each label with its lines beside it. Long polynomials and long lists are cut short."""
        return "\n".join(
            textwrap.fill(
                line,
                _LINE_WIDTH,
                initial_indent=("" if place else label).ljust(_LABEL_WIDTH),
                subsequent_indent=" " * (_LABEL_WIDTH + 2),
                break_long_words=False,
                break_on_hyphens=False,
            )
            for label, lines in self._rows.items()
            for place, line in enumerate(lines)
        )

    def _add(self, field: str, compute: Callable[[], Any], lines: Callable[[Any], list[str]], label: str = "") -> Any:
        """Enter a part in both forms, and return it. The text of a part that is None is the reason for that."""
        self._fields[field] = value = within_reach(compute, self._notes, field)
        self._rows[label or field.replace("_", " ")] = [self._notes[field]] if value is None else lines(value)
        return value

    def _add_interpolator(self) -> None:
        task, g = self._task, self._function
        polynomial = self._add("interpolator", lambda: g.polynomial, _polynomial_lines)
        if polynomial and polynomial.coefficients != polynomial.terms:  # the domain's basis is not the plain monomials
            lines = [f"{task.domain.name(key)}: {_number(real_part(c))}" for key, c in polynomial.coefficients.items()]
            self._rows["coefficients"] = _cut(lines[:_TERMS_SHOWN], len(lines), "terms")
        masses = self._add("mass_by_degree", lambda: g.mass_by_degree, _mass_lines)
        if isinstance(task, TableTask) and task.has_target:
            self._fields["table_mass_by_degree"] = task.mass_by_degree()
            if masses is None or not g.equals_target:
                self._rows["table's masses"] = _mass_lines(self._fields["table_mass_by_degree"])
        if within_reach(lambda: g.unseen_loss is None):
            self._notes["unseen_loss"] = "Nothing is unseen."
        self._add("unseen_loss", lambda: g.unseen_loss, lambda loss: [_number(loss)])
        self._add_scores()
        self._add("full_loss", lambda: g.full_loss, lambda loss: [_number(loss)])
        self._add("ideal", lambda: vanishing_ideal(task.seen), _ideal_lines)

    def _add_measured(self, name: str) -> None:
        self._fields["predictor"], self._rows["predictor"] = name, [name]
        if remark := self._function.remark:
            self._notes["predictor"], self._rows["predictor"] = remark, [name, remark]
        self._add("interpolator", lambda: self._function.polynomial, _polynomial_lines, "prediction")
        points = EvaluationSet(self._task)
        summary, least = evaluate(self._function, points).summary([]), _ROUNDING * points.scale

        def estimate(value: float, error: float) -> str:
            return f"{value if abs(value) > least else 0:.6g}" + f" ± {error:.2g}" * (error > least)

        losses, errors = {f"{region}_loss": f"loss.{region}" for region in REGIONS}, {}
        paths = {"mass_by_degree": "mass_by_degree", **losses, "leakage": "leakage"}  # each field's place in a summary
        for field, path in paths.items():
            self._fields[field] = value = _at(summary, path)
            errors[field] = _at(summary["standard_errors"], path)
            if isinstance(value, list):
                lines = [f"{k}: {estimate(m, errors[field][k])}" for k, m in enumerate(value) if abs(m or 0) > least]
            else:
                lines = [] if value is None else [estimate(value, errors[field])]
            self._rows[field.replace("_", " ")] = [*lines, *filter(None, [summary["notes"].get(path)])]
        self._notes |= {field: summary["notes"][path] for field, path in paths.items() if path in summary["notes"]}
        self._add_scores()
        self._fields["standard_errors"] = errors

    def _add_scores(self) -> None:
        """The correlations with the labels of a table's held-out rows."""
        if self._task.held_out is None:
            return
        rows = self._task.held_out.points()
        for name, score in correlations(self._function(rows), self._task.labels(rows)).items():
            if score is None:
                self._notes[name] = UNDEFINED
            self._fields[name] = score
            self._rows[_SCORE_LABELS[name]] = [UNDEFINED if score is None else f"{score:.4g}"]

    def _add_infinite_width(self, activation: str) -> None:
        self._fields["strongly_expressive_degree"] = degree = strongly_expressive_degree(activation, _MOST_EXPRESSIVE)
        reach = f"strongly expressive up to degree {degree}" + " or more" * (degree == _MOST_EXPRESSIVE)
        self._rows["activation"] = [f"{activation}, {'not strongly expressive' if degree == -1 else reach}"]
        limit = self._add(
            "infinite_width",
            lambda: infinite_width_limit(self._task, activation),
            lambda limit: _polynomial_lines(limit.polynomial),
        )
        if limit is None:
            return
        self._fields["infinite_width"] = {
            "activation": activation,
            "coefficients": limit.polynomial,
            "leakage": limit.leakage,
            "interpolates": limit.interpolates,
        }
        if limit.leakage is None:
            own = "The target is its own min-degree interpolator."
            self._notes["leakage"] = own if self._task.has_target else NO_TARGET
        self._rows["leakage"] = [self._notes["leakage"] if limit.leakage is None else f"{limit.leakage:.4g}"]
        if not limit.interpolates:
            self._rows["leakage"].append("Not reliable: these features cannot fit the target on the seen set.")

    def _as_json(self, value: Any, field: str) -> Any:
        """Fractions become floats, and a polynomial its coefficients by name; a generator of the ideal is a formula."""
        if isinstance(value, Polynomial):
            if field == "ideal":
                return str(value)
            written = parts if value.domain.is_complex else real_part
            value = {value.domain.name(key): written(c) for key, c in value.coefficients.items()}
        if isinstance(value, dict):
            return {key: self._as_json(each, field) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [self._as_json(each, field) for each in value]
        if not isinstance(value, Fraction | float):
            return value
        if math.isfinite(as_float(value)):
            return float(value)
        self._notes.setdefault(field, f"A number that is too large for a float is null. The first is {_number(value)}.")
        return None


def _at(fields: Any, path: str) -> Any:
    """The value at a dotted path into nested mappings, or None."""
    for key in path.split("."):
        fields = (fields or {}).get(key)
    return fields


def _cut(shown: list[str], count: int, what: str) -> list[str]:
    return shown if len(shown) == count else [*shown, f"... ({count:,} {what})"]


def _mass_lines(masses: Sequence[Scalar]) -> list[str]:
    return [f"{degree}: {_number(mass)}" for degree, mass in enumerate(masses) if mass] or ["0 at every degree"]


def _ideal_lines(ideal: Sequence[Polynomial]) -> list[str]:
    lines = [line for generator in ideal[:_GENERATORS_SHOWN] for line in _polynomial_lines(generator)]
    return _cut(lines, len(ideal), "generators") or ["No generator: everything is seen."]


def _polynomial_lines(polynomial: Polynomial) -> list[str]:
    return [polynomial.domain.notation.rounding().write(polynomial.terms, _TERMS_SHOWN)]


def _number(value: Scalar) -> str:
    """Exact where that is short, with a fraction's decimal value beside it."""
    text = PLAIN.rounding().number(value)
    return f"{text} ({float(value):.6g})" if "/" in text else text
