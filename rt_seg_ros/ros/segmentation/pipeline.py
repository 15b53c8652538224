"""One camera: newest frame -> lane -> mask -> pictures. ROS's threads only hand over messages."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import EngineError, InputError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.engines.base import NotFiniteError, Segmentation
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.images.blindness import blindness
from rt_seg_ros.images.cropping import rows_kept
from rt_seg_ros.images.messages import Decoder, Unpacked
from rt_seg_ros.ros.cameras import camera_topic
from rt_seg_ros.ros.segmentation.camera import subscribe_to_camera
from rt_seg_ros.ros.segmentation.health import Health
from rt_seg_ros.ros.segmentation.in_flight import FramesInFlight
from rt_seg_ros.ros.segmentation.newest import NewestSlot
from rt_seg_ros.ros.segmentation.outputs import Outputs
from rt_seg_ros.ros.segmentation.parameters import CameraParameters
from rt_seg_ros.ros.segmentation.regions import Regions
from rt_seg_ros.ros.segmentation.result import Result
from rt_seg_ros.ros.segmentation.stuck import StuckWatch
from rt_seg_ros.ros.session import Throttled
from rt_seg_ros.ros.subscription import MatchingSubscription
from rt_seg_ros.segmenter import Segmenter

_PICTURES_WAITING = 3  # frames; enough to ride out a slow moment
_SIZES_LOGGED = 8
_SECONDS_TO_PREPARE = 300  # for a new size, on top of inference_timeout

log = logging.getLogger(__name__)


class _Frame(NamedTuple):
    message: Any
    received: float
    pixels: Unpacked


class _BlindError(Exception):
    """Keeps a frame without a picture from the network."""


def _unless_blind(rgb: Rgb) -> Rgb:
    if cause := blindness(rgb):
        raise _BlindError(cause)
    return rgb


class Pipeline:
    def __init__(
        self,
        node: Node,
        name: str,
        parameters: CameraParameters,
        segmenter: Segmenter,
        regions: Regions,
    ) -> None:
        self._node, self._parameters = node, parameters
        self._input = camera_topic(name, "camera/image_raw")
        self._camera: MatchingSubscription | None = None
        self._decoder, self._stuck = Decoder(parameters.bit_depth), StuckWatch()
        self._outputs = Outputs(node, camera_topic(name, "segmentation"))
        self._outputs.announce(segmenter.classes, regions)
        self.segmenter, self._lane = segmenter, segmenter.open_lane()
        self.health = Health(time.monotonic())
        self.frame_size: Size | None = None  # less what is cropped
        self._logged_sizes: set[Size] = set()
        self._warn_of_rejection = Throttled(log, 5)

        self._frames: NewestSlot[tuple[Any, float]] = NewestSlot()
        self._in_flight = FramesInFlight()
        self._drawing: NewestSlot[Callable[[], None]] = NewestSlot(_PICTURES_WAITING)
        self._feeding, self._publishing = threading.Lock(), threading.Lock()
        self._starting_since = 0.0
        self._failure: Exception | None = None
        loops = self._feed_lane, self._draw_pictures  # slow pictures never delay a mask
        self._threads = [threading.Thread(target=self._run, args=[x], daemon=True) for x in loops]
        for thread in self._threads:
            thread.start()

    @property
    def topic(self) -> str:
        camera = self._camera
        return camera.topic if camera else self._node.resolve_topic_name(self._input)

    def activate(self) -> None:
        self.health = Health(time.monotonic(), self._parameters.max_rate)
        self._camera = subscribe_to_camera(
            self._node, self._input, self._parameters, self.health, self._receive
        )

    def deactivate(self) -> None:
        camera, self._camera = self._camera, None
        if camera:
            camera.close()

    def prepared_lane(self, segmenter: Segmenter) -> Lane:
        """Compiled for this camera's size, so that switching to it costs no frame."""
        lane = self._lane if segmenter is self.segmenter else segmenter.open_lane()
        if self.frame_size:
            lane.prepare(self.frame_size)
        return lane

    def switch_to(self, segmenter: Segmenter, lane: Lane, regions: Regions) -> None:
        """Between two frames, so that no mask of the old classes follows the new label_info."""
        with self._feeding:
            self._in_flight.wait_until_fewer_than(1)
            with self._publishing:
                self._outputs.announce(segmenter.classes, regions)
                self.segmenter, self._lane = segmenter, lane
            self._logged_sizes.clear()

    def raise_if_failed(self, timeout: float) -> None:
        if self._failure:
            cause = one_line(repr(self._failure))
            raise EngineError(f"inference failed on {self.topic}, so the node stops: {cause}")
        since = self._starting_since
        preparing = time.monotonic() - since - _SECONDS_TO_PREPARE if since else 0
        if max(self._lane.stalled_seconds, preparing) > timeout:
            raise EngineError(
                f"inference hangs on {self.topic}, so the node stops: no mask after {timeout:g} s; "
                "if this machine is only slow, raise inference_timeout"
            )

    def close(self, deadline: float) -> None:
        self.deactivate()
        for each in (self._frames, self._in_flight, self._drawing):
            each.close()
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        self._outputs.close()

    def _run(self, work: Callable[..., None], *arguments: Any) -> None:
        try:
            work(*arguments)
        except Exception as error:
            self._failure = error

    def _receive(self, message: Any) -> None:
        now = time.monotonic()
        self.health.count("received", now)
        if self._frames.put((message, now)):
            self.health.count("dropped", now)

    def _feed_lane(self) -> None:
        """A frame is taken only when it can start at once, so that it is the newest by then."""
        period, due = 1 / (self._parameters.max_rate or np.inf), 0.0
        while self._in_flight.wait_until_fewer_than(
            self.segmenter.engine.frames_in_flight, not_before=due
        ) and (taken := self._frames.take()):
            message, received = taken
            try:
                with self._feeding:
                    self._starting_since = began = time.monotonic()
                    self._start(_Frame(message, received, self._decoder.unpack(message)))
                due = began + period
            except InputError as error:
                self._reject(error)
            self._starting_since = 0.0
            self.health.stuck = self._stuck(message, received)

    def _start(self, frame: _Frame) -> None:
        try:
            future = self._submit(frame.pixels)
        except _BlindError as error:
            self._answer_blind(frame, str(error))
        else:
            self._in_flight.enter()
            future.add_done_callback(partial(self._run, self._finish, frame))

    def _submit(self, pixels: Unpacked) -> "Future[Segmentation]":
        size = Size(pixels.size.width, rows_kept(pixels.size.height, self._parameters.crop_bottom))
        self._note_size(size)
        lane, confidence = self._lane, self._outputs.wants_confidence
        if pixels.is_rgb:
            return lane.submit(_unless_blind(pixels.rgb()[: size.height]), confidence=confidence)
        return lane.decode_and_submit(
            size, lambda buffer: _unless_blind(pixels.rgb(buffer)), confidence=confidence
        )

    def _note_size(self, size: Size) -> None:
        self.frame_size = size
        if size not in self._logged_sizes and len(self._logged_sizes) < _SIZES_LOGGED:
            self._logged_sizes.add(size)
            input_size = self.segmenter.input_size_for(size)
            log.info("Segmenting %s of %s at input size %s", size, self.topic, input_size)

    def _finish(self, frame: _Frame, future: "Future[Segmentation]") -> None:
        """On the lane's thread. The next frame starts while this mask goes out."""
        with self._publishing:
            self._in_flight.leave()
            try:
                segmentation = future.result()
            except NotFiniteError as error:
                self._reject(error)
            else:
                self.health.saw(time.monotonic(), segmentation.unsure_share)
                self._publish(frame, segmentation)

    def _answer_blind(self, frame: _Frame, cause: str) -> None:
        assert self.frame_size
        mask = np.full(self.frame_size.shape, UNLABELLED, np.uint8)
        self._in_flight.wait_until_fewer_than(1)  # masks keep the order of their frames
        with self._publishing:
            self.health.was_blind(time.monotonic(), cause)
            self._publish(frame, Segmentation(mask, partial(np.zeros_like, mask)))

    def _publish(self, frame: _Frame, segmentation: Segmentation) -> None:
        if not self._camera:
            return
        result = Result(frame.message.header, frame.pixels, segmentation, self.segmenter.classes)
        self._outputs.publish_mask(result)
        now = time.monotonic()
        self.health.count("published", now, latency=now - frame.received)
        age = self._node.get_clock().now().nanoseconds - stamp_of(frame.message)
        self.health.frame_age = age / NANOSECONDS
        if pictures := self._outputs.wanted_pictures():
            draw = partial(self._outputs.publish_pictures, result, pictures, self._give_way)
            self._drawing.put(draw)

    def _draw_pictures(self) -> None:
        while draw := self._drawing.take():
            draw()

    def _give_way(self) -> None:
        if self.segmenter.engine.device.type == "cpu":
            self._in_flight.wait_for_gap()

    def _reject(self, cause: Exception) -> None:
        self.health.rejection = str(cause)
        self.health.count("rejected", time.monotonic())
        self._warn_of_rejection(f"Skipped a frame from {self.topic}: {cause}")
