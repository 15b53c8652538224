"""A frame's way to the GPU and back, whatever computes it there."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Collection
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.core.stopwatch import Stopwatch
from rt_seg_ros.engines.base import Engine, Job, NotFiniteError, Segmentation, Slot
from rt_seg_ros.engines.cuda.ends import Ends
from rt_seg_ros.engines.cuda.results import HostResults, Result
from rt_seg_ros.engines.cuda.streams import Streams, launching, set_up, tuning
from rt_seg_ros.weights.card import Card

# Fills a slot's result from its frame, with or without confidence. It never waits for the device,
# so a graph can record it. It returns the scores, if the network gives any.
Compute = Callable[[bool], Tensor | None]

_LARGE_FRAME_BYTES = 1 << 20

log = logging.getLogger(__name__)


class GpuEngine(Engine):
    """`without` names optimisations to leave out."""

    device: torch.device
    frames_in_flight = 2

    def __init__(
        self, card: Card, device: torch.device, precision: str, without: Collection[str] = ()
    ) -> None:
        self.device, self.precision, self._card = device, precision, card
        self._without = {*without} if find_spec("triton") else {*without, "triton"}

    @abstractmethod
    def bind(self, ends: Ends, frame: Tensor, result: Result) -> Compute: ...

    def open_slots(self, job: Job) -> list[Slot]:
        return set_up(self.device, partial(self._open_slots, job))

    def ends_for(self, job: Job) -> Ends:
        if "triton" in self._without:
            return Ends(self._card, job, self.device)
        from rt_seg_ros.engines.cuda.fused_ends import FusedEnds

        return FusedEnds(self._card, job, self.device)

    def _open_slots(self, job: Job) -> list[Slot]:
        slots: list[CudaSlot] = []
        streams = Streams(self.device, overlap="streams" not in self._without)
        for number in range(self.frames_in_flight + 1):
            if number and "streams" not in self._without:  # one frame alone cannot fill a large GPU
                streams = Streams(self.device, overlap=True)
            with streams.on(streams.compute):
                bind = partial(self.bind, self.ends_for(job))
                slots.append(CudaSlot(self._card, job, streams, bind, self._without))
                for confidence in (False, True):  # nothing can be tuned while a graph records
                    slots[-1].compute(confidence)
            streams.compute.synchronize()  # or the first upload could overtake the buffers' set-up
        torch.cuda.empty_cache()  # what tuning took, and what dropped graphs held
        if "graphs" not in self._without:
            for slot in slots:
                slot.record_graphs()
        return list(slots)


class CudaSlot(Slot):
    """A graph's addresses are fixed, so each slot records its own over its own buffers."""

    has_two_graphs = True

    def __init__(
        self,
        card: Card,
        job: Job,
        streams: Streams,
        bind: Callable[[Tensor, Result], Compute],
        without: Collection[str],
    ) -> None:
        self._card, self._streams = card, streams
        shape, pinned = (*job.frame_size.shape, 3), "pinning" not in without
        self._host_frame = torch.zeros(shape, dtype=torch.uint8, pin_memory=pinned)
        self._host = HostResults(job.frame_size, pinned=pinned, lending="lending" not in without)
        self._frame = torch.zeros(shape, dtype=torch.uint8, device=streams.device)
        self._result = Result(job.frame_size, streams.device)
        self._frame.record_stream(streams.upload)  # a slot may be dropped in mid-flight
        self._result.bytes(confidence=True).record_stream(streams.download)
        self.frame = self._host_frame.numpy()
        splits_copy = "split-copy" not in without and self.frame.nbytes > _LARGE_FRAME_BYTES
        self._copy = _fast_copy() if splits_copy else np.copyto

        self.compute = bind(self._frame, self._result)  # it also keeps alive what graphs read
        self._graphs: dict[bool, Callable[[], None]] = {}
        self._uploaded, self._computed = torch.cuda.Event(), torch.cuda.Event()
        self._downloaded = torch.cuda.Event(blocking=True)  # sleep rather than spin
        self._watch, self._has_confidence = Stopwatch(), False

    def record_graphs(self) -> None:
        """Both, so that a wish for confidence in mid-run costs no frame."""
        for confidence in (False, True):
            self._graphs[confidence] = self._streams.record(partial(self.compute, confidence))

    def load(self, rgb: Rgb) -> None:
        self._watch = Stopwatch()
        if rgb is not self.frame:
            self._copy(self.frame, rgb)
        self._watch.lap("prepare")

    def launch(self, confidence: bool) -> None:
        streams, self._has_confidence = self._streams, confidence
        with launching:
            with streams.on(streams.upload):
                self._frame.copy_(self._host_frame, non_blocking=True)
                self._uploaded.record(streams.upload)
            with streams.on(streams.compute):
                streams.compute.wait_event(self._uploaded)
                self._start_computing(confidence)
                self._computed.record(streams.compute)
            with streams.on(streams.download):
                streams.download.wait_event(self._computed)
                self._host.choose_buffer().bytes(confidence=confidence).copy_(
                    self._result.bytes(confidence=confidence), non_blocking=True
                )
                self._downloaded.record(streams.download)

    def collect(self) -> Segmentation:
        with torch.cuda.device(self._streams.device):  # or this thread could open GPU 0
            self._downloaded.synchronize()
        self._watch.lap("network")  # with the transfers and both ends
        result, only_labels = self._host.current, self._card.resized == "labels"
        tallies = result.tallies.numpy()
        if tallies.min() < 0:
            if only_labels:
                raise EngineError("the network gives a label that its YAML file lacks; add it")
            raise NotFiniteError
        mask, confidence = self._host.hand_out(result.mask), None
        if self._has_confidence and not only_labels:
            confidence = self._host.hand_out(result.confidence).view
        self._watch.lap("mask")
        unsure_share = None if only_labels else min(1.0, float(tallies.sum()))
        return Segmentation(mask, confidence, self._watch.laps, unsure_share)

    def scores(self) -> Floats:
        def compute_again() -> Floats:  # a graph keeps its scores in memory that others reuse
            with launching, self._streams.on(self._streams.compute):
                scores = self.compute(False)
                assert scores is not None
                scores = scores[0].permute(1, 2, 0).float()
                self._streams.compute.synchronize()
                return np.array(scores.cpu().numpy(), order="C")

        return set_up(self._streams.device, compute_again)

    def _start_computing(self, confidence: bool) -> None:
        if self._graphs:
            self._graphs[confidence]()
        else:
            with tuning():
                self.compute(confidence)


@cache
def _fast_copy() -> Callable[[Rgb, Rgb], None]:
    try:
        with importing_optional(hiding="coverage"):
            from rt_seg_ros.engines.cuda.split_copy import split_copy
    except ImportError as error:
        log.info("Copying frames on one core, which is slower than with numba (%s)", error)
        return np.copyto
    return split_copy
