"""Finds out, by running it, what an ONNX graph does not declare."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.class_lists import ClassList, as_entries
from rt_seg_ros.core.classes import CITYSCAPES, IGNORE
from rt_seg_ros.core.errors import EngineError, WeightsError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Preprocessing
from rt_seg_ros.weights.onnx.network import OnnxGraph, OnnxNetwork
from rt_seg_ros.weights.onnx.tensors import (
    Gives,
    OnnxInput,
    OnnxOutput,
    are_probabilities,
    class_axis,
    is_one_map,
)

_SKY_TREES_ROAD = [(150, 190, 240)] * 3 + [(70, 95, 60)] + [(95, 95, 98)] * 4
_COMMON_IDS = (0, 2, 8, 10)  # road, building, vegetation, sky


def try_out(
    graph: OnnxGraph,
    layouts: Sequence[OnnxInput],
    output: str,
    gives: Gives | None,
    class_list: ClassList,
    preprocessing: Preprocessing,
    size: Size,
) -> OnnxNetwork:
    """In the first of `layouts` that runs. `gives` is None unless the user has stated it."""

    def run(takes: OnnxInput, picture: Any) -> Any:
        resized = cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST)
        return graph.run(takes, output, (resized - preprocessing.mean) / preprocessing.std)

    takes, result = _first_that_runs(layouts, partial(run, picture=_street()))
    find_axis = partial(class_axis, result, channels_first=takes.channels_first)
    if is_one_map(result):
        axis, gives = None, gives or _meaning_of_map([result, run(takes, _patches())], class_list)
        has_background = gives == "labels" and class_list.classes == CITYSCAPES
        fits = gives == "labels" or len(class_list.ids) == 2
    else:
        axis = find_axis(len(class_list.ids))
        if has_background := axis is None and class_list.classes == CITYSCAPES:
            axis = find_axis(len(CITYSCAPES) + 1)
        fits = axis is not None and result.dtype.kind == "f" and gives != "labels"
        gives = gives or ("probabilities" if are_probabilities(result, axis) else "logits")
    if not fits:
        raise WeightsError(
            f"{graph.path} gives {result.dtype} {list(result.shape)}: neither labels nor scores "
            f"for the {len(class_list.ids)} classes of {class_list.path}; list one class per "
            f"channel, with `{IGNORE}` in the place of a background channel"
        )
    if has_background and class_list.is_named:
        winners = result if axis is None else result.argmax(axis)
        class_list = _with_background(class_list, first=_counts_from_one(winners))
    network = OnnxNetwork(graph, takes, OnnxOutput(output, gives, axis), class_list)
    network.decode(result)
    return network


def _first_that_runs(layouts: Sequence[OnnxInput], run: Any) -> tuple[OnnxInput, Any]:
    errors = []
    for takes in layouts:
        try:
            return takes, run(takes)
        except EngineError as error:
            errors.append(error)
    raise errors[0]


def _meaning_of_map(results: Sequence[Any], class_list: ClassList) -> Gives:
    values = np.stack(results)
    if values.dtype.kind != "f":
        return "labels"
    if len(class_list.ids) == 2 and are_probabilities(values, None):
        return "probabilities"
    return "labels" if np.isin(values, list(class_list.label_set.meanings)).all() else "logits"


def _counts_from_one(winners: Any) -> bool:
    """Read as train ids, such a network finds a street made of sidewalk, walls and people."""
    shifted = [np.mean(winners == class_id + 1) for class_id in _COMMON_IDS]
    return bool(sum(shifted) > 0.5 and np.count_nonzero(shifted) > 1)


def _with_background(class_list: ClassList, *, first: bool) -> ClassList:
    entries = [each | {"value": each["id"] + first} for each in as_entries(CITYSCAPES)]
    return ClassList([IGNORE, *entries] if first else [*entries, IGNORE], class_list.path)


def _street() -> Any:
    bands = np.array(_SKY_TREES_ROAD, np.float32)[:, None].repeat(16, 0).repeat(256, 1)
    return bands + np.random.default_rng(0).uniform(-4, 4, (*bands.shape[:2], 1))


def _patches() -> Any:
    """Colours so strong that logits leave 0 to 1."""
    return np.random.default_rng(0).choice([0.0, 255.0], (8, 8, 3))
