"""The bytes of a PointCloud2, in any driver's layout."""

from typing import Any, NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.errors import InputError

UINT8, FLOAT32, FLOAT64 = 2, 7, 8  # PointField's codes

_PACKED_COLORS = np.zeros(256, np.uint32)
_PACKED_COLORS[: len(CITYSCAPES)] = [int.from_bytes(bytes(c.color), "big") for c in CITYSCAPES]


class Painted(NamedTuple):
    data: Any  # one row of bytes per point
    added_fields: list[tuple[str, int, int]]  # name, offset, datatype


def coordinates(cloud: Any) -> Any:
    """3xN, in the order of the cloud's points."""
    fields = {field.name: field for field in cloud.fields}
    axes = []
    for name in "xyz":
        if name not in fields or fields[name].datatype not in (FLOAT32, FLOAT64):
            raise InputError(f"it has no floating-point field {name}; check the lidar driver")
        kind = "f4" if fields[name].datatype == FLOAT32 else "f8"
        axes.append(_field(cloud, fields[name].offset, _byte_order(cloud) + kind))
    return np.array(axes, float).reshape(3, -1)


def paint(cloud: Any, labels: Mask) -> Painted:
    """Each point's bytes as they are, then `rgb` as PCL and RViz pack it, then `label`."""
    rgb_offset = cloud.point_step + -cloud.point_step % 4
    layout = {
        "names": ["point", "rgb", "label"],
        "formats": [f"V{cloud.point_step}", _byte_order(cloud) + "u4", "u1"],
        "offsets": [0, rgb_offset, rgb_offset + 4],
        "itemsize": rgb_offset + 8,
    }
    painted: Any = np.zeros(len(labels), np.dtype(layout))  # type: ignore[call-overload]
    painted.reshape(cloud.height, cloud.width)["point"] = _field(cloud, 0, f"V{cloud.point_step}")
    painted["rgb"], painted["label"] = _PACKED_COLORS[labels], labels
    added = [("rgb", rgb_offset, FLOAT32), ("label", rgb_offset + 4, UINT8)]
    return Painted(painted.view(np.uint8).reshape(len(labels), rgb_offset + 8), added)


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
