"""Clouds in real drivers' layouts, and a simple camera."""

from types import SimpleNamespace

import numpy as np

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.geometry.calibration import Calibration
from rt_seg_ros.geometry.camera import Camera

DATATYPES = {"u1": 2, "u2": 4, "u4": 6, "f4": 7, "f8": 8}
XYZ = [("x", "f4", 0), ("y", "f4", 4), ("z", "f4", 8)]
LAYOUTS = {
    "velodyne": (22, [*XYZ, ("intensity", "f4", 12), ("ring", "u2", 16), ("time", "f4", 18)]),
    "ouster": (48, [*XYZ, ("intensity", "f4", 16), ("t", "u4", 20), ("range", "u4", 32)]),
    "livox": (26, [*XYZ, ("intensity", "f4", 12), ("tag", "u1", 16), ("timestamp", "f8", 18)]),
    "doubles": (25, [("intensity", "u1", 0), ("z", "f8", 1), ("y", "f8", 9), ("x", "f8", 17)]),
}


def cloud_fields(points, driver="velodyne", *, height=1, row_padding=0, big_endian=False, times=0):
    """`points` is Nx3."""
    point_step, layout = LAYOUTS[driver]
    fields = [
        SimpleNamespace(name=n, datatype=DATATYPES[t], offset=at, count=1) for n, t, at in layout
    ]
    cloud = SimpleNamespace(
        height=height,
        width=len(points) // height,
        fields=fields,
        point_step=point_step,
        is_bigendian=big_endian,
    )
    records = np.zeros(len(points), record_type(cloud))
    records["x"], records["y"], records["z"] = np.transpose(points)
    records["intensity"] = np.arange(len(points)) % 200
    for name in {"t", "time", "timestamp"} & set(records.dtype.names):
        records[name] = times
    rows = np.pad(records.view(np.uint8).reshape(height, -1), ((0, 0), (0, row_padding)))
    cloud.row_step, cloud.data = rows.shape[1], rows.tobytes()
    return cloud


def record_type(cloud):
    kinds = {code: ("<", ">")[cloud.is_bigendian] + kind for kind, code in DATATYPES.items()}
    return np.dtype(
        {
            "names": [field.name for field in cloud.fields],
            "formats": [kinds[field.datatype] for field in cloud.fields],
            "offsets": [field.offset for field in cloud.fields],
            "itemsize": cloud.point_step,
        }
    )


def info_fields(model="plumb_bob", d=()):
    """Of the rendered street's camera."""
    k = [512.0, 0.0, 319.5, 0.0, 512.0, 186.7, 0.0, 0.0, 1.0]
    return SimpleNamespace(width=640, height=360, k=k, distortion_model=model, d=list(d))


def info(stamp=0, frame="", roi=(0, 0, 0, 0), **changes):
    """With all of a CameraInfo's fields. `roi` is left, top, width, height."""
    region = dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
    more = {"r": [0.0] * 9, "p": [0.0] * 12, "binning_x": 0, "binning_y": 0}
    more |= {"header": header(stamp, frame), "roi": SimpleNamespace(**region)}
    return SimpleNamespace(**vars(info_fields()) | more | changes)


def header(seconds, frame=""):
    sec, nanosec = divmod(round(seconds * 10**9), 10**9)
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame)


def camera(size=None, rectified=False, **changes):
    calibration = Calibration.of(info(**changes))
    return Camera(calibration, Size(*size) if size else calibration.size, rectified)


def vector(values):
    return SimpleNamespace(**dict(zip("xyzw", map(float, values), strict=False)))


def odometry_fields(seconds, x, y, heading, *, speed=0, turn=0):
    orientation = vector((0, 0, np.sin(heading / 2), np.cos(heading / 2)))
    pose = SimpleNamespace(position=vector((x, y, 0)), orientation=orientation)
    twist = SimpleNamespace(linear=vector((speed, 0, 0)), angular=vector((0, 0, turn)))
    return SimpleNamespace(
        header=header(seconds, "odom"),
        child_frame_id="base_link",
        pose=SimpleNamespace(pose=pose),
        twist=SimpleNamespace(twist=twist),
    )
