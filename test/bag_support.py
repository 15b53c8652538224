"""Bags as other recorders write them, made without the package's own writer."""

from contextlib import contextmanager

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

CAMERA, LABELS = "/camera/image_raw", "/camera/labels"
TICK = 100_000_000
EPOCH = 1_700_000_000 * 10**9


def stamp(index):
    return EPOCH + index * TICK + 7


class Recorder:
    def __init__(self, writer, *, ros1):
        self.writer, self.ros1, self.connections, self.time = writer, ros1, {}, EPOCH
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)

    def image(self, topic, stamp, pixels, time=None, **changed):
        fields = {
            "height": pixels.shape[0],
            "width": pixels.shape[1],
            "encoding": "rgb8" if pixels.ndim == 3 else "mono8",
            "is_bigendian": 0,
            "step": pixels[0].size,
            "data": pixels.flatten(),
        }
        self._write(topic, "sensor_msgs/msg/Image", stamp, time, fields | changed)

    def compressed(self, topic, stamp, spelling, data):
        fields = {"format": spelling, "data": np.frombuffer(bytes(data), np.uint8)}
        self._write(topic, "sensor_msgs/msg/CompressedImage", stamp, None, fields)

    def _write(self, topic, kind, stamp, time, fields):
        types, self.time = self.store.types, time or self.time + TICK
        header = types["std_msgs/msg/Header"](
            *[0] * self.ros1, types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9)), "front"
        )
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        serialise = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        data = serialise(types[kind](header=header, **fields), kind)
        self.writer.write(self.connections[topic], self.time, data)


@contextmanager
def recording(path, storage="MCAP", compression=None):
    if path.suffix == ".bag":
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            mode = rosbag2.CompressionMode[compression]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        yield Recorder(writer, ros1=path.suffix == ".bag")
