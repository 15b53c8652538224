"""One camera: newest frame -> view -> lane -> mask. ROS's threads only hand over messages."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import Node

from rt_seg_ros.core.errors import EngineError, InputError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.engines.base import Engine, NotFiniteError, Segmentation
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.images.messages import Decoder
from rt_seg_ros.images.pixels import Pixels
from rt_seg_ros.images.view import Shown, View
from rt_seg_ros.ros.cameras import camera_topic
from rt_seg_ros.ros.segmentation.feed import Arrival, Feed
from rt_seg_ros.ros.segmentation.health import Health, StuckWatch
from rt_seg_ros.ros.segmentation.outputs import Outputs
from rt_seg_ros.ros.segmentation.parameters import CameraParameters
from rt_seg_ros.ros.segmentation.pictures import Result
from rt_seg_ros.ros.segmentation.regions import Regions
from rt_seg_ros.ros.session import Throttled
from rt_seg_ros.segmenter import Segmenter

_SIZES_LOGGED = 8
_SECONDS_TO_PREPARE = 300  # for a new size, on top of inference_timeout

log = logging.getLogger(__name__)


class _Frame(NamedTuple):
    arrival: Arrival
    pixels: Pixels
    shown: Shown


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
        self._feed = Feed(node, camera_topic(name, "camera/image_raw"), parameters)
        self._decoder, self._stuck = Decoder(parameters.bit_depth), StuckWatch()
        self._view = View(lambda size: self.segmenter.least_size_for(size), parameters.crop_bottom)
        self._outputs = Outputs(node, camera_topic(name, "segmentation"), self._run)
        self._outputs.announce(segmenter.classes, regions)
        self.segmenter, self._lane = segmenter, segmenter.open_lane()
        self.health = Health(time.monotonic())
        self.frame_size: Size | None = None  # less what is cropped
        self._logged_sizes: set[Size] = set()
        self._warn_of_rejection = Throttled(log, 5)

        self._starting = threading.Lock()
        self._starting_since = 0.0
        self._failure: Exception | None = None
        self._feeder = threading.Thread(target=self._run, args=[self._feed_lane], daemon=True)
        self._feeder.start()

    @property
    def topic(self) -> str:
        return self._feed.topic

    @property
    def engine(self) -> Engine:
        return self._lane.engine

    @property
    def fallback(self) -> str | None:
        return self._lane.fallback

    def activate(self) -> None:
        self.health = Health(time.monotonic(), self._parameters.max_rate)
        self._feed.subscribe(self.health)

    def deactivate(self) -> None:
        self._feed.unsubscribe()

    def prepared_lane(self, segmenter: Segmenter) -> Lane:
        """Compiled for this camera's size, so that switching to it costs no frame."""
        lane = self._lane if segmenter is self.segmenter else segmenter.open_lane()
        if self.frame_size:
            lane.prepare(self.frame_size)
        return lane

    def switch_to(self, segmenter: Segmenter, lane: Lane, regions: Regions) -> None:
        """Between two frames, so that no mask of the old classes follows the new label_info."""
        with self._starting:
            self._lane.wait_until_answered()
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
        self._feed.close()
        self._feeder.join(max(0, deadline - time.monotonic()))
        self._outputs.close()

    def _run(self, work: Callable[..., None], *arguments: Any) -> None:
        """On any thread. The main one then ends the node."""
        try:
            work(*arguments)
        except Exception as error:
            self._failure = error

    def _feed_lane(self) -> None:
        """A frame is taken only when it can start at once, so that it is the newest by then."""
        period, due = 1 / (self._parameters.max_rate or math.inf), 0.0
        while arrival := self._feed.take(not_before=due):
            try:
                with self._starting:
                    self._starting_since = began = time.monotonic()
                    self._start(arrival)
                due = began + period
            except InputError as error:
                self._reject(error)
            self._starting_since = 0.0
            self.health.stuck = self._stuck(*arrival)
            self._lane.wait_until_fewer_than(self.engine.frames_in_flight)

    def _start(self, arrival: Arrival) -> None:
        pixels = self._decoder.unpack(arrival.message)
        frame = _Frame(arrival, pixels, shown := self._view.of(pixels))
        self._note_size(shown.samples.size)
        if shown.blindness:
            self._lane.wait_until_answered()  # masks keep the order of their frames
            self.health.was_blind(time.monotonic(), shown.blindness)
            self._publish(frame, None)
        else:
            future = self._lane.submit(shown.samples, confidence=self._outputs.wants_confidence)
            future.add_done_callback(partial(self._run, self._finish, frame))

    def _finish(self, frame: _Frame, future: "Future[Segmentation]") -> None:
        """On the lane's thread. The next frame starts while this mask goes out."""
        try:
            segmentation = future.result()
        except NotFiniteError as error:
            self._reject(error)
        else:
            self.health.saw(time.monotonic(), segmentation.unsure_share)
            self._publish(frame, segmentation)

    def _publish(self, frame: _Frame, segmentation: Segmentation | None) -> None:
        if not self._feed.is_subscribed:
            return
        (message, received), classes = frame.arrival, self.segmenter.classes
        result = Result(
            message.header, frame.pixels, frame.shown, segmentation, classes, self._give_way
        )
        self._outputs.publish_mask(result)
        now = time.monotonic()
        self.health.count("published", now, latency=now - received)
        age = self._node.get_clock().now().nanoseconds - stamp_of(message)
        self.health.frame_age = age / NANOSECONDS
        self._outputs.draw_pictures(result)

    def _give_way(self) -> None:
        if self.engine.device.type == "cpu":
            self._lane.wait_for_gap()

    def _note_size(self, size: Size) -> None:
        self.frame_size = size
        if size not in self._logged_sizes and len(self._logged_sizes) < _SIZES_LOGGED:
            self._logged_sizes.add(size)
            input_size = self.segmenter.input_size_for(size)
            log.info("Segmenting %s of %s at input size %s", size, self.topic, input_size)

    def _reject(self, cause: Exception) -> None:
        self.health.rejection = str(cause)
        self.health.count("rejected", time.monotonic())
        self._warn_of_rejection(f"Skipped a frame from {self.topic}: {cause}")
