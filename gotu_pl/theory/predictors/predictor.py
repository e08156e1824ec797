"""The interface between what theory predicts and what measures a model against it."""

from collections.abc import Callable
from typing import NamedTuple

from gotu_pl.theory.interpolator import PredictedFunction
from gotu_pl.theory.task import Task


class Predictor(NamedTuple):
    """A rule that turns a task into a function on its domain. The function need not fit the seen set.

    Attributes:
        name: What that function is called, such as "min-degree interpolator".
        noun: The same in a word, such as "interpolator".
        predict: The rule. It raises LimitError for a task that is out of its reach.
    """

    name: str
    noun: str
    predict: Callable[[Task], PredictedFunction]
