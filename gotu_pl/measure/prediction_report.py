"""What one predictor makes of a task, as `gotu interpolate --predictor` prints it."""

import json
from typing import Any

from gotu_pl.measure.evaluation_set import EvaluationSet
from gotu_pl.measure.measurement import evaluate
from gotu_pl.measure.task_report import laid_out, polynomial_text
from gotu_pl.theory import Predictor, Task
from gotu_pl.theory.correlations import on_held_out, score_lines
from gotu_pl.theory.evaluation_points import REGIONS
from gotu_pl.theory.limits import within_reach

_ROUNDING = 1e-14


class PredictionReport:
    """The prediction's terms, and its measurement. Raises LimitError if it is out of reach."""

    def __init__(self, task: Task, predictor: Predictor) -> None:
        function = predictor.predict(task)
        self._task, self._name, points = task, predictor.name, EvaluationSet(task)
        self._least = _ROUNDING * points.scale
        self._notes = {"predictor": function.remark} if function.remark else {}
        self._polynomial = within_reach(lambda: function.polynomial, self._notes, "interpolator")
        self._scores = on_held_out(task, function, self._notes)
        summary = evaluate(function, points).summary([])
        self._values, self._errors = (_renamed(each) for each in (summary, summary["standard_errors"]))
        renamed = {"mass_by_degree": "mass_by_degree", "leakage": "leakage"} | {
            f"loss.{r}": f"{r}_loss" for r in REGIONS
        }
        self._notes |= {renamed[key]: note for key, note in summary["notes"].items() if key in renamed}

    def json(self) -> str:
        """Strict JSON, with the fields that the min-degree interpolator's report has for the same things."""
        task, terms = self._task, self._polynomial and self._polynomial.named()
        about = {"domain": task.domain.spec, "target": task.target.text, "seen": str(task.seen)}
        found = {"predictor": self._name, "interpolator": terms, **self._values, **self._scores}
        found |= {"reading": task.reading} if task.reading else {}
        return json.dumps(
            about | found | {"standard_errors": self._errors, "notes": self._notes}, indent=2, allow_nan=False
        )

    def text(self) -> str:
        """A line for each part."""
        task, notes = self._task, self._notes
        rows = {
            "domain": [str(task.domain)],
            "target": [task.target.text],
            "seen": [str(task.seen)],
            "reading": [task.reading] if task.reading else [],
            "predictor": [self._name, *filter(None, [notes.get("predictor")])],
            "prediction": [polynomial_text(self._polynomial) if self._polynomial else notes["interpolator"]],
        }
        for name, value in self._values.items():
            if isinstance(value, list):
                masses = enumerate(zip(value, self._errors[name], strict=True))
                lines = [f"{k}: {self._number(*pair)}" for k, pair in masses if abs(pair[0] or 0) > self._least]
            else:
                lines = [] if value is None else [self._number(value, self._errors[name])]
            rows[name.replace("_", " ")] = [*lines, *filter(None, [notes.get(name)])]
        return laid_out(rows | score_lines(self._scores))

    def _number(self, value: float, error: float) -> str:
        return f"{value if abs(value) > self._least else 0:.6g}" + f" ± {error:.2g}" * (error > self._least)


def _renamed(fields: dict[str, Any]) -> dict[str, Any]:
    losses = {f"{region}_loss": fields.get("loss", {}).get(region) for region in REGIONS}
    return {"mass_by_degree": fields.get("mass_by_degree"), **losses, "leakage": fields.get("leakage")}
