"""SOAP on a simulated device, against SOAP on the CPU, which takes another path through torch's own Adam."""

import pytest

DESCENT = """
import copy, torch
from torch.utils._python_dispatch import TorchDispatchMode
from gotu_pl import SOAP

class Watch(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.waits, self.kernels = 0, set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        if args and isinstance(args[0], simulated.OnDevice):
            self.waits += isinstance(result, int | float) or type(result) is torch.Tensor
        self.kernels.add(operation.overloadpacket.__name__)
        return result

def descend(device, dtype, options):
    generator = torch.Generator().manual_seed(0)
    draw = lambda shape: torch.randn(shape, dtype=dtype, generator=generator).to(device)
    parameters = [draw(shape).requires_grad_() for shape in [(5, 5), (4, 2, 2), (5,), (1, 5), ()]]
    optimizer, watch = SOAP(parameters, 0.05, weight_decay=0.1, basis_every=3, covariance_every=2, **options), Watch()
    addresses = lambda: [id(each) for each in torch.utils._pytree.tree_leaves(list(optimizer.state.values()))]
    for step in range(9):
        for each in parameters:
            each.grad = draw(each.shape)
        if step == 2:
            parameters[0].grad = None  # so that the step counts differ
        if step == 4:
            optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
        before = addresses()
        with watch:
            optimizer.step()
        assert step == 0 or addresses() == before
    return [each.detach().cpu() for each in parameters], watch
"""
ON_CUDA = """
choices = [{}, {"amsgrad": True, "fused": True}, {"maximize": True, "decoupled_weight_decay": True}]
for dtype, options in [*((torch.float64, each) for each in choices), (torch.complex128, {})]:
    found, watch = descend("sim", dtype, options)
    torch.testing.assert_close(found, descend("cpu", dtype, options)[0], atol=1e-8, rtol=0)
    assert watch.waits == 0 and {"_foreach_sqrt", "linalg_qr"} <= watch.kernels and "sqrt" not in watch.kernels
"""
ON_MPS = """
found, watch = descend("sim", torch.float32, {})
torch.testing.assert_close(found, descend("cpu", torch.float32, {})[0], atol=1e-2, rtol=0)
assert watch.waits > 0  # its decompositions are the CPU's
"""


@pytest.mark.parametrize(("flavour", "checks"), [("cuda", ON_CUDA), ("mps", ON_MPS)], ids=["cuda", "mps"])
def test_it_takes_the_cpus_steps_in_place_and_under_cuda_never_leaves_the_device(simulate, flavour, checks):
    assert simulate(flavour, DESCENT + checks + "print('done')")[0].endswith("done\n")
