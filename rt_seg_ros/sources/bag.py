"""The messages of a ROS 2 or ROS 1 bag, streamed, with no ROS installed."""

import logging
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import InputError, one_line
from rt_seg_ros.sources.bags.chunks import decompress
from rt_seg_ros.sources.bags.messages import CAMERA_TYPES, deserialise
from rt_seg_ros.sources.bags.opening import find_parts, open_part
from rt_seg_ros.sources.bags.part import DamageError, Entry, Part

Stored = tuple[Part, Entry]  # a message that has not been read yet

_ZSTD = b"\x28\xb5\x2f\xfd"  # CDR begins with a zero

log = logging.getLogger(__name__)


class Bag:
    """Counts and times come from the messages themselves, as metadata.yaml may be wrong."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []  # what could not be read
        self._resources = ExitStack()
        weakref.finalize(self, self._resources.close)
        self.files, promised = find_parts(path) if path.is_dir() else ([path], Counter())
        self._parts = self._open_parts()
        self._topics = {each.name: each for part in self._parts for each in part.topics.values()}
        self.types = {name: topic.type for name, topic in self._topics.items()}
        self.counts = sum((part.counts for part in self._parts), Counter[str]())
        self.lost = Counter[str]()  # messages that left no trace but their count
        if self.damage:
            in_parts = sum((part.promised | part.counts for part in self._parts), Counter[str]())
            self.lost = (promised | in_parts) - self.counts
        elif extra := (promised - self.counts).total():
            log.warning("%s is whole, but its metadata.yaml lists %d more messages", path, extra)

    @property
    def image_topics(self) -> list[str]:
        return [
            name
            for name, topic in self._topics.items()
            if topic.type in CAMERA_TYPES and topic.is_readable and self.counts[name]
        ]

    def require_image_topic(self, topic: str, option: str) -> None:
        if topic not in self.image_topics:
            raise InputError(f"{option} {topic} has no images in {self.path}; {self.listing()}")

    def listing(self) -> str:
        topics = []
        for name, topic in sorted(self._topics.items()):
            is_foreign = topic.type in CAMERA_TYPES and not topic.is_readable
            kind = f"{topic.type} as {topic.encoding}, which cannot be read"
            topics += [
                f"{name} ({kind if is_foreign else topic.type}, {self.counts[name]} messages)"
            ]
        return "; ".join([*self.damage[:1], f"its topics are: {', '.join(topics) or 'none'}"])

    def stored(self, topic: str) -> list[Stored]:
        """In the order of recording."""
        return [
            (part, entry)
            for part in self._parts
            for entry in sorted(part.entries[topic], key=lambda entry: entry.time)
        ]

    def read(self, stored: Stored) -> Any:
        part, entry = stored
        try:
            data = part.read(entry)
            if entry.topic.encoding == "cdr" and data[:4] == _ZSTD:
                data = decompress(memoryview(data), "zstd")
        except DamageError as error:
            raise InputError(str(error)) from error
        try:
            return deserialise(entry.topic, data)
        except ImportError:
            raise
        except Exception as error:  # struct, numpy, UTF-8 and protobuf each have their own
            raise InputError(f"it is no whole {entry.topic.type} ({one_line(error)})") from error

    def messages(self, topic: str) -> Iterator[tuple[Any, int]]:
        """Each readable message, with the time at which it was recorded."""
        lost = self.lost[topic]
        for stored in self.stored(topic):
            try:
                yield self.read(stored), stored[1].time
            except InputError:
                lost += 1
        if lost:
            self._note(f"{lost} messages on {topic} are unreadable")

    def _open_parts(self) -> list[Part]:
        """After a power loss, the last part is cut off or empty."""
        parts, failures = [], []
        for path in self.files:
            try:
                parts.append(part := open_part(path, self._resources))
            except (DamageError, FileNotFoundError) as error:
                cause = one_line(error) if path.exists() else "it is missing"
                failures.append(f"{path} cannot be read ({cause})")
            else:
                if part.damage or part.promised - part.counts:
                    self._note(f"{path} {part.damage or 'lacks messages that it lists'}")
        if not parts:
            cause = failures[0] if failures else f"{self.path} holds no bag file"
            raise InputError(f"{cause}; give another copy of the recording")
        for failure in failures:
            self._note(f"Left out: {failure}")
        return parts

    def _note(self, damage: str) -> None:
        if damage not in self.damage:
            self.damage.append(damage)
            log.warning("%s", damage)
