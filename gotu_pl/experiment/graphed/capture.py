"""The calls to torch that record a CUDA graph."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from weakref import WeakSet

import torch


class Capturer:
    """Records graphs on a stream of its own. They share their memory, so a replay overwrites all others' outputs."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._graphs: WeakSet[torch.cuda.CUDAGraph] = WeakSet()

    def capture(self, work: Callable[[], None]) -> torch.cuda.CUDAGraph:
        """Do the work once, so that the libraries set themselves up for the stream, and then record it."""
        graph, main_stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream(self._device)
        pool = next((each.pool() for each in self._graphs), None)  # a pool ends with its last graph
        generator = torch.cuda.default_generators[self._device.index]
        generator_state = generator.clone_state()
        self._stream.wait_stream(main_stream)
        try:
            # `torch.cuda.graph` enters the stream too, but does not leave it if the capture cannot be ended.
            with torch.cuda.stream(self._stream):
                work()
                # Other threads, such as a DataLoader's, may go on using CUDA.
                recording = torch.cuda.graph(graph, pool, self._stream, capture_error_mode="thread_local")
                with recording, _refusing_waits():
                    work()
        except BaseException:
            generator.graphsafe_set_state(generator_state)  # a broken capture can leave it refusing every draw
            raise
        finally:
            main_stream.wait_stream(self._stream)
        self._graphs.add(graph)
        return graph


@contextmanager
def _refusing_waits() -> Iterator[None]:
    """Within this, torch raises before it waits for the device. The wait itself would leave CUDA's capture broken."""
    mode = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Synchronization debug mode is a prototype")
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode(mode)
