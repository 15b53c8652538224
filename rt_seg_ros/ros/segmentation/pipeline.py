"""One camera: newest frame -> lane -> mask -> pictures. ROS's threads only hand over messages."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import EngineError, InputError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.engines.base import NotFiniteError, Segmentation
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.images.messages import Decoder
from rt_seg_ros.ros.environment import LOSS_REMEDY
from rt_seg_ros.ros.segmentation.health import Health
from rt_seg_ros.ros.segmentation.newest import NewestSlot
from rt_seg_ros.ros.segmentation.outputs import Outputs, Result
from rt_seg_ros.ros.segmentation.parameters import CameraParameters
from rt_seg_ros.ros.session import Throttled
from rt_seg_ros.ros.subscription import MatchingSubscription
from rt_seg_ros.segmenter import Segmenter

_PICTURE_GRACE = 0.1  # of a frame's time, so that pictures flow when no gap ever comes

log = logging.getLogger(__name__)


class _InFlight(NamedTuple):
    message: Any
    received: float
    rgb: Rgb
    segmenter: Segmenter
    future: "Future[Segmentation]"


class Pipeline:
    def __init__(
        self, node: Node, name: str, parameters: CameraParameters, segmenter: Segmenter
    ) -> None:
        self._node, self._parameters = node, parameters
        prefix = f"{name}/" if name else ""
        self._input, self._kind = f"{prefix}camera/image_raw", Image
        if parameters.image_transport == "compressed":  # a remapping names the base topic
            self._input = f"{node.resolve_topic_name(self._input)}/compressed"
            self._kind = CompressedImage
        self.topic = node.resolve_topic_name(self._input)
        self.health = Health(time.monotonic())
        self._camera: MatchingSubscription | None = None
        self._decode = Decoder(parameters.bit_depth)
        self._outputs = Outputs(node, prefix, segmenter.classes)
        self._serving = segmenter, segmenter.open_lane()
        self._frame_size: Size | None = None
        self._warn_of_rejection, self._warn_of_loss = Throttled(log, 5), Throttled(log, 30)

        self._frames: NewestSlot[tuple[Any, float]] = NewestSlot()
        self._in_flight: SimpleQueue[_InFlight | None] = SimpleQueue()
        self._results: NewestSlot[Result] = NewestSlot()  # slow pictures never delay a mask
        self._progress = threading.Condition()
        self._started: list[float] = []  # when each unanswered frame was taken
        self._grace_ends = 0.0
        self._closed = False
        self._failure: Exception | None = None
        loops = self._feed_lane, self._publish_masks, self._publish_pictures
        self._threads = [threading.Thread(target=self._run, args=[x], daemon=True) for x in loops]
        for thread in self._threads:
            thread.start()

    @property
    def segmenter(self) -> Segmenter:
        return self._serving[0]

    @property
    def input_size(self) -> Size | None:
        return self._frame_size and self.segmenter.input_size_for(self._frame_size)

    def activate(self) -> None:
        self.health = Health(time.monotonic(), self._parameters.max_rate)
        self._camera = MatchingSubscription(
            self._node,
            self._kind,
            self._input,
            self._receive,
            reliability=self._parameters.reliability,
            on_lost=self._count_lost,
        )
        log.info("Waiting for frames on %s", self.topic)

    def deactivate(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def warm_lane(self, segmenter: Segmenter) -> Lane:
        """Compiled for this camera's size, so that switching to it costs no frame."""
        lane = segmenter.open_lane()
        if self._frame_size:
            lane.submit(np.zeros((*self._frame_size.shape, 3), np.uint8)).result()
        return lane

    def switch_to(self, segmenter: Segmenter, lane: Lane) -> None:
        self._outputs.announce(segmenter.classes)
        self._serving = segmenter, lane

    def raise_if_failed(self, timeout: float) -> None:
        if self._failure:
            cause = one_line(repr(self._failure))
            raise EngineError(f"inference failed on {self.topic}, so the node stops: {cause}")
        if any(time.monotonic() - started > timeout for started in self._started[:1]):
            raise EngineError(
                f"inference hangs on {self.topic}, so the node stops: no mask after {timeout:g} s; "
                "if this machine is only slow, raise inference_timeout"
            )

    def close(self, deadline: float) -> None:
        self.deactivate()
        self._frames.close()
        self._results.close()
        self._in_flight.put(None)
        with self._progress:
            self._closed = True
            self._progress.notify_all()
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._outputs.close()

    def _run(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except Exception as error:
            self._failure = error

    def _receive(self, message: Any) -> None:
        now = time.monotonic()
        self.health.count("received", now)
        if self._frames.put((message, now)):
            self.health.count("dropped", now)

    def _count_lost(self, count: int) -> None:
        self.health.count("lost", time.monotonic(), count)
        self._warn_of_loss(f"Frames on {self.topic} are lost on their way here. {LOSS_REMEDY}")

    def _feed_lane(self) -> None:
        period, due = 1 / (self._parameters.max_rate or np.inf), 0.0
        while self._wait_for_room(until=due) and (taken := self._frames.take()):
            message, received = taken
            segmenter, lane = self._serving
            self._started.append(now := time.monotonic())
            try:
                rgb = self._decode(message)
                kept = rgb[: max(1, round(len(rgb) * (1 - self._parameters.crop_bottom)))]
                future = lane.submit(kept, confidence=self._outputs.wants_confidence)
            except InputError as error:
                with self._progress:
                    self._started.pop()
                    self._progress.notify_all()
                self._reject(error)
            else:
                self._frame_size, due = Size.of(kept), now + period
                self._in_flight.put(_InFlight(message, received, rgb, segmenter, future))

    def _wait_for_room(self, *, until: float) -> bool:
        """A frame is taken only when it can start at once, so that it is the newest by then."""
        with self._progress:
            self._progress.wait_for(lambda: self._closed, max(0, until - time.monotonic()))
            self._progress.wait_for(
                lambda: self._closed or len(self._started) < self.segmenter.engine.frames_in_flight
            )
        return not self._closed

    def _publish_masks(self) -> None:
        while frame := self._in_flight.get():
            try:
                segmentation = frame.future.result()
            except NotFiniteError as error:
                self._reject(error)
            else:
                # Ids of a replaced model must not follow the new model's label_info.
                if self._camera and frame.segmenter.classes == self._outputs.classes:
                    self._publish(frame, segmentation)
                else:
                    self.health.count("dropped", time.monotonic())
            with self._progress:
                now = time.monotonic()
                self._grace_ends = now + _PICTURE_GRACE * (now - self._started.pop(0))
                self._progress.notify_all()

    def _publish(self, frame: _InFlight, segmentation: Segmentation) -> None:
        result = Result(frame.message.header, frame.rgb, segmentation, frame.segmenter.classes)
        self._outputs.publish_mask(result)
        self._results.put(result)
        now = time.monotonic()
        self.health.count("published", now, latency=now - frame.received)
        age = self._node.get_clock().now().nanoseconds - stamp_of(frame.message)
        self.health.frame_age = age / NANOSECONDS

    def _publish_pictures(self) -> None:
        while result := self._results.take():
            self._outputs.publish_pictures(result, self._wait_for_free_cores)

    def _wait_for_free_cores(self) -> None:
        """On a CPU, pictures wait for a gap between frames, or for the grace after a mask."""
        with self._progress:
            last_grace = self._grace_ends
            if self.segmenter.engine.device.type == "cpu" and time.monotonic() > self._grace_ends:
                self._progress.wait_for(
                    lambda: self._closed or not self._started or self._grace_ends != last_grace
                )

    def _reject(self, cause: Exception) -> None:
        self.health.rejection = str(cause)
        self.health.count("rejected", time.monotonic())
        self._warn_of_rejection(f"Skipped a frame from {self.topic}: {cause}")
