"""Rigid transforms as 4x4 matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rt_seg_ros.core.errors import InputError, SettingError


def from_pose(translation: Sequence[float], quaternion: Sequence[float]) -> Any:
    x, y, z, w = np.divide(quaternion, np.linalg.norm(quaternion))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    matrix = np.eye(4)
    matrix[:3, :3] += 2 * w * cross + 2 * cross @ cross
    matrix[:3, 3] = translation
    return matrix


def from_message(translation: Any, rotation: Any) -> Any:
    """From the two halves of a geometry_msgs Pose or Transform."""
    t, q = translation, rotation
    numbers = [t.x, t.y, t.z, q.x, q.y, q.z, q.w]
    if not _is_pose(numbers):
        raise InputError("its pose holds NaN or no unit quaternion; check its publisher")
    return from_pose(numbers[:3], numbers[3:])


def parse_transform(name: str, text: str) -> Any:
    """The value of the parameter `name`; None if it is empty."""
    if not text.strip():
        return None
    words = text.translate(str.maketrans("[](),;", "      ")).split()
    try:
        numbers = [float(word) for word in words]
    except ValueError:
        numbers = []
    if _is_pose(numbers):
        return from_pose(numbers[:3], numbers[3:])
    if np.isfinite(numbers).all() and (len(numbers) == 12 or numbers[12:] == [0, 0, 0, 1]):
        matrix = np.reshape([*numbers[:12], 0, 0, 0, 1], (4, 4))
        rotation = matrix[:3, :3]
        if np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) and np.linalg.det(rotation) > 0:
            return matrix
    raise SettingError(
        f"{name} is {text!r}; valid values: x y z qx qy qz qw with a unit quaternion, "
        "or the rows of a rigid 3x4 or 4x4 matrix"
    )


def transformed(matrix: Any, points: Any) -> Any:
    """3xN `points`, in their own precision."""
    rows = matrix[:3].astype(points.dtype)
    with np.errstate(all="ignore"):  # points may be infinite
        result = rows[:, :3] @ points
        result += rows[:, 3:]
    return result


def _is_pose(numbers: list[float]) -> bool:
    is_whole = len(numbers) == 7 and np.isfinite(numbers).all()
    return bool(is_whole and abs(np.linalg.norm(numbers[3:]) - 1) < 0.01)
