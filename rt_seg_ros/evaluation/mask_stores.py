"""Labels and masks on disk, found by frame. So they may come in any order, and take no memory."""

import os
import re
import tempfile
import weakref
from collections.abc import Callable, Container
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import lz4.block
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.settings import LABEL_SET_SUFFIX
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of, stamp_text
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.sources.datasets.contents import StoredLabel, files_by_name, grey_labels
from rt_seg_ros.sources.datasets.dataset import check_same_size
from rt_seg_ros.sources.footage import Frame

if TYPE_CHECKING:
    from rt_seg_ros.sources.bag import Bag


class Seen(NamedTuple):
    """What scoring needs of a frame, so that its pixels need not be kept or decoded again."""

    name: str
    stamp: int
    time: int
    size: Size
    picture: Callable[[], Rgb]  # a small one, if the frame has a label


class Shelf:
    """Keeps arrays in a nameless temporary file, which leaves nothing behind however we end."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, pixels: Mask) -> Callable[[], Mask]:
        """Returns the function that reads them back."""
        packed, offset = lz4.block.compress(np.ascontiguousarray(pixels)), self._file.tell()
        self._file.write(packed)
        self._file.flush()
        return partial(self._read, offset, len(packed), pixels.shape)

    def _read(self, offset: int, length: int, shape: tuple[int, ...]) -> Mask:
        packed = os.pread(self._file.fileno(), length, offset)
        return np.frombuffer(lz4.block.decompress(packed), np.uint8).reshape(shape)


class StoredMasks:
    """Keyed by the frames' names, or by their stamps."""

    def __init__(
        self, origin: str, masks: "dict[str, StoredLabel] | dict[int, StoredLabel]"
    ) -> None:
        self.origin = origin
        self._masks: dict[str | int, StoredLabel] = dict(masks.items())

    def __len__(self) -> int:
        return len(self._masks)

    @property
    def by_stamp(self) -> bool:
        return isinstance(next(iter(self._masks), None), int)

    def has(self, frame: Frame | Seen) -> bool:
        return frame.stamp in self._masks or frame.name in self._masks

    def find(self, frame: Seen, label_set: LabelSet) -> Mask | None:
        stored = self._masks.get(frame.stamp) or self._masks.get(frame.name)
        if stored is None or stored.read is None:
            return None
        mask = stored.read()
        check_same_size(mask, frame.size, stored.origin)
        label_set.check(mask, stored.origin)
        return mask


class ArrivedMasks(StoredMasks):
    """The messages of a topic."""

    def __init__(self, topic: str) -> None:
        super().__init__(topic, {})
        self.arrivals: dict[int, int] = {}  # the time of each stamp, in order of arrival
        self._shelf = Shelf()

    def add(self, stamp: int, time: int, mask: Mask) -> None:
        check_stamp(stamp, self.arrivals, self.origin)
        origin = f"the message at {stamp_text(stamp)} on {self.origin}"
        self._masks[stamp] = StoredLabel(origin, self._shelf.put(mask))
        self.arrivals[stamp] = time

    def read(self, stamp: int) -> Mask:
        read = self._masks[stamp].read
        assert read
        return read()


def check_stamp(stamp: int, earlier: Container[int], origin: str) -> None:
    if stamp == 0 or stamp in earlier:
        fault = f"repeats the stamp {stamp_text(stamp)}" if stamp else "has a zero stamp"
        raise InputError(
            f"{origin} {fault}, so its images cannot be paired; "
            "record them with a header stamp of their own each"
        )


def read_topic(bag: "Bag", topic: str, option: str) -> ArrivedMasks:
    bag.require_image_topic(topic, option)
    masks = ArrivedMasks(topic)
    for message, time in bag.messages(topic):
        try:
            mask = decode_mask(message)
        except InputError as error:
            raise InputError(f"a message on {topic} cannot be scored: {error}") from error
        masks.add(stamp_of(message), time, mask)
    return masks


def recorded_label_set(bag: "Bag", topic: str) -> LabelSet | None:
    """What `pack` or `segment` wrote beside the topic."""
    beside = topic + LABEL_SET_SUFFIX
    text = next((getattr(message, "data", None) for message, _ in bag.messages(beside)), None)
    return LabelSet.from_text(text, beside) if isinstance(text, str) else None


def read_folder(folder: Path, *, by_stamp: bool) -> StoredMasks:
    paths = files_by_name(folder)
    for path in paths.values():
        if path.suffix.lower() in (".jpg", ".jpeg"):
            raise InputError(f"{path} is a JPEG, which blurs class ids; save labels as PNG")
    if not paths:
        raise InputError(f"{folder} holds no images; give the folder of label PNGs")
    labels = grey_labels(paths)
    if not by_stamp:
        return StoredMasks(str(folder), labels)
    stamps: dict[int, StoredLabel] = {}
    for name, path in paths.items():
        if not re.fullmatch(r"[0-9]+(\.[0-9]{1,9})?", path.stem):
            raise InputError(
                f"{path} is not named by a header stamp; name labels for a bag as in "
                "1700000000.250000000.png, or in whole nanoseconds"
            )
        stamp = int(Decimal(path.stem) * NANOSECONDS) if "." in path.stem else int(path.stem)
        check_stamp(stamp, stamps, str(folder))
        stamps[stamp] = labels[name]
    return StoredMasks(str(folder), stamps)
