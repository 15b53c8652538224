"""The messages of a ROS 2 or ROS 1 bag, streamed, with no ROS installed."""

import logging
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from rt_seg_ros.core.errors import InputError, one_line
from rt_seg_ros.core.stamps import NANOSECONDS
from rt_seg_ros.sources.files import natural_order

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
STRING = "std_msgs/msg/String"

_REMEDIES = {
    ".mcap": "if the recording was cut off, run `mcap recover` on it",
    ".db3": "if the recording was cut off, run sqlite3's `.recover` on it",
    ".bag": "if the recording was cut off, run `rosbag reindex` on it",
    ".zstd": "give the bag's folder with its metadata.yaml, or run `unzstd` on it",
}

log = logging.getLogger(__name__)


class Bag:
    """Only standard messages are read, so the bag need not hold type definitions."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []  # what could not be read
        self._open_files = ExitStack()
        weakref.finalize(self, self._open_files.close)
        self._readers = self._open_folder() if path.is_dir() else [self._open(path)]
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        for reader in self._readers:
            for connection in reader.connections:
                self.types[connection.topic] = connection.msgtype
                self.counts[connection.topic] += connection.msgcount

    @property
    def seconds(self) -> float:
        return sum(reader.duration for reader in self._readers) / NANOSECONDS

    @property
    def image_topics(self) -> list[str]:
        images = (IMAGE, COMPRESSED_IMAGE)
        return [
            topic for topic, kind in self.types.items() if kind in images and self.counts[topic]
        ]

    def require_image_topic(self, topic: str, option: str) -> None:
        if topic not in self.image_topics:
            raise InputError(f"{option} {topic} has no images in {self.path}; {self.listing()}")

    def listing(self) -> str:
        topics = [f"{t} ({self.types[t]}, {self.counts[t]} messages)" for t in sorted(self.types)]
        return f"its topics are: {', '.join(topics) or 'none'}"

    def messages(self, topic: str) -> Iterator[tuple[Any, int]]:
        """Each message, with the time at which it was recorded."""
        count = 0
        for reader in self._readers:
            is_ros1 = isinstance(reader, rosbag1.Reader)
            types = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
            deserialise = types.deserialize_ros1 if is_ros1 else types.deserialize_cdr
            connections = [each for each in reader.connections if each.topic == topic]
            try:
                for connection, time, data in reader.messages(connections) if connections else ():
                    yield deserialise(data, connection.msgtype), time
                    count += 1
            except Exception as error:  # sqlite, zstd, lz4 and struct each have their own
                self._note(f"{self.path} is damaged after {count} messages on {topic} ({error})")
        if count < self.counts[topic]:
            self._note(f"Only {count} of the {self.counts[topic]} messages on {topic} are readable")

    def _open_folder(self) -> list[Any]:
        """After a power loss metadata.yaml is missing, and the last part is cut off."""
        if (self.path / "metadata.yaml").exists():
            try:
                return [self._open(self.path)]
            except InputError as error:
                self._note(f"{error}. Reading its files one by one")
        readers, failures = [], []
        for part in sorted(self.path.iterdir(), key=natural_order):
            try:
                readers += [self._open(part)] if part.suffix in _REMEDIES else []
            except InputError as error:
                failures.append(error)
        if not readers:
            raise failures[0]
        for failure in failures:
            self._note(f"Left out: {failure}")
        if not self.damage and not isinstance(readers[0], rosbag1.Reader):
            self._note(f"{self.path} has no metadata.yaml, so the recording may have been cut off")
        return readers

    def _open(self, path: Path) -> Any:
        try:
            for database in path.glob("*.db3") if path.is_dir() else [path]:
                _refuse_half_a_page(database)
            reader = rosbag1.Reader(path) if path.suffix == ".bag" else rosbag2.Reader(path)
            return self._open_files.enter_context(reader)
        except Exception as error:
            cause = one_line(error).rstrip(".")
            remedy = _REMEDIES.get(path.suffix, "run `ros2 bag reindex` on it")
            raise InputError(f"{path} cannot be read ({cause}); {remedy}") from error

    def _note(self, damage: str) -> None:
        if damage not in self.damage:
            self.damage.append(damage)
            log.warning("%s", damage)


def _refuse_half_a_page(path: Path) -> None:
    """SQLite would fill the rest of it, and so of a frame, with zeros."""
    if path.suffix == ".db3":
        with path.open("rb") as file:
            page_size = int.from_bytes(file.read(18)[16:], "big")
        if not page_size or path.stat().st_size % page_size:
            raise InputError(f"{path.name} ends within a page")
