"""Camera -> newest frame -> lane -> mask -> pictures. ROS's thread only hands over messages."""

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

from rclpy.node import Node

from rt_seg_ros.arrays import Rgb
from rt_seg_ros.engines.base import NotFiniteError, Segmentation
from rt_seg_ros.errors import EngineError, InputError
from rt_seg_ros.ros.camera import Camera
from rt_seg_ros.ros.newest import NewestSlot
from rt_seg_ros.ros.outputs import Outputs, Result
from rt_seg_ros.ros.parameters import Parameters
from rt_seg_ros.segmenter import Segmenter

_SECONDS_BETWEEN_WARNINGS = 5.0

log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, node: Node, segmenter: Segmenter, parameters: Parameters) -> None:
        self._logger = node.get_logger()
        self._classes = segmenter.classes
        self._frames: NewestSlot[Any] = NewestSlot()
        self._in_flight: SimpleQueue[tuple[Any, Rgb, Future[Segmentation]] | None] = SimpleQueue()
        self._results: NewestSlot[Result] = NewestSlot()  # slow pictures never delay a mask
        self._lane = segmenter.open_lane()
        self._room_in_lane = threading.Semaphore(segmenter.engine.frames_in_flight)
        self._outputs = Outputs(node, segmenter.classes)
        self._camera = Camera(node, parameters, self._frames.put)
        loops = (self._feed_lane, self._publish_masks, self._publish_pictures)
        self._threads = ThreadPoolExecutor(len(loops), "pipeline")
        self._loops = [self._threads.submit(loop) for loop in loops]
        log.info("Waiting for frames on %s", self._camera.topic)

    def raise_if_failed(self) -> None:
        """A node that can no longer answer must not stay up."""
        for loop in filter(Future.done, self._loops):
            cause = " ".join(repr(loop.exception()).split())
            raise EngineError(f"segmentation failed, so the node stops: {cause}")

    def close(self) -> None:
        self._frames.close()
        self._results.close()
        self._in_flight.put(None)
        self._room_in_lane.release()
        self._threads.shutdown()
        self._lane.close()

    def _feed_lane(self) -> None:
        """A frame is taken only when it can start at once, so it is the newest by then."""
        while self._room_in_lane.acquire() and (message := self._frames.take()) is not None:
            try:
                rgb = self._camera.decode(message)
                self._in_flight.put((message.header, rgb, self._lane.submit(rgb)))
            except InputError as error:
                self._skip(error)
                self._room_in_lane.release()

    def _publish_masks(self) -> None:
        while frame := self._in_flight.get():
            header, rgb, future = frame
            try:
                result = Result(header, rgb, future.result().mask, self._classes)
            except NotFiniteError as error:
                self._skip(error)
            else:
                self._outputs.publish_mask(result)
                self._results.put(result)
            self._room_in_lane.release()

    def _publish_pictures(self) -> None:
        while result := self._results.take():
            self._outputs.publish_pictures(result)

    def _skip(self, cause: Exception) -> None:
        self._logger.warning(
            f"Skipped a frame from {self._camera.topic}: {cause}",
            throttle_duration_sec=_SECONDS_BETWEEN_WARNINGS,
        )
