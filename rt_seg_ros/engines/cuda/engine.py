"""The GPU engine's streams and graphs: one frame's copies overlap its neighbour's compute."""

import threading
from typing import Any, NamedTuple

import torch

from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.cuda.slots import FrameProgram, HostSlot
from rt_seg_ros.weights.card import Weights

_WARM_UP_RUNS = 3  # cuDNN picks its algorithms in these; it cannot while a graph records

# Only one graph may record at a time, and nobody may synchronise the device meanwhile.
_recording = threading.Lock()


class _Streams(NamedTuple):
    upload: torch.cuda.Stream
    compute: torch.cuda.Stream
    download: torch.cuda.Stream
    recorder: torch.cuda.Stream  # graphs only share memory if one stream recorded them


class CudaEngine(Engine):
    frames_in_flight = 2

    def __init__(self, weights: Weights, device: torch.device, precision: str) -> None:
        self.name = f"CUDA streams on {torch.cuda.get_device_name(device)} ({device})"
        self.precision = precision
        self.device = device
        with _recording:
            self._program = FrameProgram(weights, device, precision)

    def open_slots(self, job: Job) -> list[Slot]:
        # torch hands out streams from a small pool per priority. Recording at another priority
        # than the lanes run at means that no lane's work can end up in a graph.
        streams = _Streams(*(torch.cuda.Stream(self.device, rank) for rank in (0, 0, 0, -1)))
        tuned = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False)
        with _recording, torch.cuda.device(self.device), tuned:
            # These graphs replay one after another on one stream, and keep no result in
            # their scratch memory, so they can share it. Another lane's could not.
            scratch = torch.cuda.graph_pool_handle()
            return [
                _CudaSlot(self._program, job, streams, scratch)
                for _ in range(self.frames_in_flight + 1)
            ]


class _CudaSlot(HostSlot):
    """A graph's addresses are fixed, so each slot records its own over its own buffers."""

    def __init__(self, program: FrameProgram, job: Job, streams: _Streams, scratch: Any) -> None:
        super().__init__(job, pinned=True)
        self._streams = streams
        self._program = program  # the graph reads its weights
        self._device_frame, self._device_result = self.host_frame.cuda(), self.result.cuda()
        self._device_frame.record_stream(streams.upload)
        self._device_frame.record_stream(streams.compute)
        self._device_result.record_stream(streams.compute)
        self._device_result.record_stream(streams.download)
        self._uploaded, self._computed = torch.cuda.Event(), torch.cuda.Event()
        self._downloaded = torch.cuda.Event(blocking=True)  # sleep rather than spin

        recorder = streams.recorder
        torch.cuda.synchronize()
        with torch.cuda.stream(recorder):
            for _ in range(_WARM_UP_RUNS):
                program(self._device_frame, job.input_size, self._device_result)
        recorder.synchronize()
        self._graph = torch.cuda.CUDAGraph()
        # "thread_local" lets the other lanes carry on meanwhile.
        with torch.cuda.graph(self._graph, scratch, recorder, capture_error_mode="thread_local"):
            program(self._device_frame, job.input_size, self._device_result)

    def start(self) -> None:
        upload, compute, download, _ = self._streams
        with torch.cuda.stream(upload):
            self._device_frame.copy_(self.host_frame, non_blocking=True)
            self._uploaded.record(upload)
        with torch.cuda.stream(compute):
            compute.wait_event(self._uploaded)
            self._graph.replay()
            self._computed.record(compute)
        with torch.cuda.stream(download):
            download.wait_event(self._computed)
            self.result.copy_(self._device_result, non_blocking=True)
            self._downloaded.record(download)

    def wait(self) -> None:
        self._downloaded.synchronize()
