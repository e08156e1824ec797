"""What this machine's GPUs can take. Only child processes open one, so the sweep itself holds no CUDA context."""

import os
import re
from collections.abc import Callable, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TypeVar

from gotu_pl.errors import InputError, RunError
from gotu_pl.studies.running.process import Process

T = TypeVar("T")

# What CUDA says of a card in Exclusive_Process mode that another process has, and of one in Prohibited mode.
_BUSY = "busy or unavailable"
_EXHAUSTED = re.compile(r"(CUDA|HIP).*out of memory|_STATUS_ALLOC_FAILED")


@dataclass(frozen=True)
class Gpu:
    """A GPU that a process could open.

    Args:
        name: Its name in CUDA_VISIBLE_DEVICES.
        free_bytes: Its free memory.
        is_exclusive: Whether it refused a second process.
    """

    name: str
    free_bytes: int
    is_exclusive: bool


def visible_gpus() -> list[str]:
    """The GPUs, as CUDA_VISIBLE_DEVICES names them. Counting them makes no context."""
    import torch

    count = torch.cuda.device_count()
    named = os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(index) for index in range(count)]


def is_out_of_gpu_memory(error: Exception) -> bool:
    """By its words, since only the allocator's error has a class of its own, and a run shortens that one."""
    return _EXHAUSTED.search(str(error)) is not None


def open_gpus(names: Sequence[str]) -> list[Gpu]:
    """Those of these GPUs that admit a process, found by opening each from one process and then from a second.

    The compute mode that nvidia-smi shows would not tell: behind NVIDIA's Multi-Process Service, a card in
    Exclusive_Process mode admits many.
    """
    with ExitStack() as stack:
        pairs = {name: [stack.enter_context(Process(1, name)) for _ in range(2)] for name in names}
        for pair in pairs.values():
            for process in pair:
                process.submit(os.getpid)  # so that they all start at once
        found, refusals = [], {}
        for name, (first, second) in pairs.items():
            free_bytes = first.submit(_with_plain_errors, _free_bytes)
            if (error := free_bytes.exception()) is not None:
                refusals[name] = error
            else:
                is_exclusive = second.submit(_with_plain_errors, _free_bytes).exception() is not None
                found.append(Gpu(name, free_bytes.result(), is_exclusive))
    if not found:
        raise _none_opens(refusals)
    return found


def call_in_child(function: Callable[[], T], names: Sequence[str]) -> T:
    """Call a function in a process that has ended on return, and that sees the first of these GPUs that is not busy."""
    refusals: dict[str, BaseException] = {}
    for name in names:
        try:
            with Process(None, name) as process:
                return process.submit(_with_plain_errors, function).result()
        except BrokenProcessPool:
            raise RunError("The process that checks the runs died, perhaps for want of memory.") from None
        except Exception as error:
            if _BUSY not in str(error):
                raise
            refusals[name] = error
    raise _none_opens(refusals)


def _with_plain_errors(function: Callable[[], T]) -> T:
    """The parent could not unpickle an error whose class the user has defined. It still shows the traceback."""
    try:
        return function()
    except (InputError, RunError, OSError):
        raise
    except Exception as error:
        raise RuntimeError(f"{type(error).__name__}: {error}") from error


def _free_bytes() -> int:
    import torch

    return torch.cuda.mem_get_info()[0]  # this makes a context, which lasts as long as the process


def _none_opens(refusals: dict[str, BaseException]) -> RunError:
    lines = ["No GPU can be opened. --trainer.accelerator cpu runs the sweep without one."]
    for name, error in refusals.items():
        first_line = str(error).partition("\n")[0]
        lines.append(f"    GPU {name}: {first_line}")
    return RunError("\n".join(lines))
