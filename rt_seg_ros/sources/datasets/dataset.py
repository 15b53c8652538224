"""Labelled frames. `layouts` finds their files."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import UNLABELLED, Classes
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.bit_depth import BitDepth
from rt_seg_ros.images.files import as_a_camera_sends, decode_rgb, exif_orientation, upright
from rt_seg_ros.sources.datasets.contents import (
    Contents,
    EmbeddedImage,
    in_natural_order,
    upright_size,
)
from rt_seg_ros.sources.footage import Footage, Frame

_BYTES_IN_MEMORY = 1 << 30  # of a split; the rest is read whenever it is needed
_BYTES_IN_MEMORY_WITH_BOXES = 256 << 20  # such sets are large, so keeping frames gains little
_FAULTS_NAMED = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledFrames:
    images: Sequence[Rgb]
    labels: Sequence[Mask]  # class ids
    classes: Classes
    boxes: Sequence[Sequence[Box]] = ()  # of each frame, if the set has boxes


class Dataset(Footage):
    """The images and labels of one split."""

    is_video = False
    count: int
    names: list[str]

    def __init__(self, contents: Contents, names: set[str], bit_depth: int = 0) -> None:
        folders = [f"{each}/" for each, members in contents.subsets.items() if names <= members]
        short = {name: name.removeprefix(folders[0]) if folders else name for name in names}
        ordered = in_natural_order(names)
        self._images = {short[n]: contents.images[n] for n in ordered if n in contents.images}
        self.labels = {short[n]: contents.labels[n] for n in ordered if n in contents.labels}
        for name, stored in self.labels.items():
            if stored.read and name in self._images:
                read = partial(_upright_label, stored.read, self._images[name], contents.is_export)
                self.labels[name] = stored._replace(read=read)
        self.label_set, self.credit = contents.label_set, contents.credit
        self.has_boxes = any(each.boxes for each in self.labels.values())
        self.has_masks = any(each.read for each in self.labels.values())
        self.all_boxed, self._is_export = contents.all_boxed, contents.is_export
        self.count, self.names = len(self._images), list(self._images)
        self.files = [each for each in self._images.values() if isinstance(each, Path)]
        self._depths: dict[Path, BitDepth] = defaultdict(partial(BitDepth, bit_depth))  # by folder

    def _read(self) -> Iterator[Frame]:
        return self._read_only(range(self.count))

    def _read_only(self, numbers: Sequence[int]) -> Iterator[Frame]:
        for index in numbers:
            file = self._images[name := self.names[index]]
            try:
                rgb = self._image(name, data := file.read_bytes())
            except (InputError, OSError) as error:
                self._skip(error)
            else:
                pixels = as_a_camera_sends(data, rgb, file)
                yield self._numbered(index, rgb, name)._replace(pixels=pixels)

    def pairs(self) -> Iterator[tuple[Frame, Mask]]:
        """Each frame with its class ids. Every file must have its partner."""
        _raise_all(self._unpaired())
        for frame in self:
            yield frame, self._label(frame.name, Size.of(frame.rgb))

    def boxes(self, name: str, size: Size) -> list[Box]:
        """Of a frame of this size, cut to it."""
        read = self.labels[name].boxes if name in self.labels else None
        boxes = []
        for value, left, top, right, bottom in read(size) if read else ():
            left, right = max(left, 0.0), min(right, float(size.width))
            top, bottom = max(top, 0.0), min(bottom, float(size.height))
            if (meaning := self.label_set.meanings[value]) and left < right and top < bottom:
                boxes.append(Box(meaning.id, left, top, right, bottom))
        return boxes

    def load(
        self, bytes_in_memory: int = _BYTES_IN_MEMORY, leave_out: Collection[str] = ()
    ) -> LabelledFrames:
        """Reads every file, and names all that are faulty."""
        paired, faults = self._images.keys() & self.labels.keys(), self._unpaired()
        names = sorted(paired - {*leave_out})
        if len(names) < len(paired):
            log.info("Leaving out %d frames that leave_out names", len(paired) - len(names))
        images = _PartlyInMemory(names, self._image)
        sizes: dict[str, Size] = {}
        labels = _PartlyInMemory(names, lambda name: self._label(name, sizes[name]))
        boxes = []
        if self.has_boxes:
            bytes_in_memory = min(bytes_in_memory, _BYTES_IN_MEMORY_WITH_BOXES)
        for name in tqdm(names, "Checking", unit="frame", leave=False, delay=5):
            try:
                is_decoded = bytes_in_memory > 0 or not self.has_boxes
                image = self._image(name) if is_decoded else None
                size = upright_size(self._images[name]) if image is None else Size.of(image)
                sizes[name] = size
                boxes.append(self.boxes(name, size))
                label = self._label(name, size) if self.labels[name].read else None
            except (InputError, OSError) as error:
                faults.append(str(error))
                continue
            for store, array in ((images, image), (labels, None if self.has_boxes else label)):
                if array is not None and (bytes_in_memory := bytes_in_memory - array.nbytes) >= 0:
                    store.kept[name] = array
        _raise_all(faults)
        if undrawn := len(self._images) - len(paired):
            log.info("Leaving out %d images on which nothing is drawn", undrawn)
        return LabelledFrames(
            images, labels, self.label_set.classes, boxes if self.has_boxes else ()
        )

    def _unpaired(self) -> list[str]:
        alone = [each.origin for name, each in self.labels.items() if name not in self._images]
        if not self._is_export:
            alone += [str(each) for name, each in self._images.items() if name not in self.labels]
        return [f"{each} has no partner; add its image or label, or remove it" for each in alone]

    def _image(self, name: str, data: bytes = b"") -> Rgb:
        file = self._images[name]
        return decode_rgb(data or file.read_bytes(), file, self._depths[Path(name).parent])

    def _label(self, name: str, size: Size) -> Mask:
        stored = self.labels.get(name)
        if stored is None or stored.read is None:
            return np.full(size.shape, UNLABELLED, np.uint8)
        values = stored.read()
        self.label_set.check(values, stored.origin)
        check_same_size(values, size, stored.origin)
        return self.label_set.class_ids(values)


class _PartlyInMemory(Sequence[Any]):
    def __init__(self, names: list[str], read: Callable[[str], Any]) -> None:
        self._names, self._read = names, read
        self.kept: dict[str, Any] = {}

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, index: Any) -> Any:
        name = self._names[int(index)]
        return self.kept[name] if name in self.kept else self._read(name)


def _upright_label(read: Callable[[], Mask], image: Path | EmbeddedImage, is_export: bool) -> Mask:
    """A label in the shape of the stored photo was made without its EXIF rotation."""
    values, orientation = read(), exif_orientation(image.read_bytes())
    if orientation == 1:
        return values
    size = upright_size(image)
    if orientation > 4 and size.width != size.height:
        return upright(values, orientation) if values.shape == size else values
    if not is_export:  # the labelling tools show a photo upright
        _warn_of_rotation(str(image))
    return values


@cache
def _warn_of_rotation(image: str) -> None:
    log.warning(
        "%s has an EXIF rotation that keeps its shape. Its mask is taken to be of the upright "
        "photo; if it is not, remove that tag",
        image,
    )


def check_same_size(mask: Mask, image_size: Size, origin: object) -> None:
    if Size.of(mask) != image_size:
        raise InputError(
            f"{origin} is {Size.of(mask)} but its image is {image_size}; give both one size"
        )


def _raise_all(faults: list[str]) -> None:
    if faults:
        unnamed = len(faults) - _FAULTS_NAMED
        more = [f"and {unnamed} more faulty files"] if unnamed > 0 else []
        raise InputError("\n".join(faults[:_FAULTS_NAMED] + more))
