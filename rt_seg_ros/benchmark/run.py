"""One benchmark run."""

import logging
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from rt_seg_ros.benchmark.baselines import write_baselines
from rt_seg_ros.benchmark.contenders import Ours, PlainPyTorch
from rt_seg_ros.benchmark.optimisations import time_without_each
from rt_seg_ros.benchmark.race import race
from rt_seg_ros.benchmark.worker import Worker
from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.errors import SettingError, one_line
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.evaluation.hardware import describe_hardware
from rt_seg_ros.models.registry import build_network
from rt_seg_ros.weights.card import Card, HubCard, OnnxWeights, Weights
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import DEFAULT_MODEL, choose_weights
from rt_seg_ros.weights.native import save_weights

_STDC_PAPER_SIZE = Size(1024, 512)

log = logging.getLogger(__name__)


def benchmark(
    settings: ModelSettings,
    frames: Sequence[Rgb],
    *,
    rounds: int,
    seconds: float,
    untrained: bool = False,
    baselines: bool = True,
    optimisations: bool = False,
    layers: bool = False,
    race_nodes: Callable[..., dict[str, Any]] | None = None,
) -> dict[str, Any]:
    """`race_nodes` also times real nodes; the caller brings it, as it needs ROS."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rt_seg_bench")))
        weights_name = "untrained" if untrained else str(settings.weights or "bundled")
        if untrained:
            settings = settings._replace(weights=_write_untrained(settings, folder))
        weights = choose_weights(settings.model, settings.weights)
        is_onnx, camera_size = isinstance(weights, OnnxWeights), Size.of(frames[0])
        sides = settings.input_size or (None if is_onnx else _STDC_PAPER_SIZE)
        size = InputSizes(weights.card, sides)(camera_size)
        settings = settings._replace(input_size=size)

        def start(kind: type, argument: object) -> Worker:
            return stack.enter_context(closing(Worker(partial(kind, argument), frames[0])))

        workers = [ours := start(Ours, settings)]
        running = ours.describe()
        device = running["device"]
        is_ours = not (is_onnx or isinstance(weights.card, HubCard))
        if layers and (is_onnx or not running["engine"].startswith("OpenVINO")):
            raise SettingError("--layers needs OpenVINO and weights other than ONNX; leave it out")
        if optimisations and (is_onnx or device == "cpu"):
            raise SettingError("--optimisations needs a GPU and one of our networks; leave it out")
        others = {}
        if baselines and is_ours:
            others = write_baselines(weights, frames, size, device, settings.threads, folder)
        for kind, baseline in others.items():
            try:
                workers.append(start(kind, baseline))
            except Exception as error:  # another library's failure must not cost our figures
                log.warning("Leaving out %s: %s", kind.name, one_line(error))

        results: dict[str, Any] = {
            "model": weights.card.model,
            "weights": weights_name,
            "camera_size": str(camera_size),
            "input_size": str(size),
            "threads": settings.threads,
            "hardware": describe_hardware(),
            "contenders": race(workers, weights.card.class_ids, frames, rounds, seconds),
        }
        if layers:
            from rt_seg_ros.benchmark.layers import ProfilingEngine  # OpenVINO is optional

            engine = ProfilingEngine(weights, running["precision"], settings.threads)
            results["layers"] = engine.layers(frames[0], size)
        if optimisations:
            results["optimisations"] = time_without_each(
                weights, device, running["precision"], size, frames, seconds
            )
        if race_nodes:
            plain = others.get(PlainPyTorch)
            results["ros"] = race_nodes(
                settings, weights.card.classes, ours, plain, frames, rounds, seconds
            )
    return results


def _write_untrained(settings: ModelSettings, folder: Path) -> Path:
    if settings.weights:
        raise SettingError("--untrained takes no --weights; leave out one of them")
    card = Card(settings.model or DEFAULT_MODEL, CITYSCAPES, _STDC_PAPER_SIZE, align_corners=False)
    network = build_network(card.model, len(card.classes)).eval()
    save_weights(Weights(network, card), path := folder / "untrained.safetensors")
    return path
