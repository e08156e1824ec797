"""What each of a run's figures shows. A panel for which the run has no data stays empty."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from gotu_pl.drawing.labels import criterion_name
from gotu_pl.drawing.legend import COLOURS, INTERPOLATOR, NEUTRAL, SQUARE, TARGET, Style
from gotu_pl.drawing.mathematics import monomial
from gotu_pl.drawing.plot import Plot, one_step_label
from gotu_pl.drawing.ticks import whole_ticks
from gotu_pl.measure.frequencies import KINDS
from gotu_pl.measure.readout import READOUTS
from gotu_pl.runs.by_length import BANDS, mass_bands
from gotu_pl.runs.findings import has_many_classes
from gotu_pl.runs.landscape_panels import interaction_map, predicted_against_measured
from gotu_pl.runs.metrics_file import Row, coefficient_column, frequency_column, mass_column
from gotu_pl.runs.stage_panels import front, mark_stages

Summary = Mapping[str, Any]
DrawPanel = Callable[[Plot, Sequence[Row], Summary], None]

LOSS_COLOURS = {
    "train": "0.55",
    "seen": "C0",
    "unseen": "C3",
    "full": "C2",
    "symmetry": "C4",
    "criterion": "C1",
    "regularizer": "C5",
    "auxiliary": "C6",
}
_BAND_COLOURS = ("#fde725", "#90d743", "#35b779", "#21918c", "#31688e", "#440154", "0.85")
_IMAGINARY_CURVE: Style = {"linestyle": (0, (2, 1))}
_IMAGINARY_RESULT: Style = {"linestyle": "", "marker": "s", "markerfacecolor": "none"}
_SHADED_SHARES = 0.001, 1
_LARGEST_DRAWN = 1e30
_LARGEST_LINEAR_COEFFICIENT = 10
_MOST_TICKS = 12
_MOST_DOTS = 101
_LEAST_VISIBLE_BAND = 0.003  # of the highest bar


def _losses(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    everything_seen = any("loss/full" in row and "loss/unseen" not in row for row in rows)
    plot.axes.set_yscale("log")
    is_read_out = summary.get("readout") in READOUTS
    for name in LOSS_COLOURS:
        if name == "train" and is_read_out and any("loss/criterion" in row for row in rows):
            continue  # it is the squared error of the logits
        if not (name == "seen" and everything_seen):
            _curve(plot, rows, f"loss/{name}", plot.legend.colour(name))
    _label_steps(plot, rows, summary, "mean squared error")
    if any("loss/criterion" in row for row in rows):
        plot.axes.set_ylabel(f"mean squared error; criterion: {criterion_name(summary)}", fontsize="small")
    elif summary.get("subject", {}).get("loss") and any("loss/train" in row for row in rows):
        plot.axes.set_ylabel(f"mean squared error; train: {criterion_name(summary)}", fontsize="small")


def _accuracies(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """Those of a classifier."""
    for region in ("seen", "unseen") if summary.get("readout") else ():
        _curve(plot, rows, f"accuracy/{region}", plot.legend.colour(region))
    plot.axes.set_ylim(-0.02, 1.02)
    _label_steps(plot, rows, summary, "accuracy")


def _coefficients(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """A complex coefficient is a pair, and its imaginary part is drawn in the same colour."""
    coefficients = {name: value for name, value in (summary["coefficients"] or {}).items() if value is not None}
    colours = {name: plot.legend.colour(monomial(name)) for name in coefficients}
    for name, colour in colours.items():
        _curve(plot, rows, coefficient_column(name), colour, coefficient_column(name, error=True))
        if isinstance(coefficients[name], list):
            values, errors = (coefficient_column(name, imaginary=True, error=error) for error in (False, True))
            style = _IMAGINARY_RESULT if _has_one_step(rows) else _IMAGINARY_CURVE
            _curve(plot, rows, values, colour, errors, **plot.legend.mark("imaginary part", style))
    theory = summary["theory"] or {}
    for whose, field in ((INTERPOLATOR, "coefficients"), (TARGET, "target_coefficients")):
        if not theory.get(field):
            continue
        levels = [(complex(*np.atleast_1d(theory[field][name])), colour) for name, colour in colours.items()]
        plot.levels(whose, [(level.real, colour) for level, colour in levels])
        for level, colour in levels if whose == INTERPOLATOR else ():
            if level.imag:
                style = plot.legend.mark("interpolator's imaginary part", {"linestyle": "-.", "linewidth": 0.9})
                plot.axes.axhline(level.imag, color=colour, **style)
            if abs(level) > _LARGEST_LINEAR_COEFFICIENT:
                plot.axes.set_yscale("symlog", linthresh=1)
    _label_steps(plot, rows, summary, "coefficient")


def _spectrum(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """The degrees with the most mass, as many as there are colours."""
    logged = sorted({int(column.removeprefix("mass/")) for row in rows for column in row if column.startswith("mass/")})
    largest = sorted(logged, key=lambda degree: -max(_series(rows, mass_column(degree))[1], default=0))
    colours = {degree: plot.legend.colour(f"degree {degree}") for degree in sorted(largest[: len(COLOURS)])}
    plot.axes.set_yscale("symlog", linthresh=1e-4)
    for degree, colour in colours.items():
        _curve(plot, rows, mass_column(degree), colour, mass_column(degree, error=True))
    for whose, field in ((INTERPOLATOR, "mass_by_degree"), (TARGET, "target_mass_by_degree")):
        masses = enumerate((summary["theory"] or {}).get(field) or [])
        drawn = {degree: mass for degree, mass in masses if 0 < mass < _LARGEST_DRAWN}
        plot.levels(whose, [(drawn.get(degree), colour) for degree, colour in colours.items()])
    if None in (summary["mass_by_degree"] or []):
        plot.axes.set_title("Only the degrees that the sample can resolve")
    plot.axes.set_ylim(bottom=0)
    _label_steps(plot, rows, summary, "mass")


def _kinds_of_frequencies(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """The shares of the logits' Fourier mass that sum to 1, beside the accuracy that they explain."""
    if not any(frequency_column(KINDS[0]) in row for row in rows):
        return
    for kind in KINDS:
        _curve(plot, rows, frequency_column(kind), plot.legend.colour(kind))
    _curve(plot, rows, "accuracy/unseen", NEUTRAL, **plot.legend.mark("unseen accuracy", {"linestyle": ":"}))
    plot.axes.set_ylim(-0.02, 1.02)
    _label_steps(plot, rows, summary, "share of the logits' Fourier mass")


