"""Writes a new mcap bag."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.safe_files import replacing
from rt_seg_ros.core.settings import LABEL_SET_SUFFIX
from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.images.messages import image_layout
from rt_seg_ros.sources.bags.messages import IMAGE, STRING
from rt_seg_ros.sources.footage import Frame


class BagWriter:
    def __init__(self, writer: Any) -> None:
        self._writer = writer
        self._store: Any = get_typestore(Stores.ROS2_JAZZY)
        self._connections: dict[str, Any] = {}

    def write_image(self, topic: str, pixels: Rgb, of: Frame) -> None:
        """rgb8 or mono8, with the header and the time of the frame that it belongs to."""
        types = self._store.types
        stamp = types["builtin_interfaces/msg/Time"](*divmod(of.stamp, NANOSECONDS))
        image = types[IMAGE](
            header=types["std_msgs/msg/Header"](stamp, of.frame_id),
            is_bigendian=0,
            data=np.ascontiguousarray(pixels).reshape(-1),
            **image_layout(pixels),
        )
        self._write(topic, image, of.time)

    def write_mask(self, topic: str, mask: Rgb, of: Frame, label_set: LabelSet) -> None:
        """The first is preceded by the label set, which `rt-seg eval` reads."""
        if topic not in self._connections:
            self._write(
                topic + LABEL_SET_SUFFIX, self._store.types[STRING](label_set.as_text()), of.time
            )
        self.write_image(topic, mask, of)

    def _write(self, topic: str, message: Any, time: int) -> None:
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=self._store
            )
        self._writer.write(self._connections[topic], time, self._store.serialize_cdr(message, kind))


def check_new_bag(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise SettingError(f"{path} exists; remove it, or choose another name for the bag")
    if path.suffix in (".bag", ".db3"):
        raise SettingError(f"{path} would hold mcap; name a folder or a .mcap file")


@contextmanager
def new_bag(path: Path) -> Iterator[BagWriter]:
    """A bag folder or, for `*.mcap`, that one file. It appears only once it is complete."""
    check_new_bag(path)
    with replacing(path) as unfinished:
        is_one_file = path.suffix == ".mcap"
        folder = unfinished.with_name("folder") if is_one_file else unfinished
        with rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as writer:
            yield BagWriter(writer)
        check_new_bag(path)  # a run may take hours
        if is_one_file:
            next(folder.glob("*.mcap")).rename(unfinished)
