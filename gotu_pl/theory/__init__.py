"""Domains, tasks and what the min-degree bias predicts for them. Usable alone: nothing here loads Lightning."""

from gotu_pl.theory.categorical.domain import Categorical
from gotu_pl.theory.cube.domain import BooleanCube
from gotu_pl.theory.cube.transform import inverse_walsh_hadamard, walsh_hadamard
from gotu_pl.theory.domain import Domain
from gotu_pl.theory.interpolator import Interpolator
from gotu_pl.theory.multi_index import MultiIndexReduction, multi_index_reduction
from gotu_pl.theory.polynomial import Polynomial
from gotu_pl.theory.predictors.activations import read_activation
from gotu_pl.theory.predictors.min_degree import min_degree_interpolator
from gotu_pl.theory.predictors.names import read_predictor, ridge_predictor
from gotu_pl.theory.predictors.predictor import Predictor
from gotu_pl.theory.predictors.random_features import (
    InfiniteWidthLimit,
    feature_masses,
    infinite_width_limit,
    strongly_expressive_degree,
)
from gotu_pl.theory.product.alphabet import Alphabet
from gotu_pl.theory.product.gaussian import Gaussian
from gotu_pl.theory.product.roots import RootsOfUnity
from gotu_pl.theory.random_share import random_share
from gotu_pl.theory.region import Region
from gotu_pl.theory.task import Task, expand, vanishing_ideal

__all__ = [
    "Alphabet",
    "BooleanCube",
    "Categorical",
    "Domain",
    "Gaussian",
    "InfiniteWidthLimit",
    "Interpolator",
    "MultiIndexReduction",
    "Polynomial",
    "Predictor",
    "Region",
    "RootsOfUnity",
    "Task",
    "expand",
    "feature_masses",
    "infinite_width_limit",
    "inverse_walsh_hadamard",
    "min_degree_interpolator",
    "multi_index_reduction",
    "random_share",
    "read_activation",
    "read_predictor",
    "ridge_predictor",
    "strongly_expressive_degree",
    "vanishing_ideal",
    "walsh_hadamard",
]
