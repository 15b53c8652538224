"""The managed node: it owns the model, and one pipeline per camera."""

import gc
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.parameter import Parameter

from rt_seg_ros.core.errors import RtSegError, SettingError, one_line
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.core.process import importing_quickly
from rt_seg_ros.engines import devices
from rt_seg_ros.ros.cameras import camera_names
from rt_seg_ros.ros.declaring import check_given_parameters, checked, declare, given_names
from rt_seg_ros.ros.segmentation.diagnostics import Diagnostics, wrong_transport
from rt_seg_ros.ros.segmentation.parameters import (
    ALL,
    CameraParameters,
    ModelParameters,
    NodeParameters,
    outdated_by,
)
from rt_seg_ros.ros.segmentation.regions import Regions, regions_of
from rt_seg_ros.ros.session import log_through

if TYPE_CHECKING:
    from rt_seg_ros.ros.segmentation.pipeline import Pipeline
    from rt_seg_ros.segmenter import Segmenter

_SECONDS_TO_FINISH = 0.7
_CAMERAS_A_STREAM = 2  # with fewer, frames seldom meet, and each is faster on all the cores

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
        self._refuse_shared_settings_per_camera()
        self._diagnostics = Diagnostics(self, self._cameras)
        self.add_on_set_parameters_callback(self._change_model)
        if self._settings.autostart:
            threading.Thread(target=self._autostart, daemon=True).start()

    def raise_if_failed(self) -> None:
        """A node that can no longer answer must not stay up."""
        if self._failure:
            raise self._failure
        if self._settings.autostart and self._diagnostics.wrong_transport:
            raise self._diagnostics.wrong_transport
        for pipeline in self._pipelines:
            pipeline.raise_if_failed(self._settings.inference_timeout)

    def close(self) -> None:
        pipelines, self._pipelines = self._pipelines, []
        deadline = time.monotonic() + _SECONDS_TO_FINISH
        for pipeline in pipelines:
            pipeline.close(deadline)
        if pipelines:
            pipelines[0].segmenter.close(wait=False)  # it may hang

    def destroy_node(self) -> None:
        # rclpy leaves the state machine to the garbage collector. It would keep the DDS
        # participant alive: 64 MB left in /dev/shm, and a ghost in the graph.
        self._state_machine.destroy_when_not_in_use()
        super().destroy_node()

    def on_configure(self, state: Any) -> Any:
        self._diagnostics.show("loading the model")
        try:
            import_engines(self._model.weights)
            with self._changing:
                self._pipelines = self._load_pipelines()
        except Exception as error:  # rclpy would swallow it
            return self._refuse("configure", error, stays="unconfigured")
        self._diagnostics.watch(self._pipelines)
        self._diagnostics.show("inactive")
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        try:
            for pipeline, camera in zip(self._pipelines, self._cameras.values(), strict=True):
                _activate(pipeline, camera)
        except Exception as error:
            self.on_deactivate(state)
            return self._refuse("activate", error, stays="inactive")
        self._diagnostics.activate()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        for pipeline in self._pipelines:
            pipeline.deactivate()
        self._diagnostics.show("inactive")
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self._diagnostics.show("unconfigured")
        self._diagnostics.watch([])
        self.close()
        return_free_memory()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> Any:
        self._diagnostics.show("finalized")
        self._diagnostics.watch([])
        self.close()
        return TransitionCallbackReturn.SUCCESS

    def _refuse(self, transition: str, error: Exception, *, stays: str) -> Any:
        """Without a manager to try again, the node would live on and serve nothing."""
        if self._settings.autostart:
            self._failure = error
        else:
            log.warning("Cannot %s: %s", transition, error)
            self._diagnostics.show(f"{stays}: {error}")
        return TransitionCallbackReturn.FAILURE

    def _autostart(self) -> None:
        try:
            if self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
                self.trigger_activate()
        except Exception as error:
            self._failure = error

    def _refuse_shared_settings_per_camera(self) -> None:
        for name in given_names(self):
            camera, _, own = name.rpartition(".")
            is_ours = camera in self._cameras and own in (each.name for each in ALL)
            if is_ours and not self.has_parameter(name):
                raise SettingError(f"{name} cannot differ between cameras; set {own} instead")

    def _load_pipelines(self) -> "list[Pipeline]":
        from rt_seg_ros.ros.segmentation.pipeline import Pipeline

        segmenter = self._load(self._model)
        with _closed_on_failure(segmenter):
            regions = regions_of(segmenter.classes, self._model.groups)
        return [
            Pipeline(self, name, camera, segmenter, regions)
            for name, camera in self._cameras.items()
        ]

    def _load(self, model: ModelParameters) -> "Segmenter":
        from rt_seg_ros.segmenter import Segmenter

        settings = model.settings(self._settings.threads)
        streams = max(1, len(self._cameras) // _CAMERAS_A_STREAM)
        return Segmenter(*settings, wait_for_builds=False, streams=streams)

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
                cleared = outdated_by(changes)
                wanted = replace(self._model, **changes | cleared)
                if changes and self._pipelines:
                    self._serve(wanted, rereads="weights" in changes)
                self._model = wanted
        except (RtSegError, OSError, RuntimeError) as error:
            log.warning("Keeping the current model: %s", error)
            return SetParametersResult(successful=False, reason=str(error))
        self.set_parameters([Parameter(name, value=value) for name, value in cleared.items()])
        return SetParametersResult(successful=True)

    def _serve(self, model: ModelParameters, *, rereads: bool) -> None:
        old = self._pipelines[0].segmenter
        if not rereads and model.settings(0) == self._model.settings(0):
            self._switch_to(old, regions_of(old.classes, model.groups))
            return
        new = self._load(model)
        with _closed_on_failure(new):
            self._switch_to(new, regions_of(new.classes, model.groups))
        old.close()
        del old
        return_free_memory()

    def _switch_to(self, segmenter: "Segmenter", regions: Regions) -> None:
        lanes = [pipeline.prepared_lane(segmenter) for pipeline in self._pipelines]
        for pipeline, lane in zip(self._pipelines, lanes, strict=True):
            pipeline.switch_to(segmenter, lane, regions)
            self._diagnostics.update_mask_statuses()


def _activate(pipeline: "Pipeline", camera: CameraParameters) -> None:
    if camera.image_transport == "raw" and pipeline.topic.endswith("/compressed"):
        raise wrong_transport(pipeline.topic, camera.image_transport)
    try:
        pipeline.activate()
    except RuntimeError as error:  # as all of rclpy's are
        cause = one_line(error).partition(", at ")[0]
        raise SettingError(
            f"cannot subscribe to {pipeline.topic} ({cause}); check image_topic and image_transport"
        ) from error


@contextmanager
def _closed_on_failure(segmenter: "Segmenter") -> Iterator[None]:
    try:
        yield
    except BaseException:
        segmenter.close()
        raise


def import_engines(weights: str) -> None:
    """Call it from no function that will hold a model.

    Importing leaves garbage that refers to its callers' variables, and what is frozen stays.
    """
    with importing_quickly():
        import_module("rt_seg_ros.ros.segmentation.pipeline")
        if not weights.lower().endswith(".onnx"):
            with suppress(ImportError), importing_optional():  # loading gives the remedy
                import_module("rt_seg_ros.weights.building")


def return_free_memory() -> None:
    """So that a model that has been replaced takes no memory."""
    gc.collect()
    devices.return_free_memory()
