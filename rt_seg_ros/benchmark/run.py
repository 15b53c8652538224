"""One benchmark run."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from rt_seg_ros.benchmark.baselines import write_baselines
from rt_seg_ros.benchmark.contenders import Ours, PlainPyTorch
from rt_seg_ros.benchmark.race import race
from rt_seg_ros.benchmark.worker import Worker
from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.devices import choose_device
from rt_seg_ros.evaluation.hardware import describe_hardware
from rt_seg_ros.weights.card import ONNX
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights

_STDC_PAPER_SIZE = Size(1024, 512)


def benchmark(
    settings: ModelSettings,
    frames: Sequence[Rgb],
    *,
    rounds: int,
    seconds: float,
    race_nodes: Callable[..., dict[str, Any]] | None,
) -> dict[str, Any]:
    """`race_nodes` also times real nodes; the caller brings it, as it needs ROS."""
    weights = choose_weights(settings.model, settings.weights)
    card, camera_size = weights.card, Size.of(frames[0])
    is_onnx = card.model == ONNX
    size = InputSizes(card, settings.input_size or (None if is_onnx else _STDC_PAPER_SIZE))(
        camera_size
    )
    settings = settings._replace(input_size=size)
    results: dict[str, Any] = {
        "model": card.model,
        "weights": str(settings.weights or "bundled"),
        "camera_size": str(camera_size),
        "input_size": str(size),
        "threads": settings.threads,
        "hardware": describe_hardware(),
    }
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rt_seg_bench")))

        def start(kind: type, argument: object) -> Worker:
            return stack.enter_context(closing(Worker(partial(kind, argument), frames[0])))

        ours, baselines = start(Ours, settings), {}
        if not is_onnx:
            device = choose_device("cpu" if settings.precision == "int8" else settings.device)
            baselines = write_baselines(weights, size, device, settings.threads, folder)
        others = [start(kind, baseline) for kind, baseline in baselines.items()]
        results["contenders"] = race([ours, *others], frames, rounds, seconds)
        if race_nodes:
            plain = baselines.get(PlainPyTorch)
            results["ros"] = race_nodes(
                settings, card.classes, ours, plain, frames, rounds, seconds
            )
    return results