def _frequencies(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """A row for each matched frequency, shaded by its share of the mass over the steps."""
    if not (measured := [row for row in rows if frequency_column(1) in row]):
        return
    frequencies = list(takewhile(lambda k: frequency_column(k) in measured[0], count(1)))
    shares = np.array([[row[frequency_column(k)] for row in measured] for k in frequencies]).clip(*_SHADED_SHARES)
    axes, steps = plot.axes, np.array([row["step"] for row in measured])
    step_edges = [steps[0], *(steps[:-1] + steps[1:]) / 2, steps[-1]]
    edges = np.arange(len(frequencies) + 1) + 0.5
    shades = axes.pcolormesh(step_edges, edges, shares, norm=LogNorm(*_SHADED_SHARES), cmap="YlGnBu")
    scale = axes.inset_axes((1.03, 0, 0.025, 0.8))
    axes.figure.colorbar(shades, scale, extend="min", format="{x:g}", label="share of the mass")
    plot.legend.key("matched terms", SQUARE | {"color": shades.cmap(0.6)})
    whole_ticks(axes.xaxis)
    whole_ticks(axes.yaxis)
    plot.label("step", "frequency")


def _loss_by_weight(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    plot.axes.set_yscale("log")
    _score_by_weight(plot, summary, "loss_by_weight", "mean squared error")


def _accuracy_by_weight(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    plot.axes.set_ylim(-0.02, 1.02)
    _score_by_weight(plot, summary, "accuracy_by_weight", "accuracy")


def _score_by_weight(plot: Plot, summary: Summary, field: str, label: str) -> None:
    scores = np.array(summary[field] or [], dtype=float)
    if len(weights := np.flatnonzero(~np.isnan(scores))):
        errors = 2 * np.array(summary["standard_errors"][field], dtype=float)
        colour = plot.legend.colour("")
        plot.curve(weights, scores[weights], colour, marker="." if len(weights) <= _MOST_DOTS else None)
        if len(estimated := np.flatnonzero(errors > 0)):
            plot.axes.vlines(estimated, (scores - errors)[estimated], (scores + errors)[estimated], [colour], lw=0.7)
        whole_ticks(plot.axes.xaxis)
        plot.label("number of mutations" if summary.get("predictions") else "Hamming weight", label)


def _score_by_length(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """The accuracy at each length, or the loss where the target is not ±1."""
    if not summary["by_length"]:
        return
    lengths, measured = list(map(int, summary["by_length"])), summary["by_length"].values()
    score = "accuracy" if any(each["accuracy"]["full"] is not None for each in measured) else "loss"
    has_unseen = any(each[score]["unseen"] is not None for each in measured)
    for region in ("seen", "unseen", "full") if has_unseen else ("full",):
        values = np.array([each[score][region] for each in measured], dtype=float)
        errors = np.array([2 * (each["standard_errors"].get(score, {}).get(region) or 0) for each in measured])
        colour = plot.legend.colour(region)
        plot.curve(lengths, values, colour, marker=".")
        plot.axes.vlines(lengths, values - errors, values + errors, [colour], linewidth=0.7)
    trained = [length for length, each in zip(lengths, measured, strict=True) if each["trained"]]
    plot.lengths(lengths, trained, of_accuracy=score == "accuracy")
    plot.label("length", "accuracy" if score == "accuracy" else "mean squared error")


def _mass_by_length(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """A bar for each length, which splits the model's mass by degree."""
    if not (by_length := summary["by_length"]):
        return
    masses = np.array([mass_bands(int(length), each) for length, each in by_length.items()]).T
    edges, tops = np.arange(len(by_length) + 1) - 0.5, masses.cumsum(0)
    for band, colour in reversed(list(enumerate(_BAND_COLOURS))):  # the legend runs from the top down
        plot.axes.stairs(tops[band], edges, baseline=tops[band] - masses[band], fill=True, color=colour)
        if masses[band].max() > _LEAST_VISIBLE_BAND * tops.max():
            plot.legend.key(BANDS[band], SQUARE | {"color": colour})
    places = range(len(by_length) - 1, -1, -(len(by_length) // _MOST_TICKS + 1))
    plot.axes.set_xticks(places, [list(by_length)[place] for place in places])
    plot.axes.set(xlim=edges[[0, -1]], ylim=(0, None))
    plot.label("length (a bar for each that is measured)", "mass by degree")


def _rivals(plot: Plot, rows: Sequence[Row], summary: Summary) -> None:
    """A row for each predictor, the nearest on top. Those that are tied share one."""
    axes, rivals = plot.axes, {name: rival for name, rival in (summary.get("rivals") or {}).items() if rival}
    shown: list[str] = []
    for name, rival in rivals.items():
        if not set(rival["tied_with"]) & set(shown):
            shown.append(name)
    scores = {"distance": ("distance from the model", "o", "C0"), "unseen_loss": ("its own unseen loss", "|", "C3")}
    xlabel = "mean squared difference on the unseen set"
    if has_many_classes([summary]):
        xlabel = "share of the unseen set with another class"
        del scores["unseen_loss"]
    for place, name in enumerate(shown):
        text = " = ".join([name, *rivals[name]["tied_with"]])  # inside the panel, since it can be long
        axes.text(0.012, place - 0.2, text, transform=axes.get_yaxis_transform(), fontsize="small")
        axes.axhline(place, color="0.88", linewidth=0.7, zorder=0)
        for score, (label, marker, colour) in scores.items():
            if (value := rivals[name][score]) is not None:
                error = 2 * summary["standard_errors"]["rivals"][name][score]
                style: Style = plot.legend.key(label, {"linestyle": "", "marker": marker, "color": colour})
                axes.errorbar(value, place, xerr=[[min(error, value)], [error]], ms=8, clip_on=False, **style)
    axes.set_xscale("symlog", linthresh=0.01)
    axes.set(xlim=(0, 2 * axes.get_xlim()[1]), ylim=(len(shown) - 0.5, -0.8), yticks=[])
    plot.label(xlabel, "")


def _series(rows: Sequence[Row], column: str) -> Any:
    """The steps and the values of a column, as an array (2, n)."""
    pairs = [(row["step"], row[column]) for row in rows if column in row and abs(row[column]) < _LARGEST_DRAWN]
    return np.array(pairs).reshape(-1, 2).T


def _has_one_step(rows: Sequence[Row]) -> bool:
    """Whether the run has a result but no curve, as that of a direct solver does."""
    return bool(rows) and rows[-1]["step"] == 1


def _curve(plot: Plot, rows: Sequence[Row], column: str, colour: Any, error_column: str = "", **style: Any) -> None:
    """A column over the steps, with two standard errors where it is estimated. The results of one step are dots."""
    (steps, values), (error_steps, errors) = _series(rows, column), _series(rows, error_column)
    if not len(steps):
        return
    is_estimated = np.array_equal(error_steps, steps)
    if not _has_one_step(rows):
        plot.curve(steps, values, colour, **{"marker": "." if len(steps) < 3 else None} | style)
        if is_estimated:
            plot.band(steps, values - 2 * errors, values + 2 * errors, colour)
    elif steps[-1] == 1:
        place = len(plot.curves)
        plot.curve([place], values[-1:], colour, **{"marker": "o"} | style)
        if is_estimated:
            plot.axes.vlines(place, values[-1] - 2 * errors[-1], values[-1] + 2 * errors[-1], [colour], linewidth=0.7)


def _label_steps(plot: Plot, rows: Sequence[Row], summary: Summary, ylabel: str) -> None:
    if _has_one_step(rows):
        plot.axes.set(xlim=(-1, len(plot.curves)), xticks=[])
        plot.label(one_step_label(converged=summary.get("status") == "converged"), ylabel)
    else:
        whole_ticks(plot.axes.xaxis)
        plot.label("step", ylabel)
        mark_stages(plot, rows, summary)


# The panels of each figure in a run's folder.
PANELS: dict[str, list[DrawPanel]] = {
    "losses": [_losses],
    "accuracy": [_accuracies],
    "coefficients": [_coefficients],
    "spectrum": [_spectrum],
    "frequencies": [_kinds_of_frequencies, _frequencies],
    "loss_by_weight": [_loss_by_weight],
    "accuracy_by_weight": [_accuracy_by_weight],
    "front": [front],
    "by_length": [_score_by_length, _mass_by_length],
    "rivals": [_rivals],
    "predictions": [predicted_against_measured],
    "interactions": [interaction_map],
}
