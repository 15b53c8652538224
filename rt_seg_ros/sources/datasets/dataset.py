"""Labelled frames. `layouts` finds their files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import read_mask, read_rgb
from rt_seg_ros.sources.footage import Footage, Frame

Files = dict[str, Path]  # by the name that an image and its label share

_BYTES_IN_MEMORY = 1 << 30  # of a split; the rest is read whenever it is needed
_FAULTS_NAMED = 20


@dataclass(frozen=True)
class LabelledFrames:
    images: Sequence[Rgb]
    labels: Sequence[Mask]  # class ids
    classes: Classes


class Dataset(Footage):
    is_video = False

    def __init__(
        self,
        images: Files,
        labels: Files,
        label_set: LabelSet,
        credit: str,
        read_values: Callable[[Path], Mask] = read_mask,
    ) -> None:
        self._images, self.labels = images, labels
        self.label_set, self.credit, self.read_values = label_set, credit, read_values
        self.count = len(images)

    def _read(self) -> Iterator[Frame]:
        for index, name in enumerate(sorted(self._images)):
            yield self._numbered(index, read_rgb(self._images[name]), name)

    def pairs(self) -> Iterator[tuple[Frame, Mask]]:
        """Each frame with its class ids. Every file must have its partner."""
        _raise_all(self._unpaired())
        for frame in self:
            yield frame, self._label_for(frame.rgb, frame.name)

    def load(self, bytes_in_memory: int = _BYTES_IN_MEMORY) -> LabelledFrames:
        """Reads every file, and names all that are faulty."""
        names, faults = sorted(self._images.keys() & self.labels.keys()), self._unpaired()
        images = _PartlyInMemory(names, lambda name: read_rgb(self._images[name]))
        labels = _PartlyInMemory(names, self._class_ids)
        for name in tqdm(names, "Checking", unit="frame", leave=False, delay=5):
            try:
                image = read_rgb(self._images[name])
                label = self._label_for(image, name)
            except InputError as error:
                faults.append(str(error))
                continue
            if (bytes_in_memory := bytes_in_memory - image.nbytes - label.nbytes) >= 0:
                images.kept[name], labels.kept[name] = image, label
        _raise_all(faults)
        return LabelledFrames(images, labels, self.label_set.classes)

    def _unpaired(self) -> list[str]:
        files = self._images | self.labels
        return [
            f"{files[name]} has no partner; add its image or label, or remove it"
            for name in sorted(self._images.keys() ^ self.labels.keys())
        ]

    def _label_for(self, image: Rgb, name: str) -> Mask:
        label = self._class_ids(name)
        check_same_size(label, image, self.labels[name])
        return label

    def _class_ids(self, name: str) -> Mask:
        values = self.read_values(self.labels[name])
        self.label_set.check(values, self.labels[name])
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


def check_same_size(mask: Mask, image: Rgb, origin: object) -> None:
    if Size.of(mask) != Size.of(image):
        raise InputError(
            f"{origin} is {Size.of(mask)} but its image is {Size.of(image)}; give both one size"
        )


def _raise_all(faults: list[str]) -> None:
    if faults:
        unnamed = len(faults) - _FAULTS_NAMED
        more = [f"and {unnamed} more faulty files"] if unnamed > 0 else []
        raise InputError("\n".join(faults[:_FAULTS_NAMED] + more))
