"""The managed node: it owns the model, and one pipeline per camera."""

import logging
import threading
import time
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from rt_seg_ros.core.errors import RtSegError
from rt_seg_ros.core.process import importing_quickly
from rt_seg_ros.ros.cameras import camera_names
from rt_seg_ros.ros.declaring import check_given_parameters, checked, declare
from rt_seg_ros.ros.segmentation.diagnostics import Diagnostics
from rt_seg_ros.ros.segmentation.parameters import (
    CameraParameters,
    ModelParameters,
    NodeParameters,
)
from rt_seg_ros.ros.session import log_through

if TYPE_CHECKING:
    from rt_seg_ros.ros.segmentation.pipeline import Pipeline

_SECONDS_TO_FINISH = 0.7

log = logging.getLogger(__name__)


class SegmentationNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("segmentation")
        log_through(self)
        self._pipelines: list[Pipeline] = []
        self._changing = threading.Lock()  # one transition or change of model at a time
        self._failure: Exception | None = None

    def start(self) -> None:
        """Loads on a thread, so that diagnostics and signals are served meanwhile."""
        self._settings = declare(self, NodeParameters())
        self._model = declare(self, ModelParameters(), read_only=False)
        shared = declare(self, CameraParameters())
        self._cameras = {
            name: declare(self, shared, prefix=f"{name}.") if name else shared
            for name in camera_names(self._settings.cameras)
        }
        check_given_parameters(self)
        self._diagnostics = Diagnostics(self, idle="unconfigured")
        self.add_on_set_parameters_callback(self._change_model)
        if self._settings.autostart:
            threading.Thread(target=self._autostart, daemon=True).start()

    def raise_if_failed(self) -> None:
        """A node that can no longer answer must not stay up."""
        if self._failure:
            raise self._failure
        for pipeline in self._pipelines:
            pipeline.raise_if_failed(self._settings.inference_timeout)

    def close(self) -> None:
        pipelines, self._pipelines = self._pipelines, []
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        for pipeline in pipelines:
            pipeline.close(deadline)

    def destroy_node(self) -> None:
        # rclpy leaves the state machine to the garbage collector. It would keep the DDS
        # participant alive: 64 MB left in /dev/shm, and a ghost in the graph.
        self._state_machine.destroy_when_not_in_use()
        super().destroy_node()

    def on_configure(self, state: Any) -> Any:
        self._diagnostics.show("loading the model")
        try:
            with self._changing:
                self._pipelines = self._load_pipelines()
        except Exception as error:  # rclpy would swallow it
            if self._settings.autostart:
                self._failure = error
            else:
                log.warning("Cannot configure: %s", error)
                self._diagnostics.show(f"unconfigured: {error}")
            return TransitionCallbackReturn.FAILURE
        self._diagnostics.show("inactive")
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        for pipeline in self._pipelines:
            pipeline.activate()
        self._diagnostics.watch(self._pipelines)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        for pipeline in self._pipelines:
            pipeline.deactivate()
        self._diagnostics.show("inactive")
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self._diagnostics.show("unconfigured")
        self.close()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> Any:
        self._diagnostics.show("finalized")
        self.close()
        return TransitionCallbackReturn.SUCCESS

    def _autostart(self) -> None:
        try:
            if self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
                self.trigger_activate()
        except Exception as error:
            self._failure = error

    def _load_pipelines(self) -> "list[Pipeline]":
        with importing_quickly():  # and only now, as torch takes seconds
            from rt_seg_ros.ros.segmentation.pipeline import Pipeline
            from rt_seg_ros.segmenter import Segmenter

        segmenter = Segmenter(*self._model.settings(self._settings.threads))
        return [Pipeline(self, name, camera, segmenter) for name, camera in self._cameras.items()]

    def _change_model(self, parameters: list[Any]) -> SetParametersResult:
        """Answers once the new model serves. Until then, or if it is refused, the old one does."""
        known = {each.name: each for each in fields(ModelParameters)}
        try:
            with self._changing:
                changes = {
                    each.name: checked(known[each.name], each.value, each.name)
                    for each in parameters
                    if each.name in known
                }
                wanted = replace(self._model, **changes)
                if changes and self._pipelines:
                    self._serve(wanted)
                self._model = wanted
        except (RtSegError, OSError, RuntimeError) as error:
            log.warning("Keeping the current model: %s", error)
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _serve(self, model: ModelParameters) -> None:
        from rt_seg_ros.segmenter import Segmenter

        segmenter = Segmenter(*model.settings(self._settings.threads))
        lanes = [pipeline.warm_lane(segmenter) for pipeline in self._pipelines]
        for pipeline, lane in zip(self._pipelines, lanes, strict=True):
            pipeline.switch_to(segmenter, lane)
