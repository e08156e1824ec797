"""CUDA's streams and graphs for the simulated device. torch's own `torch.cuda.graph` runs on top of these.

A capture records each operation with the memory that it reads and writes, and in the end has changed nothing. A replay
does those operations on that memory, and nothing else: so a Python number, and a CPU scalar, stay as they were.

A capture raises on what would wait for the device: reading a value, a shape that depends on values, a copy from or to
the CPU, and the operations of `WAITING`. As with CUDA, the capture then cannot be ended, unless torch's sync debug mode
has raised first; and after that the generator refuses to draw. As in torch, a graph that is destroyed takes its
stream's workspace with it, which the stream's other graphs still need.
"""

import torch

aten = torch.ops.aten
# These read a value on the host under CUDA, and not on a subclass of Tensor: `prod` does so for its gradient.
WAITING = (aten.prod, aten._linalg_eigh, aten._linalg_svd, aten._linalg_check_errors)
OUTSIDE_DEBUG_MODE = (aten._linalg_eigh, aten._linalg_svd)  # the mode does not see every library's waits


def tree_leaves(value):
    """Like torch's, for the containers that operations take. torch's would be a fifth of a simulated step."""
    if isinstance(value, (tuple, list, dict)):
        return [leaf for each in (value.values() if isinstance(value, dict) else value) for leaf in tree_leaves(each)]
    return [value]


def tree_map(function, value):
    if isinstance(value, (tuple, list)):
        return type(value)([tree_map(function, each) for each in value])
    if isinstance(value, dict):
        return {key: tree_map(function, each) for key, each in value.items()}
    return function(value)


class Cuda:
    stream = "default"
    capturing = None  # the graph
    sync_debug_mode = 0
    generator_is_stuck = False
    captures = replays = 0


class Stream:
    def __init__(self, device=None):
        self.workspace = None  # as cuBLAS has one for each stream, from its first use

    def wait_stream(self, other):
        pass


class StreamContext:
    def __init__(self, stream):
        self.stream = stream

    def __enter__(self):
        self.before, Cuda.stream = Cuda.stream, self.stream

    def __exit__(self, *_):
        Cuda.stream = self.before


class Generator:
    """The simulated device draws from the CPU's generator, so this only knows whether it is stuck."""

    def clone_state(self):
        return Cuda.generator_is_stuck

    def graphsafe_set_state(self, state):
        Cuda.generator_is_stuck = state


class CUDAGraph:
    def __init__(self):
        self.operations, self.overwritten, self.is_broken, self.is_captured = [], [], False, False

    def __del__(self):
        if self.is_captured:
            self.stream.workspace = None

    def capture_begin(self, pool=None, capture_error_mode="global", **_):
        assert capture_error_mode in ("global", "thread_local", "relaxed")
        if Cuda.stream == "default":
            raise RuntimeError("CUDA graphs must be captured on a non-default stream.")
        if Cuda.stream.workspace is None:
            raise RuntimeError("CUDA error: CUBLAS_STATUS_NOT_INITIALIZED, since this stream has had no warm-up")
        self.stream, self.workspace = Cuda.stream, Cuda.stream.workspace
        self.shared = pool or []  # the graphs whose memory this one shares
        self.shared.append(self.operations)
        Cuda.capturing = self

    def capture_end(self):
        Cuda.capturing = None
        for tensor, values in reversed(self.overwritten):
            tensor.copy_(values)
        self.overwritten.clear()
        if self.is_broken:
            Cuda.generator_is_stuck = True
            raise RuntimeError("CUDA error: operation failed due to a previous error during capture")
        spoil(self.operations)
        self.is_captured = True
        Cuda.captures += 1

    def pool(self):
        assert self.is_captured
        return self.shared

    def replay(self):
        assert self.is_captured
        if self.workspace is not self.stream.workspace:
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        Cuda.replays += 1
        if self.shared[-1] is not self.operations:
            spoil(self.shared[-1])
            self.shared[:] = [*(each for each in self.shared if each is not self.operations), self.operations]
        with torch.no_grad():
            for operation, args, kwargs, outputs in self.operations:
                results = tree_leaves(operation(*args, **kwargs))
                for place, output in outputs.items():
                    output.copy_(results[place])


def spoil(operations):
    """What a graph has computed is not there before its replay, nor after that of another in its pool."""
    for *_, outputs in operations:
        for output in outputs.values():
            if output.is_floating_point() or output.is_complex():
                output.fill_(torch.nan)


def refuse(what, debug_mode_sees_it=True):
    """Raise if a capture is under way."""
    if Cuda.capturing is None:
        return
    if Cuda.sync_debug_mode == "error" and debug_mode_sees_it:
        raise RuntimeError(f"called a synchronizing CUDA operation: {what}")
    Cuda.capturing.is_broken = True
    raise RuntimeError(f"CUDA error: operation not permitted when stream is capturing: {what}")


def perform(operation, args, kwargs):
    """Do an operation on the tensors that hold the device's values, and record it if a capture is under way."""
    if Cuda.stream != "default":
        Cuda.stream.workspace = Cuda.stream.workspace or object()
    if Cuda.generator_is_stuck and torch.Tag.nondeterministic_seeded in operation.tags:
        raise RuntimeError("Offset increment outside graph capture encountered unexpectedly.")
    graph = Cuda.capturing
    if graph is None or operation.is_view or torch.Tag.inplace_view in operation.tags:
        return operation(*args, **kwargs)
    if waits(operation, args):
        refuse(operation, operation.overloadpacket not in OUTSIDE_DEBUG_MODE)
    for place, argument in enumerate(operation._schema.arguments):
        if argument.alias_info and argument.alias_info.is_write:
            written = args[place] if place < len(args) else kwargs.get(argument.name)
            graph.overwritten += [(each.detach(), each.clone()) for each in tree_leaves(written) if each is not None]
    # Aliases keep their shapes, whatever is done to the tensors later.
    inputs = tree_map(lambda each: each.detach() if torch.is_tensor(each) else each, (args, kwargs))
    memory = {each.untyped_storage().data_ptr() for each in tree_leaves(inputs) if torch.is_tensor(each)}
    with torch.random.fork_rng([], device_type="cuda"):
        result = operation(*args, **kwargs)
    outputs = {
        place: each.detach()
        for place, each in enumerate(tree_leaves(result))
        if torch.is_tensor(each) and each.untyped_storage().data_ptr() not in memory
    }
    graph.operations.append((operation, *inputs, outputs))
    return result


def waits(operation, args):
    if operation.overloadpacket in (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_):
        return any(index is not None and index.dtype == torch.bool for index in args[1])
    by_values = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    return operation.overloadpacket in WAITING or not by_values.isdisjoint(operation.tags)


def install():
    cuda = torch.cuda
    cuda.CUDAGraph, cuda.Stream, cuda.stream, cuda.default_generators = CUDAGraph, Stream, StreamContext, [Generator()]
    cuda.current_stream = Stream
    cuda.synchronize = lambda *_: refuse("synchronize")
    cuda.get_sync_debug_mode = lambda: Cuda.sync_debug_mode
    cuda.set_sync_debug_mode = lambda mode: setattr(Cuda, "sync_debug_mode", mode)
    cuda.get_rng_state = cuda.set_rng_state = torch._C._host_emptyCache = lambda *_: None
