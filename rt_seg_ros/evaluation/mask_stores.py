"""Labels and masks on disk, found by frame. So they may come in any order, and take no memory."""

import re
import tempfile
from collections.abc import Callable, Container
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.stamps import NANOSECONDS, stamp_of, stamp_text
from rt_seg_ros.core.topics import LABEL_SET_SUFFIX
from rt_seg_ros.images.files import read_mask, write_image
from rt_seg_ros.images.messages import decode_mask
from rt_seg_ros.sources.datasets.dataset import check_same_size
from rt_seg_ros.sources.files import find_images
from rt_seg_ros.sources.footage import Frame

if TYPE_CHECKING:
    from rt_seg_ros.sources.bag import Bag


class MaskFiles:
    """Keyed by the frames' names, or by their stamps."""

    def __init__(
        self,
        origin: str,
        paths: "dict[str, Path] | dict[int, Path]",
        read_values: Callable[[Path], Mask] = read_mask,
    ) -> None:
        self.origin, self._read_values = origin, read_values
        self._paths: dict[str | int, Path] = dict(paths.items())

    def __len__(self) -> int:
        return len(self._paths)

    def find(self, frame: Frame, label_set: LabelSet) -> Mask | None:
        path = self._paths.get(frame.stamp) or self._paths.get(frame.name)
        if path is None:
            return None
        mask, origin = self._read_values(path), f"{path.name} of {self.origin}"
        check_same_size(mask, frame.rgb, origin)
        label_set.check(mask, origin)
        return mask


class ArrivedMasks(MaskFiles):
    """The messages of a topic, kept in a temporary folder."""

    def __init__(self, topic: str) -> None:
        super().__init__(topic, {})
        self.arrivals: dict[int, int] = {}  # the time of each stamp, in order of arrival
        self._folder = tempfile.TemporaryDirectory(prefix="rt_seg_masks")

    def add(self, stamp: int, time: int, mask: Mask) -> None:
        check_stamp(stamp, self.arrivals, self.origin)
        self._paths[stamp] = Path(self._folder.name) / f"{stamp_text(stamp)}.png"
        write_image(self._paths[stamp], mask)
        self.arrivals[stamp] = time

    def read(self, stamp: int) -> Mask:
        return read_mask(self._paths[stamp])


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


def recorded_label_set(bag: "Bag", topic: str) -> str | None:
    """What `pack` or `segment` wrote beside the topic."""
    return next((getattr(m, "data", None) for m, _ in bag.messages(topic + LABEL_SET_SUFFIX)), None)


def read_folder(folder: Path, *, by_stamp: bool) -> MaskFiles:
    paths = find_images(folder, None)
    for path in paths:
        if path.suffix.lower() in (".jpg", ".jpeg"):
            raise InputError(f"{path} is a JPEG, which blurs class ids; save labels as PNG")
    if not by_stamp:
        names = {path.relative_to(folder).with_suffix("").as_posix(): path for path in paths}
        return MaskFiles(str(folder), names)
    stamps: dict[int, Path] = {}
    for path in paths:
        if not re.fullmatch(r"[0-9]+(\.[0-9]{1,9})?", path.stem):
            raise InputError(
                f"{path} is not named by a header stamp; name labels for a bag as in "
                "1700000000.250000000.png, or in whole nanoseconds"
            )
        stamp = int(Decimal(path.stem) * NANOSECONDS) if "." in path.stem else int(path.stem)
        check_stamp(stamp, stamps, str(folder))
        stamps[stamp] = path
    return MaskFiles(str(folder), stamps)
