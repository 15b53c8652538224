"""Paints outlines as COCO states them: polygons, or run lengths."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.export_files import canvas, coordinates

Outlines = list[tuple[int, Any]]  # the value to paint, and COCO's `segmentation`


def paint(size: Size, outlines: Outlines, boxes: Sequence[Box], undrawn: int) -> Mask:
    """Later outlines lie on top. The formats have no layers, so a hidden one comes up."""
    values = canvas(size, undrawn)
    for box in boxes:  # what is in a box is no background
        left, top, right, bottom = (max(0, round(edge)) for edge in box[1:])
        values[top:bottom, left:right] = UNLABELLED
    covered = np.zeros(size.shape, bool)
    hidden = []
    for value, outline in reversed(outlines):
        inside = _inside(outline, size)
        visible = inside & ~covered
        values[visible] = value
        covered |= inside
        if not visible.any():
            hidden.append((np.count_nonzero(inside), value, outline))
    for _, value, outline in sorted(hidden, key=lambda each: -each[0]):
        values[_inside(outline, size)] = value
    return values


def scaled_outlines(outlines: Outlines, across: float, down: float) -> Outlines:
    """Of polygons. Run lengths state their own size, and stay as they are."""

    def scaled(outline: Any) -> Any:
        if isinstance(outline, dict):
            return outline
        return [(each * (across, down)).ravel().tolist() for each in _polygons(outline)] or [[]]

    return [(value, scaled(outline)) for value, outline in outlines]


def scaled_boxes(boxes: Sequence[Box], across: float, down: float) -> list[Box]:
    return [
        Box(value, left * across, top * down, right * across, bottom * down)
        for value, left, top, right, bottom in boxes
    ]


def _polygons(outline: Any) -> list[Any]:
    parts = outline if isinstance(outline[0], list) else [outline]
    return [each for each in map(coordinates, parts) if len(each) > 2]


def _inside(outline: Any, size: Size) -> Any:
    from pycocotools import mask as coco

    if isinstance(outline, dict):
        counts = outline["counts"]
        if tuple(outline["size"]) != size.shape:
            raise ValueError(f"a mask's size is {outline['size']}, not {list(size.shape)}")
        if isinstance(counts, list) and sum(counts) != size.width * size.height:
            raise ValueError("a mask's run lengths do not add up to its size")
        runs = coco.frPyObjects(outline, *size.shape) if isinstance(counts, list) else outline
    elif polygons := [each.ravel().tolist() for each in _polygons(outline)]:
        runs = coco.merge(coco.frPyObjects(polygons, *size.shape))
    else:
        return np.zeros(size.shape, bool)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools' own, under numpy 2
        inside = np.ascontiguousarray(coco.decode(runs)).view(bool)
    if np.count_nonzero(inside) != coco.area(runs):
        raise ValueError("a mask's run lengths do not add up to its size")
    return inside
