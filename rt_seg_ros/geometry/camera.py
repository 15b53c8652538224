"""From points in front of a camera to its pixels. Pixel centres are at whole coordinates."""

from functools import lru_cache
from typing import Any

import numpy as np

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.geometry.calibration import Calibration

_FISHEYE = ("equidistant", "fisheye")  # camera_calibration once wrote the second
_MODELS = ("plumb_bob", "rational_polynomial", *_FISHEYE, "")
_SAME_ROOT = 0.05  # of its size


class Camera:
    """For masks of one size. Rectifying turns and shifts the optical frame by `from_optical`."""

    def __init__(self, calibration: Calibration, size: Size, rectified: bool) -> None:
        self.size, self.from_optical = size, np.eye(4)
        used = calibration.r + calibration.p if rectified else calibration.k + calibration.d
        if not np.isfinite(used).all():
            raise InputError("CameraInfo holds NaN or infinity; calibrate the camera again")
        projection, rotation = np.reshape(calibration.p, (3, 4)), np.reshape(calibration.r, (3, 3))
        intrinsics = projection[:, :3] if rectified else np.reshape(calibration.k, (3, 3))
        if not (intrinsics.diagonal() > 0).all() or np.tril(intrinsics, -1).any():
            raise InputError("CameraInfo holds no calibration; calibrate it, or set field_of_view")
        if rectified:
            self.from_optical[:3, :3] = rotation if rotation.any() else np.eye(3)
            self.from_optical[:3, 3] = np.linalg.solve(intrinsics, projection[:, 3])
        elif calibration.model not in _MODELS or any(calibration.d[8:]):
            raise InputError(
                f"CameraInfo has {len(calibration.d)} coefficients of {calibration.model!r}; use "
                f"{', '.join(_MODELS[:3])} with up to 8, or segment a rectified image"
            )
        # Python's floats, unlike numpy's, leave single-precision points in single precision.
        self._intrinsics = (_sensor_to_image(calibration, size) @ intrinsics).tolist()
        self.focal = self._intrinsics[1][1]  # pixels a radian
        self._fisheye = not rectified and calibration.model in _FISHEYE
        self._distortion = (() if rectified else calibration.d) + (0.0,) * 8
        k1, k2, _, _, k3, k4, k5, k6 = self._distortion[:8]
        self._rational = [k1, k2, k3], [k4, k5, k6]
        self._smooth, self._leeway = _without_poles(*self._rational)
        self._max_radius = self._trusted_radius()

    def project(self, points: Any) -> tuple[Any, Any]:
        """Which columns of 3xN `points` are in view, and their places in the flattened mask."""
        (fx, skew, cx), (_, fy, cy), _ = self._intrinsics
        with np.errstate(all="ignore"):  # NaN and infinity fail each comparison below
            x, y, z = points
            (ahead,) = np.nonzero((z > 0) & (x * x + y * y < (self._max_radius * z) ** 2))
            x, y, z = points.take(ahead, axis=1)
            x, y = self._distort(x / z, y / z)
            columns, rows = fx * x + skew * y + (cx + 0.5), fy * y + (cy + 0.5)
            width, height = self.size
            seen = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height)
        return ahead[seen], rows[seen].astype(np.intp) * width + columns[seen].astype(np.intp)

    def _distort(self, x: Any, y: Any) -> tuple[Any, Any]:
        if not (self._fisheye or any(self._distortion)):
            return x, y
        squared = x * x + y * y
        gain = self._radial_gain(squared)
        if self._leeway and not self._fisheye:  # OpenCV's pixel, but for the ring at the pole
            exact = _ratio(squared, *self._rational)
            gain = np.where(abs(exact / gain - 1) < self._leeway, exact, gain)
        p1, p2 = (0, 0) if self._fisheye else self._distortion[2:4]
        return (
            x * gain + 2 * p1 * x * y + p2 * (squared + 2 * x * x),
            y * gain + 2 * p2 * x * y + p1 * (squared + 2 * y * y),
        )

    def _radial_gain(self, squared: Any) -> Any:
        if self._fisheye:
            radius = np.sqrt(squared).clip(1e-9)
            angle = np.arctan(radius)
            return angle * _series(angle**2, *self._distortion[:4]) / radius
        return _ratio(squared, *self._smooth)

    def _trusted_radius(self) -> float:
        """Past the image's corners, or where the model turns back, it folds points into view."""
        (fx, _, cx), (_, fy, cy), _ = self._intrinsics
        corner = np.hypot(max(cx, self.size.width - cx) / fx, max(cy, self.size.height - cy) / fy)
        radii = np.tan(np.linspace(0, np.radians(89.9), 2000))
        distorted = radii * self._radial_gain(radii**2)
        untrusted = (np.diff(distorted) <= 0) | (distorted[:-1] > 1.2 * corner)
        return float(radii[untrusted.argmax() if untrusted.any() else -1])


camera_for = lru_cache(maxsize=16)(Camera)


def _sensor_to_image(calibration: Calibration, size: Size) -> Any:
    """The region of interest, then the binning, as in ROS's image_geometry."""
    (left, top), (across, down) = calibration.offset, calibration.binning
    width, height = calibration.region
    if left + width > calibration.size.width or top + height > calibration.size.height:
        raise InputError(
            f"CameraInfo's region of interest, {calibration.region} at {left}, {top}, leaves its "
            f"{calibration.size} sensor; width and height must be the full calibrated size"
        )
    if size == calibration.size == calibration.region:  # some drivers calibrate the binned image
        return np.eye(3)
    if abs(size.width * across - width) >= across or abs(size.height * down - height) >= down:
        expected = Size(width // across, height // down)
        reduced = "" if expected == calibration.size else " after binning and region of interest"
        raise InputError(
            f"the mask is {size} but CameraInfo is for {expected}{reduced}; "
            "use the camera_info of the image that is segmented"
        )
    return np.array([[1 / across, 0, -left / across], [0, 1 / down, -top / down], [0, 0, 1]])


def _without_poles(above: list[float], below: list[float]) -> tuple[list[list[float]], float]:
    """A rational model less the roots that its halves nearly share, and how far the two differ.

    Calibration leaves such pairs. They cancel but for a thin ring, on which the model has a pole.
    """
    halves, leeway = [np.array([1, *above]), np.array([1, *below])], 0.0  # in 1 / radius**2
    for pole in np.roots(halves[1]):
        zero = min(np.roots(halves[0]), key=lambda root: abs(root - pole))
        if abs(pole.imag) < pole.real / 4 and (gap := float(abs(zero / pole - 1))) < _SAME_ROOT:
            halves = [np.polydiv(halves[0], [1, -zero])[0], np.polydiv(halves[1], [1, -pole])[0]]
            leeway += 0.002 + 5 * gap
    return [each[1:].real.tolist() for each in halves], leeway


def _ratio(x: Any, above: list[float], below: list[float]) -> Any:
    return _series(x, *above) / _series(x, *below)


def _series(x: Any, *coefficients: float) -> Any:
    """1 + a x + b x**2 + ..."""
    total: Any = 0.0
    for each in reversed(coefficients) if any(coefficients) else ():
        total = (total + each) * x
    return total + 1
