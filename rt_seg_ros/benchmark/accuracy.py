"""Accuracy against time, for each bundled file at several input sizes."""

import logging
import math
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rt_seg_ros.core.errors import InputError, WeightsError
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.evaluation.as_the_node import masks_as_the_node
from rt_seg_ros.evaluation.hardware import describe_hardware
from rt_seg_ros.evaluation.mask_sources import Offline
from rt_seg_ros.evaluation.scores import Confusion
from rt_seg_ros.images.view import View
from rt_seg_ros.sources.datasets.dataset import Dataset
from rt_seg_ros.weights.bundled_files import BUNDLED
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights

_PIXEL_SHARES = (0.5, 1, 2)  # of the default, but never above the frame's size

log = logging.getLogger(__name__)


def accuracy_against_time(dataset: Dataset, settings: ModelSettings) -> dict[str, Any]:
    first, _ = next(dataset.pairs(), (None, None))
    if first is None:
        raise InputError("the data set has no readable frame; see the messages above")
    camera_size, runs = Size.of(first.rgb), []
    for each in tqdm(BUNDLED, unit="model", leave=False):
        name = each.model if each.name == "bundled" else each.name
        try:
            card = choose_weights(each.model, each.name, announce=False).card
        except WeightsError as error:  # dino's backbone, without a network
            log.warning("Leaving out %s: %s", name, error)
            continue
        default, sizes = InputSizes(card, None)(camera_size), []
        for share in _PIXEL_SHARES:
            scored = Size(*(round(side * math.sqrt(share)) for side in card.scored_size))
            sizes.append(InputSizes(replace(card, scored_size=scored), None)(camera_size))
        for size in dict.fromkeys(sizes):
            chosen = settings._replace(model=each.model, weights=Path(each.name), input_size=size)
            about = {"name": name, "input_size": str(size), "is_default": size == default}
            runs.append(about | _scored(dataset, chosen))
    return {"camera_size": str(camera_size), "hardware": describe_hardware(), "runs": runs}


def _scored(dataset: Dataset, settings: ModelSettings) -> dict[str, Any]:
    source, confusion, times = Offline(settings), Confusion(), []
    with source.segmenter as segmenter:
        for frame, label in dataset.pairs():
            (masked,) = masks_as_the_node(source.timed, View(segmenter.least_size_for), [frame])
            confusion.add(label, masked.mask)
            times.append(source.milliseconds)
        miou = confusion.scores(dataset.label_set, source.mask_set).miou
        return {"engine": str(segmenter.engine), "miou": miou, "ms": statistics.median(times)}
