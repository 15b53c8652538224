"""Finds the points that the lidar sees and the camera does not.

Seen from the camera, the lidar's rings are joined into surfaces. A point is hidden if it lies well
behind a surface and would take that surface's class: with another class, it shows through a gap.
Joining is a morphological closing, which leaves a slope as it is, so a road never hides itself.
"""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask

_CELL = float(np.radians(0.25))
_ALONG_RING, _NARROWEST, _ACROSS_RINGS = 5, 3, 11  # cells; 16 rings are 2 degrees apart
_NEIGHBOURHOOD = 21  # cells
_NOTHING = np.float32(2**24)  # beyond every key
_FARTHEST = 650.0  # metres; in centimetres and with a label, it still fits a float32
_THICKNESS, _THICKNESS_PER_METRE = 0.8, 0.05  # of any surface, in metres
_WHEEL_HEIGHT = 0.25  # metres

# A vehicle's roof is behind its tail, yet is the vehicle.
_LENGTHS = {"car": 5, "truck": 12, "bus": 12, "train": 12, "motorcycle": 2, "bicycle": 2}
_OBJECTS = {*_LENGTHS, "person", "rider", "pole", "traffic_light", "traffic_sign", "obstacle"}


def hidden(points: Any, labels: Mask, baseline: float, names: Mapping[int, str]) -> Any:
    """`points` are 3xN and in view, from the camera: x to the right, y down, z level and ahead.

    `baseline` is the distance between the lidar and the camera. `names` are the classes'.
    """
    if not len(labels):
        return np.zeros(0, bool)
    x, y, z = points
    level = np.sqrt(x * x + z * z)
    depth = np.minimum(np.sqrt(level * level + y * y), _FARTHEST)
    rows, columns = _cell(np.arctan2(y, level)), _cell(np.arctan2(x, z))
    nearest = np.full((rows.max() + _ACROSS_RINGS, columns.max() + _ACROSS_RINGS), _NOTHING)
    cells = rows * nearest.shape[1] + columns
    keys = (np.floor(100 * depth) * 256 + labels).astype(np.float32)  # sort by depth
    np.minimum.at(nearest.reshape(-1), cells, keys)
    surfaces, ring_spacing = _surfaces(nearest)

    thickness = _THICKNESS + _THICKNESS_PER_METRE * depth
    # One cell of distant ground is metres deep, so a surface must also cover the cell above.
    fronts = np.maximum(surfaces, np.roll(surfaces, 1, axis=0))
    gaps = _gaps(fronts.take(cells), depth, labels)
    length_of, is_an_object = np.zeros(256, np.float32), np.zeros(256, bool)
    for number, name in names.items():
        length_of[number], is_an_object[number] = _LENGTHS.get(name, 0), name in _OBJECTS
    is_object = is_an_object.take(labels)
    # Foliage is full of gaps, and with under a cell of parallax the camera sees through them too.
    gaps *= is_object | (baseline * gaps > _CELL * depth * (depth - gaps))
    (objects,) = np.nonzero(is_object)
    if len(objects):
        classes = labels[objects]
        # An object's outline may lie anywhere short of the next ring; the mask says where.
        grown = cv2.erode(surfaces, np.ones((2 * ring_spacing + 1, 3), np.uint8))
        at_outline = _gaps(grown.take(cells[objects]), depth[objects], classes)
        gaps[objects] = np.maximum(gaps[objects], at_outline)
        lengths = length_of.take(classes) * _is_raised(y[objects], columns[objects])
        thickness[objects] = np.maximum(thickness[objects], lengths)
    return gaps > thickness


def _cell(angles: Any) -> Any:
    """With a margin, since OpenCV would join a surface to the border."""
    cells = np.floor(angles / _CELL).astype(np.intp)
    return cells + (_ACROSS_RINGS - cells.min())


def _surfaces(nearest: Any) -> tuple[Any, int]:
    """And the cells from one ring to the next. Near is small, so OpenCV's opening closes."""
    rings = cv2.morphologyEx(nearest, cv2.MORPH_OPEN, np.ones((1, _ALONG_RING), np.uint8))
    rings = cv2.morphologyEx(rings, cv2.MORPH_CLOSE, np.ones((1, _NARROWEST), np.uint8))
    # In a thinned-out cloud a few points line up by chance, among many that do not.
    votes = (nearest < _NOTHING) * np.where(rings < _NOTHING, np.float32(1), np.float32(-2))
    rings[cv2.blur(votes, (_NEIGHBOURHOOD, _NEIGHBOURHOOD)) < 0] = _NOTHING
    surfaces = cv2.morphologyEx(rings, cv2.MORPH_OPEN, np.ones((_ACROSS_RINGS, 1), np.uint8))
    covered, measured = (int((each < _NOTHING).sum()) for each in (surfaces, rings))
    return surfaces, -(-covered // max(measured, 1))


def _gaps(fronts: Any, depth: Any, labels: Mask) -> Any:
    """How far each point is behind its front's key, if that has its label."""
    keys = fronts.astype(np.int32)
    return (depth - (keys >> 8).astype(depth.dtype) / 100) * ((keys & 255) == labels)


def _is_raised(down: Any, columns: Any) -> Any:
    """The road that shows under a vehicle is no part of it, however near."""
    lowest = np.full(columns.max() + 1, -np.inf, down.dtype)
    np.maximum.at(lowest, columns, down)
    return down < lowest.take(columns) - _WHEEL_HEIGHT
