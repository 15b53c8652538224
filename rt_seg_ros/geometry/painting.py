"""The class that a camera sees at each point of a scan."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED, USUAL_NAMES
from rt_seg_ros.geometry.camera import Camera
from rt_seg_ros.geometry.motion import STILL, Motion
from rt_seg_ros.geometry.occlusion import hidden


def labels_from(
    camera: Camera,
    mask: Mask,
    points: Any,
    to_optical: Any,
    motion: Motion = STILL,
    *,
    occlusion: bool = True,
    names: Mapping[int, str] = USUAL_NAMES,
) -> Mask:
    """A class id for each column of 3xN `points`, which `to_optical` maps to the optical frame."""
    to_camera = camera.from_optical @ to_optical
    points = motion.apply(to_camera, points)
    in_view, pixels = camera.project(points)
    seen = mask.take(pixels)
    if occlusion:
        levelled = _levelling(up=to_camera[:3, 2]).astype(points.dtype) @ points.take(in_view, 1)
        baseline = float(np.linalg.norm((to_camera @ motion.first)[:3, 3]))
        seen[hidden(levelled, seen, baseline, names)] = UNLABELLED
    labels = np.full(points.shape[1], UNLABELLED, np.uint8)
    labels[in_view] = seen
    return labels


def _levelling(up: Any) -> Any:
    """Undoes the camera's pitch and roll against the lidar's z axis, so that rings are rows."""
    right = np.array([-up[1], up[0], 0])
    if np.linalg.norm(right) < 0.1:  # it looks along z, as for a depth camera's cloud
        return np.eye(3)
    right /= np.linalg.norm(right)
    return np.array([right, -up, np.cross(up, right)])
