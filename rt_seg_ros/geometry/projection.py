"""From points in the camera's optical frame to pixels. Pixel centres are at whole coordinates."""

from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size

_MODELS = ("plumb_bob", "rational_polynomial", "equidistant", "")


class Projector:
    """`info` has the fields of a CameraInfo; `to_camera` is 4x4, from the lidar's frame."""

    def __init__(self, info: Any, to_camera: Any, *, rectified: bool) -> None:
        self._size = Size(info.width, info.height)
        self._intrinsics = np.reshape(info.k, (3, 3))
        self._fisheye = not rectified and info.distortion_model == "equidistant"
        self._distortion = np.pad(np.array([] if rectified else info.d, float), (0, 8))
        self._to_camera = np.asarray(to_camera)[:3]
        if rectified:
            projection, rotation = np.reshape(info.p, (3, 4)), np.reshape(info.r, (3, 3))
            self._intrinsics = projection[:, :3]
            self._to_camera = (rotation if rotation.any() else np.eye(3)) @ self._to_camera
        if not (self._intrinsics.diagonal() > 0).all():
            raise InputError("CameraInfo holds no calibration; calibrate the camera")
        if rectified:
            self._to_camera[:, 3] += np.linalg.solve(self._intrinsics, projection[:, 3])
        elif info.distortion_model not in _MODELS or self._distortion[8:].any():
            raise InputError(
                f"CameraInfo has {len(info.d)} coefficients of {info.distortion_model!r}; use "
                f"{', '.join(_MODELS[:3])} with up to 8, or segment a rectified image"
            )
        self._max_radius = self._trusted_radius()

    def labels(self, points: Any, mask: Mask) -> Mask:
        """A class id for each column of 3xN `points`."""
        if Size.of(mask) != self._size:
            raise InputError(
                f"the mask is {Size.of(mask)} but CameraInfo is for {self._size}; "
                "use the camera_info of the image that is segmented"
            )
        labels = np.full(points.shape[1], UNLABELLED, np.uint8)
        with np.errstate(all="ignore"):  # NaN and infinity fail each comparison below
            x, y, z = self._to_camera[:, :3] @ points + self._to_camera[:, 3:]
            (ahead,) = np.nonzero((z > 0) & (x * x + y * y < (self._max_radius * z) ** 2))
            x, y = self._distort(x[ahead] / z[ahead], y[ahead] / z[ahead])
            (fx, skew, cx), (_, fy, cy), _ = self._intrinsics
            columns, rows = fx * x + skew * y + cx + 0.5, fy * y + cy + 0.5
            seen = (columns >= 0) & (columns < mask.shape[1]) & (rows >= 0) & (rows < len(mask))
        labels[ahead[seen]] = mask[rows[seen].astype(int), columns[seen].astype(int)]
        return labels

    def _distort(self, x: Any, y: Any) -> tuple[Any, Any]:
        squared = x * x + y * y
        gain = self._radial_gain(squared)
        p1, p2 = (0, 0) if self._fisheye else self._distortion[2:4]
        return (
            x * gain + 2 * p1 * x * y + p2 * (squared + 2 * x * x),
            y * gain + 2 * p2 * x * y + p1 * (squared + 2 * y * y),
        )

    def _radial_gain(self, squared: Any) -> Any:
        if self._fisheye:
            radius = np.sqrt(squared).clip(1e-9)
            angle = np.arctan(radius)
            return angle * np.polyval([*self._distortion[3::-1], 1], angle**2) / radius
        k1, k2, _, _, k3, k4, k5, k6 = self._distortion[:8]
        return np.polyval([k3, k2, k1, 1], squared) / np.polyval([k6, k5, k4, 1], squared)

    def _trusted_radius(self) -> float:
        """Past the image's corners, or where the model turns back, it folds points into view."""
        (fx, _, cx), (_, fy, cy), _ = self._intrinsics
        corner = np.hypot(max(cx, self._size.width - cx) / fx, max(cy, self._size.height - cy) / fy)
        radii = np.tan(np.linspace(0, np.radians(89.9), 2000))
        distorted = radii * self._radial_gain(radii**2)
        untrusted = (np.diff(distorted) <= 0) | (distorted[:-1] > 1.2 * corner)
        return float(radii[untrusted.argmax() if untrusted.any() else -1])
