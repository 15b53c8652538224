"""Rigid transforms as 4x4 matrices."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rt_seg_ros.core.errors import SettingError


def from_pose(translation: Sequence[float], quaternion: Sequence[float]) -> Any:
    x, y, z, w = np.divide(quaternion, np.linalg.norm(quaternion))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = translation
    return matrix


def parse_transform(text: str) -> Any:
    try:
        numbers = np.array(text.strip("[] ").replace(",", " ").split(), float)
    except ValueError:
        numbers = np.array([])
    if np.isfinite(numbers).all():
        if len(numbers) == 7 and abs(np.linalg.norm(numbers[3:]) - 1) < 0.01:
            return from_pose(list(numbers[:3]), list(numbers[3:]))
        if len(numbers) == 12 or list(numbers[12:]) == [0, 0, 0, 1]:
            matrix = np.vstack([numbers[:12].reshape(3, 4), [0, 0, 0, 1]])
            if np.allclose(matrix[:3, :3] @ matrix[:3, :3].T, np.eye(3), atol=0.01):
                return matrix
    raise SettingError(
        f"lidar_to_camera is {text!r}; valid values: x y z qx qy qz qw with a unit quaternion, "
        "or the rows of a rigid 3x4 or 4x4 matrix"
    )


class StaticTransforms:
    """The tree on /tf_static."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Any]] = {}

    def add(self, transforms: Iterable[Any]) -> None:
        for each in transforms:
            t, q = each.transform.translation, each.transform.rotation
            pose = from_pose((t.x, t.y, t.z), (q.x, q.y, q.z, q.w))
            self._parents[each.child_frame_id.lstrip("/")] = each.header.frame_id.lstrip("/"), pose

    def between(self, source: str, target: str) -> Any:
        """Maps points in `source` to `target`. None if the two are not connected."""
        from_source, from_target = self._ancestors(source), self._ancestors(target)
        common = next((frame for frame in from_source if frame in from_target), None)
        return None if common is None else np.linalg.inv(from_target[common]) @ from_source[common]

    def _ancestors(self, frame: str) -> dict[str, Any]:
        frame, matrix = frame.lstrip("/"), np.eye(4)
        found = {}
        while frame not in found:
            found[frame] = matrix
            frame, pose = self._parents.get(frame, (frame, np.eye(4)))
            matrix = pose @ matrix
        return found
