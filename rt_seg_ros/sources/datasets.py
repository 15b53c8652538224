"""Labelled data sets. Their layout says which ids their labels use."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rt_seg_ros.arrays import Mask, Rgb, Size
from rt_seg_ros.classes import Classes
from rt_seg_ros.errors import InputError
from rt_seg_ros.images.files import read_mask, read_rgb
from rt_seg_ros.sources.files import IMAGE_SUFFIXES
from rt_seg_ros.sources.footage import Footage, Frame
from rt_seg_ros.sources.label_sets import LABEL_SETS, LabelSet

_CAMVID_CREDIT = "CamVid, labelled by Brostow, Fauqueur and Cipolla (Cambridge); CC BY-NC 4.0"
_CITYSCAPES_CREDIT = "Cityscapes, by Cordts et al.; for non-commercial use"

Files = dict[str, Path]  # by the name that an image and its label share


@dataclass(frozen=True)
class LabelledFrames:
    images: list[Rgb]
    labels: list[Mask]  # class ids
    classes: Classes


class Dataset(Footage):
    is_video = False

    def __init__(self, images: Files, labels: Files, label_set: LabelSet, credit: str) -> None:
        self._images, self.labels = images, labels
        self.label_set, self.credit = label_set, credit
        self.count = len(images)

    def _read(self) -> Iterator[Frame]:
        for index, name in enumerate(sorted(self._images)):
            yield self._numbered(index, read_rgb(self._images[name]), name)

    def pairs(self) -> Iterator[tuple[Frame, Mask]]:
        """Each frame with its class ids. Every file must have its partner."""
        for name in sorted(self._images.keys() ^ self.labels.keys()):
            single = (self._images | self.labels)[name]
            raise InputError(f"{single} has no partner; add its image or label, or remove it")
        for frame in self:
            path = self.labels[frame.name]
            label = read_mask(path)
            check_same_size(label, frame, path)
            self.label_set.check(label, path)
            yield frame, self.label_set.class_ids(label)

    def load(self) -> LabelledFrames:
        pairs = list(self.pairs())
        images, labels = [frame.rgb for frame, _ in pairs], [label for _, label in pairs]
        return LabelledFrames(images, labels, self.label_set.classes)


def check_same_size(mask: Mask, frame: Frame, origin: object) -> None:
    if Size.of(mask) != Size.of(frame.rgb):
        raise InputError(
            f"{origin} is {Size.of(mask)} but its image is {Size.of(frame.rgb)}; give both one size"
        )


def is_dataset(root: Path) -> bool:
    return (root / "leftImg8bit").is_dir() or any(root.glob("*annot"))


def open_dataset(root: Path, split: str) -> Dataset:
    dataset = _cityscapes(root, split) if (root / "leftImg8bit").is_dir() else _camvid(root, split)
    if not dataset.count or not dataset.labels:
        raise InputError(
            f"{root} has no labelled split {split!r}; it needs CamVid's {split}/ and "
            f"{split}annot/, or Cityscapes' leftImg8bit/{split}/ and gtFine/{split}/"
        )
    return dataset


def _camvid(root: Path, split: str) -> Dataset:
    """The 11-class form of the SegNet tutorial."""
    images, labels = (
        {path.stem: path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES}
        for folder in (root / split, root / f"{split}annot")
    )
    return Dataset(images, labels, LABEL_SETS["camvid"], _CAMVID_CREDIT)


def _cityscapes(root: Path, split: str) -> Dataset:
    def files(folder: str, ending: str) -> Files:
        paths = (root / folder / split).glob(f"*/[!.]*{ending}")
        return {path.name.removesuffix(ending): path for path in paths}

    labels, label_set = files("gtFine", "_gtFine_labelIds.png"), "cityscapes"
    if not labels:
        labels, label_set = files("gtFine", "_gtFine_labelTrainIds.png"), "train_ids"
    images = files("leftImg8bit", "_leftImg8bit.png")
    return Dataset(images, labels, LABEL_SETS[label_set], _CITYSCAPES_CREDIT)
