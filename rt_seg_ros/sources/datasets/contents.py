"""What a layout's reader finds in a folder, and which of it belongs to a split."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import decode_rgb, exif_orientation, read_mask
from rt_seg_ros.sources.files import find_images, natural_order

_HELD_OUT = 10  # one part in so many, where there is no validation split
_SPLIT = re.compile(r"(train|val|test)(?:ing|id|idation)?\d*")
_NO_SUBSET = "default"  # as CVAT calls it
_LAST_BYTES = (b"\xff\xd9", b"IEND\xaeB`\x82")  # of a whole JPEG and PNG

log = logging.getLogger(__name__)


class EmbeddedImage(NamedTuple):
    """An image file's bytes inside another file."""

    inside: Path
    read_bytes: Callable[[], bytes]

    def __str__(self) -> str:
        return f"the image in {self.inside}"


class StoredLabel(NamedTuple):
    origin: str  # for messages
    read: Callable[[], Mask] | None  # values of the label set; None if there are only boxes
    boxes: Callable[[Size], list[Box]] | None = None  # for the image's size; with values as ids


@dataclass
class Contents:
    """An image and its label share a name. In a subset, names may start with the subset's."""

    label_set: LabelSet
    images: dict[str, Path | EmbeddedImage]
    labels: dict[str, StoredLabel]
    subsets: dict[str, set[str]] = field(default_factory=dict)
    credit: str = ""
    is_export: bool = False  # a labelling tool also exports the images that nobody drew on
    all_boxed: bool = False  # every object of its classes has a box

    def names_for_training(self, split: str) -> set[str]:
        """`train` and `val` never overlap."""
        training, validation = self._training_pool(), self._subset("val")
        if split_named(split) not in ("train", "val"):
            return self._subset(split)
        if not (training and validation):
            pool = training or validation or self._everything()
            # From the end, not at random: neighbouring frames of a drive are near copies.
            paired = in_natural_order(pool & self.images.keys() & self.labels.keys())
            validation = set(paired[-max(1, len(paired) // _HELD_OUT) :])
            training = pool - validation
        return training if split_named(split) == "train" else validation

    def names_for_scoring(self, split: str) -> set[str]:
        """Nothing is held out. Without `val`, the next best frames stand in for it."""
        if names := self._subset(split):
            return names
        if not any(map(split_named, self.subsets)):
            return self._everything() if split_named(split) in ("train", "val") else set()
        if split_named(split) == "train":
            return self._training_pool()
        if split_named(split) != "val":
            return set()
        other = "test" if self._subset("test") & self.labels.keys() else "train"
        log.warning("The data set has no split val, so its split %s is used", other)
        return self._subset(other)

    def say_what_is_left_out(self, used: set[str]) -> None:
        subset_of = {name: key for key, names in self.subsets.items() for name in names}
        counts = Counter(subset_of.get(name, "no subset") for name in self.labels.keys() - used)
        if counts:
            listing = ", ".join(f"{count} in {key}" for key, count in sorted(counts.items()))
            log.info("Leaving out the labelled frames of other subsets: %s", listing)

    def _everything(self) -> set[str]:
        return self.images.keys() | self.labels.keys()

    def _training_pool(self) -> set[str]:
        """Frames that were given no subset join `train`. One of another name may be meant for
        testing, so it is used only where there is no `train`."""
        others = self._everything() - self._subset("val") - self._subset("test")
        if not self._subset("train"):
            return others
        named = (names for key, names in self.subsets.items() if key != _NO_SUBSET)
        unassigned = (others & self.labels.keys()).difference(*named)
        return (self._subset("train") | unassigned) - self._subset("val")

    def _subset(self, split: str) -> set[str]:
        wanted = split_named(split) or split
        alike = [names for key, names in self.subsets.items() if wanted in (key, split_named(key))]
        return set().union(*alike)


def split_named(subset: str) -> str | None:
    """train, val or test, however a tool spells it."""
    match = _SPLIT.fullmatch(subset.lower())
    return match[1] if match else None


def top_folders(names: Iterable[str]) -> dict[str, set[str]]:
    folders: dict[str, set[str]] = {}
    for name in names:
        if "/" in name:
            folders.setdefault(name.partition("/")[0], set()).add(name)
    return folders


def in_natural_order(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: natural_order(Path(name)))


def upright_size(file: Path | EmbeddedImage) -> Size:
    """From the header alone, as a set may have ten thousand; unless the file ends oddly."""
    from PIL import Image

    data = file.read_bytes()
    if data.endswith(_LAST_BYTES):
        with suppress(Exception):  # whatever is wrong with it, the decoder will name it
            size = Size(*Image.open(BytesIO(data)).size)
            if max(size) <= MAX_FRAME_SIDE:
                return Size(*size.shape) if exif_orientation(data) > 4 else size
    return Size.of(decode_rgb(data, file))


def grey_labels(masks: dict[str, Path]) -> dict[str, StoredLabel]:
    return {name: StoredLabel(str(path), partial(read_mask, path)) for name, path in masks.items()}


def files_by_name(folder: Path) -> dict[str, Path]:
    """The image files under `folder`, by their relative paths without suffix."""
    return by_name(folder, find_images(folder) if any(folder.glob("[!.]*")) else ())


def by_name(folder: Path, paths: Iterable[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in paths:
        name = path.relative_to(folder).with_suffix("").as_posix()
        if files.setdefault(name, path) != path:
            raise InputError(f"{files[name]} and {path} share a name; rename or remove one")
    return files
