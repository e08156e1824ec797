"""What a dashboard draws beside the curves, as rows to log: the interpolator's levels, and reliability."""

from collections.abc import Mapping
from typing import Any

from gotu_pl.runs.metrics_file import Row, coefficient_column, mass_column

_MOST_DEGREES = 64


def reference_rows(summary: Mapping[str, Any]) -> list[Row]:
    """A row for the first step and one for the last, which make each level a line. None where nothing was measured."""
    if summary.get("fitted") is None:
        return []
    theory = summary["theory"] or {}
    levels = {f"loss/{region}": theory.get(f"{region}_loss") for region in ("unseen", "full")}
    levels |= {coefficient_column(name): value for name, value in (theory.get("coefficients") or {}).items()}
    levels |= {
        mass_column(k): mass or None for k, mass in enumerate((theory.get("mass_by_degree") or [])[:_MOST_DEGREES])
    }
    levels["leakage"] = None if summary["leakage"] is None else 0
    known = {name: level for name, level in levels.items() if level is not None}
    row = {f"interpolator/{name}": level[0] if isinstance(level, list) else level for name, level in known.items()}
    judged = {f"reliability/{name}": summary[name] for name in ("fitted", "leakage_reliable")}
    ends = [{"step": 0, **row}] if row else []
    return [*ends, {"step": summary["steps"], **row, **{k: int(v) for k, v in judged.items() if v is not None}}]
