"""Labelled frames. `layouts` finds their files."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED, Classes
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.bit_depth import BitDepth
from rt_seg_ros.images.files import decode_rgb
from rt_seg_ros.sources.datasets.contents import Contents, in_natural_order
from rt_seg_ros.sources.footage import Footage, Frame

_BYTES_IN_MEMORY = 1 << 30  # of a split; the rest is read whenever it is needed
_FAULTS_NAMED = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledFrames:
    images: Sequence[Rgb]
    labels: Sequence[Mask]  # class ids
    classes: Classes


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
        self.label_set, self.credit = contents.label_set, contents.credit
        self._is_export = contents.is_export
        self.count, self.names = len(self._images), list(self._images)
        self.files = [each for each in self._images.values() if isinstance(each, Path)]
        self._depths: dict[Path, BitDepth] = defaultdict(partial(BitDepth, bit_depth))  # by folder

    def _read(self) -> Iterator[Frame]:
        return self._read_only(range(self.count))

    def _read_only(self, numbers: Sequence[int]) -> Iterator[Frame]:
        for index in numbers:
            name = self.names[index]
            try:
                rgb = self._image(name)
            except (InputError, OSError) as error:
                self._skip(error)
            else:
                yield self._numbered(index, rgb, name)

    def pairs(self) -> Iterator[tuple[Frame, Mask]]:
        """Each frame with its class ids. Every file must have its partner."""
        _raise_all(self._unpaired())
        for frame in self:
            if frame.name in self.labels:
                yield frame, self._label_for(frame.rgb, frame.name)
            else:
                yield frame, np.full(frame.rgb.shape[:2], UNLABELLED, np.uint8)

    def load(
        self, bytes_in_memory: int = _BYTES_IN_MEMORY, leave_out: Collection[str] = ()
    ) -> LabelledFrames:
        """Reads every file, and names all that are faulty."""
        if len(self.label_set.classes) < 2:
            raise InputError(
                f"{self.label_set.name} has fewer than two classes, and undrawn pixels are "
                "unlabelled; add a class named background in the labelling tool"
            )
        paired, faults = self._images.keys() & self.labels.keys(), self._unpaired()
        names = sorted(paired - {*leave_out})
        if len(names) < len(paired):
            log.info("Leaving out %d frames that leave_out names", len(paired) - len(names))
        images = _PartlyInMemory(names, self._image)
        labels = _PartlyInMemory(names, self._class_ids)
        for name in tqdm(names, "Checking", unit="frame", leave=False, delay=5):
            try:
                image = self._image(name)
                label = self._label_for(image, name)
            except (InputError, OSError) as error:
                faults.append(str(error))
                continue
            if (bytes_in_memory := bytes_in_memory - image.nbytes - label.nbytes) >= 0:
                images.kept[name], labels.kept[name] = image, label
        _raise_all(faults)
        if undrawn := len(self._images) - len(paired):
            log.info("Leaving out %d images on which nothing is drawn", undrawn)
        return LabelledFrames(images, labels, self.label_set.classes)

    def _unpaired(self) -> list[str]:
        alone = [each.origin for name, each in self.labels.items() if name not in self._images]
        if not self._is_export:
            alone += [str(each) for name, each in self._images.items() if name not in self.labels]
        return [f"{each} has no partner; add its image or label, or remove it" for each in alone]

    def _image(self, name: str) -> Rgb:
        file = self._images[name]
        return decode_rgb(file.read_bytes(), file, self._depths[Path(name).parent])

    def _label_for(self, image: Rgb, name: str) -> Mask:
        label = self._class_ids(name)
        check_same_size(label, Size.of(image), self.labels[name].origin)
        return label

    def _class_ids(self, name: str) -> Mask:
        values = self.labels[name].read()
        self.label_set.check(values, self.labels[name].origin)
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
