"""What a measurement moves from a simulated GPU to the host."""

import json

SCRIPT = """
import json, torch
from torch.utils._python_dispatch import TorchDispatchMode
from gotu_pl import MLP, DeepLinear, measure_model
from gotu_pl.measure import any_model
from gotu_pl.theory import BooleanCube, Task

class Transfers(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.shapes = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        sources = [each for each in args if isinstance(each, simulated.OnDevice)]
        if sources and torch.is_tensor(result) and not isinstance(result, simulated.OnDevice):
            self.shapes.append(list(sources[0].shape))
        return result

def measured(model):
    model.build(task.domain).to("sim")
    with Transfers() as transfers:
        function = any_model.ModelFunction(model, task.domain)
        before = function(points).cpu()
        function.freeze()
        was_current = function.is_current()
        measure_model(model, task).summary()
        model.diagnostics()
    with torch.no_grad():
        next(model.parameters()).add_(1)
    return {
        "weights moved": [7, 5] in transfers.shapes,
        "current": [was_current, function.is_current()],
        "outputs kept": torch.equal(function(points).cpu(), before),
    }

task, points = Task(BooleanCube(5), "x0*x1", seen="x0 == 1"), torch.ones(3, 5)
found = [measured(MLP([7])), measured(DeepLinear(width=7))]
any_model.LARGEST_COPY_ON_DEVICE = 100
print(json.dumps([*found, measured(MLP([7]))]))
"""


def test_only_weights_that_are_too_large_for_a_second_copy_go_to_the_host(simulate):
    (printed,) = simulate("cuda", SCRIPT)
    expected = [
        {"weights moved": each, "current": [True, False], "outputs kept": True} for each in (False, False, True)
    ]
    assert json.loads(printed) == expected
