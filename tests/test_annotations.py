"""What YAML refuses, Python refuses too."""

import inspect
import math
from typing import get_args

import numpy
import pytest
import torch
from sklearn.linear_model import LinearRegression

import gotu_pl
from gotu_pl import InputError
from gotu_pl.theory import BooleanCube, Task


class Penalty(gotu_pl.Regularizer):
    def penalty(self, network, points, labels, generator):
        return labels.mean()


REQUIRED = {"dimension": 4, "target": "x0", "radius": 1, "order": 3, "loss": 0.1, "task": Task(BooleanCube(4), "x0")}
REQUIRED |= {"train_lengths": "2..4", "learner": LinearRegression()}
NOT_MADE_BY_USERS = {"InputError", "LimitError", "Measurement", "Regularizer", "Run", "SOAP", "Stage", "StallWarning"}
NOT_MADE_BY_USERS |= {"GraphedStrategy"}  # it takes no arguments
PUBLIC = [getattr(gotu_pl, name) for name in gotu_pl.__all__ if name[0].isupper() and name not in NOT_MADE_BY_USERS]


def junk_for(hint):
    kinds = {hint, *get_args(hint)}
    if "Callable" in str(hint) and not str(hint).startswith("collections.abc.Sequence"):
        return []
    junk = [] if str in kinds else ["nothing"]
    junk += [None] * (hint in (int, float))
    return junk + [2.5] * (float not in kinds) + [math.nan] + [[0.5, "x"]] * (str(hint).count("Sequence[int]"))


@pytest.mark.parametrize("kind", [*PUBLIC, Penalty])
def test_each_plain_argument_refuses_a_value_of_another_kind(kind, workdir):
    (workdir / "table.csv").write_text("x0,y\n1,2\n-1,3\n")
    own, tried = inspect.signature(kind.__init__).parameters, 0
    required = {name: REQUIRED.get(name, "table.csv") for name, each in own.items() if each.default is each.empty}
    required = {name: value for name, value in required.items() if name not in ("self", "kwargs")}
    kind(**required)
    for name, parameter in own.items():
        for junk in [] if name in ("self", "kwargs", "path") else junk_for(parameter.annotation):
            tried += 1
            with pytest.raises(InputError, match=f"(?i){name[:5]}"):
                kind(**{**required, name: junk})
    assert tried


def test_numbers_and_lists_of_other_libraries_pass():
    model = gotu_pl.MLP(numpy.array([3, 2]), init_scale=numpy.float32(0.5)).build(BooleanCube(4))
    curriculum = gotu_pl.DegreeCurriculum(radii=iter(torch.tensor([1, 3])), threshold=torch.tensor(0.5))
    assert (sum(each.numel() for each in model.parameters()), curriculum.radii) == (15 + 8 + 3, [1, 3])
    assert not gotu_pl.Transformer(positions=numpy.False_, causal=0).positions
