"""An accelerator that computes on the CPU, and raises where a real one would. `install` changes the whole process.

| flavour | refuses |
| --- | --- |
| both | an operation that mixes it with a CPU tensor that is no scalar or index; `.numpy()`; a CPU generator |
| cuda | a CPU tensor in a collective, as NCCL does; in a graph's capture, what `simulated_graphs` lists |
| mps | float64 and complex128 |

It says nothing about speed, rounding, fused kernels, or operations that a real device lacks. torch has no public way to
write a back end in Python, hence the private names.
"""

from functools import partial
from typing import ClassVar

import simulated_graphs
import torch
from lightning.fabric import accelerators as of_fabric
from lightning.pytorch import accelerators
from lightning.pytorch.strategies import ddp
from simulated_graphs import tree_leaves, tree_map
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils.backend_registration import _DummyBackendModule, _setup_privateuseone_for_python_backend

aten = torch.ops.aten
NAME = "sim"
COPIES = (aten.copy_.default, aten._to_copy.default, aten._has_compatible_shallow_copy_type.default)
INDEXING = (aten.index.Tensor, aten.index_put_.default, aten.index_put.default, aten._index_put_impl_.default)


class State:
    flavour = None
    current = 0  # as torch.cuda.set_device chooses it
    first = None  # where the first tensor was made, and the device that was current then
    opened: ClassVar = set()  # the numbers of the devices that tensors were made on


class OnDevice(torch.Tensor):
    @staticmethod
    def __new__(cls, values):
        if State.flavour == "mps" and values.dtype in (torch.float64, torch.complex128):
            raise TypeError(
                "Cannot convert a MPS Tensor to float64 dtype as the MPS framework doesn't support float64."
            )
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        with torch.inference_mode(values.is_inference()):  # a view of a parameter is none, even in that mode
            tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, device=f"{NAME}:0", **layout)
        tensor.held = values
        return tensor

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return run(operation, *args, **kwargs or {})

    # The back end has one device. Each process calls it by the number that it has chosen.
    device = property(lambda self: torch.device(NAME, State.current))
    is_mps = property(lambda self: State.flavour == "mps")

    def __repr__(self):
        return f"OnDevice({self.held})"

    def __reduce_ex__(self, protocol):
        return self.held.__reduce_ex__(protocol)

    def __deepcopy__(self, memo):
        twin = OnDevice(self.held.clone())
        return torch.nn.Parameter(twin, self.requires_grad) if isinstance(self, torch.nn.Parameter) else twin

    def data_ptr(self):
        return self.held.data_ptr()

    def tolist(self):
        simulated_graphs.refuse("tolist")
        return self.held.tolist()


def run(operation, *args, **kwargs):
    """Check an operation's arguments, and do it on the tensors that they hold."""
    if operation.overloadpacket is aten.to:  # only in inference mode does it arrive whole
        return operation.decompose(*args, **kwargs)
    leaves = tree_leaves((args, kwargs))
    ours = {id(each.held): each for each in leaves if isinstance(each, OnDevice)}
    for each in () if operation in COPIES else (args[0], *args[2:]) if operation in INDEXING else leaves:
        if isinstance(each, torch.Generator):
            raise RuntimeError(f"Expected a '{NAME}' device type for generator but found 'cpu'")
        on_cpu = isinstance(each, torch.Tensor) and not isinstance(each, OnDevice)
        if on_cpu and (each.dim() or (each is args[0] and operation._schema.is_mutable)):
            raise RuntimeError(f"Expected all tensors to be on the same device, but {operation} found {NAME} and cpu")
    inner, options = tree_map(lambda each: each.held if isinstance(each, OnDevice) else each, (args, kwargs))
    target = kwargs.get("device")
    if simulated_graphs.Cuda.capturing:
        inner = for_capture(operation, args, inner, target)
    result = simulated_graphs.perform(operation, inner, options | ({"device": torch.device("cpu")} if target else {}))
    if operation is aten.copy_.default:
        return args[0]
    if target and target.type == "cpu":
        return result

    def wrap(each):
        if not isinstance(each, torch.Tensor):
            return each
        return ours[id(each)] if id(each) in ours and not operation.is_view else OnDevice(each)

    wrapped = tree_map(wrap, result)
    reshapes = operation.is_view or torch.Tag.inplace_view in operation.tags
    return return_and_correct_aliasing(operation, args, kwargs, wrapped) if reshapes else wrapped


def for_capture(operation, args, inner, target):
    """The held arguments, with CPU scalars frozen. Any other traffic with the CPU is refused."""
    on_cpu = {id(each) for each in tree_leaves(args) if torch.is_tensor(each) and not isinstance(each, OnDevice)}
    if (target and target.type == "cpu") or (on_cpu and operation in (*COPIES, *INDEXING)):
        simulated_graphs.refuse(f"{operation} between the CPU and the device")
    return tree_map(lambda each: each.clone() if id(each) in on_cpu else each, inner)


def copy_from_the_cpu(source, target, *_):
    simulated_graphs.refuse("a tensor made from Python values")
    target.held.copy_(source)
    return target


def create(factory, *args, device, **kwargs):
    State.opened.add(device.index)
    State.first = State.first or (device.index, State.current)
    return OnDevice(simulated_graphs.perform(factory, args, kwargs))


def only_from_the_device(collective):
    def checked(*args, **kwargs):
        if any(torch.is_tensor(each) and not isinstance(each, OnDevice) for each in tree_leaves((args, kwargs))):
            raise RuntimeError("No backend type associated with device type cpu")
        return collective(*args, **kwargs)

    return checked


class Backend(_DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]


def install(flavour):
    """Make Lightning find this device as its `cuda` or its `mps`, also under `accelerator: auto`."""
    State.flavour = flavour
    _setup_privateuseone_for_python_backend(NAME, Backend())
    torch.__future__.set_swap_module_params_on_conversion(True)  # `.data =` cannot change a tensor's class
    name = {"cuda": "CUDAAccelerator", "mps": "MPSAccelerator"}[flavour]
    accelerator = getattr(accelerators, name)
    accelerator.is_available = getattr(of_fabric, name).is_available = staticmethod(lambda: True)
    accelerator.parse_devices = staticmethod(lambda devices: list(range(1 if devices == "auto" else int(devices))))
    accelerator.get_parallel_devices = staticmethod(lambda numbers: [torch.device(NAME, each) for each in numbers])
    accelerator.setup_device = lambda self, device: setattr(State, "current", device.index)
    accelerator.setup = accelerator.teardown = lambda *_: None
    if flavour == "cuda":
        simulated_graphs.install()
    connect = ddp._init_dist_connection
    ddp._init_dist_connection = lambda cluster, *_, **__: connect(cluster, "gloo")
    ddp.DDPStrategy.determine_ddp_device_ids = lambda self: None
    for collective in ("all_reduce", "all_gather", "broadcast"):
        setattr(torch.distributed, collective, only_from_the_device(getattr(torch.distributed, collective)))
    # These have no argument on the device yet, through which OnDevice would see them.
    State.kernels = kernels = torch.library.Library("aten", "IMPL")
    for factory in (aten.empty.memory_format, aten.empty_strided.default, aten.arange.start_step):
        kernels.impl(factory, partial(create, factory), "PrivateUse1")
    kernels.impl("_copy_from", copy_from_the_cpu, "PrivateUse1")
