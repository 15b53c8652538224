"""The bytes of a PointCloud2, in any driver's layout."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import OBSTACLE, ROAD_SCENE
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of
from rt_seg_ros.geometry.motion import Sweep

UINT8, FLOAT32, FLOAT64 = 2, 7, 8  # PointField's codes

_KINDS = {5: "i4", 6: "u4", FLOAT32: "f4", FLOAT64: "f8"}
_TIME_FIELDS = ("t", "time", "timestamp", "time_stamp", "offset_time")
_SHORTEST_RANGE = 0.05  # metres. Drivers put a ray without a return at or beside the origin.
_LONGEST_SWEEP = 1.0  # seconds from the cloud's stamp

_PACKED_COLORS = np.zeros(256, np.uint32)
for _each in ROAD_SCENE:
    _PACKED_COLORS[_each.id] = int.from_bytes(bytes(_each.color), "big")


class Painted(NamedTuple):
    data: Any  # one row of bytes per point
    added_fields: list[tuple[str, int, int]]  # name, offset, datatype


def coordinates(cloud: Any) -> Any:
    """3xN, in the order of the cloud's points. A ray without a return is NaN."""
    fields = {field.name: field for field in cloud.fields}
    axes = []
    for name in "xyz":
        if name not in fields or fields[name].datatype not in (FLOAT32, FLOAT64):
            raise InputError(f"it has no floating-point field {name}; check the lidar driver")
        axes.append(_numbers(cloud, fields[name]))
    points = np.array(axes, np.result_type(*axes, np.float32)).reshape(3, -1)
    with np.errstate(all="ignore"):
        squared = np.einsum("in,in->n", points, points)
        points[:, np.flatnonzero((squared < _SHORTEST_RANGE**2) | (squared == np.inf))] = np.nan
    return points


def sweep_of(cloud: Any, points: Any) -> Sweep:
    """Drivers count seconds or nanoseconds, from the stamp or from the epoch."""
    stamp = stamp_of(cloud)
    field = next((each for each in cloud.fields if each.name in _TIME_FIELDS), None)
    if field is None:
        return Sweep(stamp, stamp)
    if field.datatype not in _KINDS:
        raise InputError(f"its field {field.name} is too small to hold times; set deskew to false")
    times = _numbers(cloud, field).astype(float).ravel()
    measured = times[np.isfinite(points[0]) & np.isfinite(times)]
    first, last = (measured.min(), measured.max()) if len(measured) else (0, 0)
    if first == last:
        return Sweep(stamp, stamp)
    # Only nanoseconds count to a million within a scan.
    ends = np.array([first, last]) / (NANOSECONDS if last - first > 1e6 else 1)
    offsets = min(ends, ends - stamp / NANOSECONDS, key=lambda each: abs(each).max())
    if abs(offsets).max() > _LONGEST_SWEEP:
        raise InputError(
            f"its field {field.name} runs from {first:g} to {last:g}, which as seconds or "
            "nanoseconds is not near its stamp; check the lidar's clock, or set deskew to false"
        )
    with np.errstate(all="ignore"):
        progress = ((times - first) / (last - first)).astype(points.dtype)
    start, end = (stamp + round(offset * NANOSECONDS) for offset in offsets)
    return Sweep(start, end, progress)


def paint(cloud: Any, labels: Mask, names: Mapping[int, str]) -> Painted:
    """Each point's bytes as they are, then `rgb` as PCL and RViz pack it, then `label`."""
    colors = _PACKED_COLORS.copy()
    if names.get(OBSTACLE.id) != OBSTACLE.name:  # a user's own class may have that id
        colors[OBSTACLE.id] = 0
    rgb_offset = cloud.point_step + -cloud.point_step % 4
    layout = {
        "names": ["point", "rgb", "label"],
        "formats": [f"V{cloud.point_step}", _byte_order(cloud) + "u4", "u1"],
        "offsets": [0, rgb_offset, rgb_offset + 4],
        "itemsize": rgb_offset + 8,
    }
    painted: Any = np.zeros(len(labels), np.dtype(layout))  # type: ignore[call-overload]
    painted.reshape(cloud.height, cloud.width)["point"] = _field(cloud, 0, f"V{cloud.point_step}")
    painted["rgb"], painted["label"] = colors.take(labels), labels
    added = [("rgb", rgb_offset, FLOAT32), ("label", rgb_offset + 4, UINT8)]
    return Painted(painted.view(np.uint8).reshape(len(labels), rgb_offset + 8), added)


def _numbers(cloud: Any, field: Any) -> Any:
    return _field(cloud, field.offset, _byte_order(cloud) + _KINDS[field.datatype])


def _byte_order(cloud: Any) -> str:
    return ">" if cloud.is_bigendian else "<"


def _field(cloud: Any, offset: int, kind: str) -> Any:
    packed = cloud.width * cloud.point_step
    row_step = cloud.row_step if cloud.height > 1 else packed  # some drivers leave it unset
    fits = offset + np.dtype(kind).itemsize <= cloud.point_step and packed <= row_step
    if not fits or len(cloud.data) < row_step * cloud.height:
        raise InputError(
            f"{cloud.width}x{cloud.height} points with these fields do not fit its "
            f"{len(cloud.data)} bytes; check the lidar driver"
        )
    shape, strides = (cloud.height, cloud.width), (row_step, cloud.point_step)
    return (
        np.ndarray(shape, kind, cloud.data, offset, strides)
        if all(shape)
        else np.empty(shape, kind)
    )
