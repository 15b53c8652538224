"""One file of a bag, whatever its format."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.sources.bags.messages import Topic


class DamageError(Exception):
    """Some of a file's bytes are not what its format demands."""


class Entry(NamedTuple):
    """Where a message lies."""

    time: int  # when it was recorded, in nanoseconds
    topic: Topic
    place: int  # a row, or a chunk's position
    offset: int = 0  # within that chunk


class Part(ABC):
    """Opening lists the messages, so that they can be counted, timed and read in any order."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[int, Topic] = {}
        self.counts: Counter[str] = Counter()  # of the messages that were found
        self.promised: Counter[str] = Counter()  # by the file's own summary
        self.entries: dict[str, list[Entry]] = defaultdict(list)  # of the types that can be read
        self.damage: str | None = None  # as in "is cut off"

    @abstractmethod
    def read(self, entry: Entry) -> bytes | memoryview:
        """The message's bytes, or DamageError."""

    @abstractmethod
    def close(self) -> None: ...

    def _add(self, topic_id: int, time: int, place: int, offset: int = 0) -> None:
        if (topic := self.topics.get(topic_id)) is None:
            self.damage = self.damage or "has messages whose topic is lost"
            return
        self.counts[topic.name] += 1
        if topic.is_readable:
            self.entries[topic.name].append(Entry(time, topic, place, offset))
