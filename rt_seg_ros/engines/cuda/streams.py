"""A slot's streams and graphs, and the rules that let several lanes share a GPU."""

import gc
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

from rt_seg_ros.core.errors import EngineError, one_line

T = TypeVar("T")

# Held while a graph records, and while a frame is launched. Up to torch 2.6 a replay fails during
# another thread's recording. And torch hands the same few streams out again and again, so another
# lane's work could end up in the graph. Recording takes milliseconds; tuning is done before it.
launching = threading.Lock()

# cuDNN remembers its tuning per thread, so one thread does it for all cameras.
_set_up_thread = ThreadPoolExecutor(1, "gpu-set-up")


def set_up(device: torch.device, work: Callable[[], T]) -> T:
    """All loading, tuning and recording goes through here."""

    def on_the_device() -> T:
        torch.cuda.set_device(device)
        with torch.cuda.device(device), tuning():
            return work()

    try:
        return _set_up_thread.submit(on_the_device).result()
    except Exception as error:  # those of torch, Triton and its compilers share no base
        raise EngineError(one_line(error)) from error


@contextmanager
def tuning() -> Iterator[None]:
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        yield


class Streams:
    """Copies have their own, as freeing pinned memory uses the stream that copied it, which must
    not be one on which a graph may be recording.
    """

    def __init__(self, device: torch.device, *, overlap: bool) -> None:
        self.device = device
        self.compute = torch.cuda.Stream(device, priority=-1)
        self.upload, self.download = (
            torch.cuda.Stream(device) if overlap else self.compute for _ in range(2)
        )
        # These graphs replay one after another, and keep no result in their scratch memory, so
        # they can share it. Those of other streams could not.
        self._scratch = torch.cuda.graph_pool_handle()

    @contextmanager
    def on(self, stream: torch.cuda.Stream) -> Iterator[None]:
        # Leaving a stream returns to the current device's, and would open a context on GPU 0.
        with torch.cuda.device(self.device.index), torch.cuda.stream(stream):
            yield

    def record(self, work: Callable[[], object]) -> Callable[[], None]:
        """`work` as one launch. It is recorded on the stream that replays it, because cuBLAS's
        scratch memory goes with the stream."""
        graph = torch.cuda.CUDAGraph()
        with launching, _no_garbage_collection(), self.on(self.compute):
            # "thread_local" lets other threads wait for their results meanwhile.
            graph.capture_begin(self._scratch, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        return graph.replay


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Freeing an old graph or engine on the thread that records would void the recording."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
