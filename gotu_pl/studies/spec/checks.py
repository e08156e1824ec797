"""Refuses a study whose figures or claims name what its grid and its runs cannot have."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from gotu_pl.errors import InputError, did_you_mean
from gotu_pl.measure.explain.rivals import CLASSIFIER_SCORES, SCORES
from gotu_pl.studies.spec.combinations import Combination, operands
from gotu_pl.studies.spec.quantities import check_quantity, has_history, is_family
from gotu_pl.studies.spec.schema import Claim, DifferenceSpec, FigureSpec, as_numbers
from gotu_pl.theory.correlations import CORRELATIONS

Axes = Mapping[str, Collection[str]]


def check_where(where: Mapping[str, Sequence[str]], axes: Axes) -> None:
    """Refuse an unknown axis or label."""
    _check_known(where, axes, "an axis of the grid")
    for axis, chosen in where.items():
        _check_known(chosen, axes[axis], f"on the axis {axis}")


def checked_claim(claim: Claim, axes: Axes) -> Claim:
    """The claim, with `by` set if it maps labels to numbers."""
    check_where(claim.where, axes)
    _check_known(filter(None, [claim.axis, claim.by]), axes, "an axis of the grid")
    for quantity in claim.quantities:
        _check_single(quantity)
    mappings = [bound for bound in claim.bounds.values() if isinstance(bound, dict)]
    if not mappings:
        return claim
    named = {text for mapping in mappings for text in mapping}
    fitting = [axis for axis, labels in axes.items() if named <= set(labels) and claim.by in (None, axis)]
    if len(fitting) != 1:
        cause = f"fit the axes {' and '.join(fitting)}. Name one as `by`" if fitting else "are not all on one axis"
        raise InputError(f"the labels {', '.join(sorted(named))} of the claim '{claim.text}' {cause}.")
    for text in claim.where.get(fitting[0], axes[fitting[0]]):
        if not all(text in mapping for mapping in mappings):
            raise InputError(f"the claim '{claim.text}' has no number for {text}. Add one, or a `where`.")
    return claim.model_copy(update={"by": fitting[0]})


def check_figure(spec: FigureSpec, axes: Axes) -> None:
    """Refuse a figure that cannot be drawn on these axes."""
    placed = [axis for axis in (spec.x, spec.rows, spec.columns) if axis]
    _check_known(placed, axes, "an axis of the grid")
    if len(set(placed)) < len(placed):
        raise InputError("a figure places each axis once: as x, rows or columns.")
    if spec.kind != "final" and (spec.x or spec.beside):
        raise InputError(f"a figure of the kind {spec.kind} takes neither x nor beside.")
    if spec.kind == "profile" and spec.y:
        raise InputError("a figure of the kind profile takes no y: it shows the mass at each degree.")
    if spec.kind == "rivals" and spec.y:
        raise InputError("a figure of the kind rivals takes no y: it shows the distance to each predictor.")
    if spec.kind == "rivals" and spec.sharey:
        raise InputError("a figure of the kind rivals takes no sharey: its rows are points of the grid.")
    if spec.fit:
        _check_fit(spec, axes)
    if spec.beside:
        _check_single(spec.beside)
    for quantity in spec.y:
        if spec.kind != "final" and Combination.of(quantity):
            raise InputError(f"only a figure of the kind final can show a ratio or a difference, such as {quantity}.")
        check_quantity(f"by_length.1.{quantity}" if spec.kind == "length" else quantity)
        if spec.kind == "history" and not has_history(quantity):
            raise InputError(f"{quantity} is known only at the end of a run, so it has no history.")


def check_difference(spec: DifferenceSpec, axes: Collection[str], known: Axes) -> None:
    """Refuse a difference along an axis that the grid lacks. Its labels may be any that are `known` at some scale."""
    _check_known([spec.along], axes, "an axis of the grid")
    check_where(spec.where, known)
    if spec.baseline is not None:
        check_where({spec.along: [spec.baseline]}, known)
    for quantity in spec.quantity:
        check_quantity(quantity)


def check_tracked(quantities: Iterable[str], tracked: Collection[str]) -> None:
    """Refuse the coefficient of a monomial that no run measures."""
    for quantity in _single(quantities):
        term = quantity.partition("coefficients.")[2].removesuffix(".im")
        if term and term not in tracked and not quantity.startswith("by_length."):
            listed = ", ".join(list(tracked)[:12]) or "none"
            raise InputError(f"no run measures {quantity}: add it to coefficients.terms. They measure: {listed}.")


def check_rivals(quantities: Iterable[str], compared: Collection[str]) -> None:
    """Refuse the score of a predictor that no run is compared with."""
    scores = (*SCORES, *CORRELATIONS, *CLASSIFIER_SCORES, "ridge")
    for quantity in (each for each in _single(quantities) if each.partition(".")[0] == "rivals"):
        name, _, score = quantity.removeprefix("rivals").removeprefix(".").rpartition(".")
        if quantity != "rivals" and score not in scores:
            raise InputError(f"'{quantity}' is not a quantity. Write rivals.NAME and one of: {', '.join(scores)}.")
        if name not in compared if name else not compared:
            raise InputError(f"no run measures {quantity}: add `rivals: [{name or 'all'}]` to the study's `set`.")


def check_lengths(quantities: Iterable[str], measured: Collection[int]) -> None:
    """Refuse a quantity at a length that no run measures."""
    for quantity in _single(quantities):
        if (found := re.match(r"by_length\.(\d+)\.", quantity)) and int(found[1]) not in measured:
            raise InputError(f"no run measures {quantity}: add {found[1]} to the test_lengths of a LengthDataModule.")


def _single(quantities: Iterable[str]) -> list[str]:
    return [part for name in quantities for part in operands(name)]


def _check_fit(spec: FigureSpec, axes: Axes) -> None:
    if spec.x is None:
        raise InputError("`fit: power` needs a figure of the kind final with an x, such as `x: data.dimension`.")
    for text in spec.where.get(spec.x, axes[spec.x]):
        if not as_numbers([text]):
            raise InputError(f"`fit: power` needs numbers on the axis {spec.x}, and '{text}' is not one.")


def _check_single(quantity: str) -> None:
    check_quantity(quantity)
    if is_family(quantity):
        raise InputError(f"a claim and `beside` take one quantity, and {quantity} stands for many.")


def _check_known(names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            listed = f" There are: {', '.join(sorted(known)) or 'none'}."
            raise InputError(f"'{name}' is not {what}.{did_you_mean(name, known) or listed}")
