"""A learning problem in the sense of Definition 2, with its target's expansion and its seen set's ideal."""

from copy import copy
from fractions import Fraction
from typing import Self

from torch import Tensor

from gotu_pl.errors import InputError, LimitError, require_at_least
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.evaluation_points import EvaluationPoints, evaluation_points
from gotu_pl.theory.expressions.arithmetic import as_bit, indicator, negative
from gotu_pl.theory.expressions.expression import Expression, ExpressionLike
from gotu_pl.theory.expressions.nodes import Apply, Number
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.region import Region

NO_TARGET = "A table has no target, so nothing is known of the labels outside its rows."


class Task:
    """A domain, a target on it, and the part of the domain that training sees (Definition 2).

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> Task(BooleanCube(15), "x0*x1", unseen="(x0, x1) == (-1, -1)").seen.size
        24576.0

    Args:
        domain: The input space.
        target: An expression, a function from points (n, d) to values (n,), or its import path.
        seen: The condition that training points meet, in the same forms, or a `Region`.
        unseen: The condition that they never meet, in place of `seen`. With neither, everything is seen.
        classes: The number k of classes, if the target's values are the classes 0 to k - 1 rather than numbers.
            Theory is about numbers, so it applies to each `component`.
    """

    # Whether the labels are known on the whole domain. Those of a table are not.
    has_target = True
    # For a task from a table: how its cells were understood.
    reading: str | None = None
    # For a table: the heading of each input's column, if each has one.
    input_names: tuple[str, ...] | None = None
    # For a table: the rows that have labels and are not seen, if there are any.
    held_out: Region | None = None
    # The number of classes, or None if the labels are numbers.
    classes: int | None = None
    # For a table whose labels are words: the word of each class.
    class_names: tuple[str, ...] | None = None

    def __init__(
        self,
        domain: Domain,
        target: ExpressionLike,
        seen: ExpressionLike | Region | None = None,
        unseen: ExpressionLike | Region | None = None,
        classes: int | None = None,
    ) -> None:
        if seen is not None and unseen is not None:
            raise InputError("Give seen or unseen, not both: each is the complement of the other.")
        self.domain = domain
        self.target = domain.read(target, "target")
        if unseen is None:
            self.seen = self._region(seen, "seen")
            self.unseen = ~self.seen
        else:
            self.unseen = self._region(unseen, "unseen")
            self.seen = ~self.unseen
        if self.seen.size == 0:
            raise self.nothing_seen()
        if classes is not None:
            self._set_classes(classes)

    def with_classes(self, classes: int) -> Self:
        """The same task, with the target's values read as the classes 0 to `classes` - 1."""
        task = copy(self)
        task._set_classes(classes)
        return task

    def _set_classes(self, classes: int) -> None:
        require_at_least(2, classes=classes)
        if self.classes not in (None, classes):
            raise InputError(f"classes is {classes}, but the task has {self.classes} classes.")
        if self.domain.is_complex:
            raise InputError(
                f"classes cannot go with {self.domain}, whose targets are complex. For residues, use "
                "CategoricalDataModule with a target such as (x0 + x1) % 7."
            )
        self.classes = int(classes)

    def component(self, number: int, *, signed: bool = False) -> Self:
        """The task on the same sets whose target is 1 at the class of this number; elsewhere 0, or −1 if `signed`."""
        if self.classes is None:
            raise InputError("Only a task with classes has components.")
        if number not in range(self.classes):
            raise InputError(f"There is no class {number!r}: the classes are 0 to {self.classes - 1}.")
        is_the_class = Apply("==", (self.target.node, Number(Fraction(number))))
        task = copy(self)
        task.target = Expression(f"[{self.target.text} == {number}]", indicator(is_the_class))
        if signed:
            task.target = Expression(f"2{task.target.text} - 1", negative(as_bit(is_the_class)))
        task.classes = task.class_names = None
        return task

    def nothing_seen(self) -> InputError:
        """The error for an empty seen set."""
        return InputError(f"The seen set is empty: no point of {self.domain} meets '{self.seen}'.")

    def check_numbers(self) -> None:
        """Refuse theory on a task with classes, which it would take for numbers in an order."""
        if self.classes:
            raise LimitError(
                f"Theory is about labels that are numbers, and these are {self.classes} classes. Ask about one class: "
                "task.component(0) in Python, or with no `classes` a target such as [(x0 + x1) % 7 == 0]."
            )

    def _region(self, condition: ExpressionLike | Region | None, role: str) -> Region:
        if condition is None:
            return Region(self.domain)
        if isinstance(condition, Region):
            return Region(self.domain) & condition
        return Region(self.domain, self.domain.read(condition, role, condition=True))

    def __repr__(self) -> str:
        classes = "" if self.classes is None else f", classes={self.classes}"
        return f"Task({self.domain!r}, {self.target.text!r}, seen={str(self.seen)!r}{classes})"

    def interpolate(self) -> Interpolator | None:
        """The task's tuned path to `min_degree_interpolator`. Every built-in domain has one."""
        return self.domain.interpolate(self)

    def evaluation_points(self, size: int | None, seed: int) -> EvaluationPoints:
        """The points on which functions are measured."""
        return evaluation_points(self.seen, self.unseen, size, seed)

    def labels(self, points: Tensor) -> Tensor:
        """The target's values (n,) at points (n, d), in the domain's `dtype`. A class is its number."""
        values = self.target(self.domain.restored(points)).to(self.domain.dtype)
        broken = ~values.isfinite() | self._is_no_class(values)
        if broken.any():
            point = [f"{coordinate:g}" for coordinate in points[broken][0].tolist()]
            shown = ", ".join(point[:20] + ["..."] * (len(point) > 20))
            rule = "" if self.classes is None else f" {self._rule_for_classes()}"
            raise InputError(f"target: '{self.target.text}' is {values[broken][0]:g} at the point ({shown}).{rule}")
        return values

    def _is_no_class(self, values: Tensor) -> Tensor | bool:
        """Which of the values lie outside the classes, if the task has any."""
        return self.classes is not None and (values < 0) | (values >= self.classes) | (values != values.round())

    def _rule_for_classes(self) -> str:
        return f"With classes: {self.classes}, a label must be a whole number from 0 to {(self.classes or 0) - 1}."


def expand(task: Task) -> Polynomial:
    """The task's target as a polynomial: on the cube, its Fourier-Walsh expansion (section 3.1).

    Sums, products and powers are multiplied out, at any dimension. Other operations, and Python functions, go
    through a truth table of their own variables. Raises LimitError where a table or the result would be too large.
    """
    task.check_numbers()
    if not task.has_target:
        raise LimitError(NO_TARGET)
    return task.domain.expand(task.target)


def vanishing_ideal(region: Region) -> list[Polynomial]:
    """Definition 29: polynomials v_1, ..., v_n of low degree whose common zeros are the region's points.

    With the domain's own equations (x_i² − 1 on the cube) they generate every polynomial that is 0 on the region, so
    the interpolators of f are the functions f + Δ_1 v_1 + ... + Δ_n v_n. The whole domain needs none.

    Example:
        >>> from gotu_pl.theory import BooleanCube
        >>> print(*vanishing_ideal(Region(BooleanCube(15), "x0 == 1 or x1 == 1")))
        x0*x1 - x0 - x1 + 1

    Raises:
        LimitError: The region or its generators are out of reach. The message names the limit.
    """
    return region.domain.ideal(region)
