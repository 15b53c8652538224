"""CamVid in the 11-class form of the SegNet tutorial: `<split>/` beside `<split>annot/`."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rt_seg_ros.arrays import Mask, Rgb, Size
from rt_seg_ros.classes import CAMVID, UNLABELLED, Classes
from rt_seg_ros.errors import InputError
from rt_seg_ros.images.files import read_image, read_rgb

CREDIT = "CamVid, labelled by Brostow, Fauqueur and Cipolla (Cambridge); CC BY-NC 4.0"

# By CamVid label value. The next value, 11, is void.
_NAMES = "sky building pole road sidewalk vegetation traffic_sign fence car person rider".split()  # noqa: SIM905
_IDS = {each.name: each.id for each in CAMVID}
_TRAIN_IDS = np.array([*(_IDS[name] for name in _NAMES), UNLABELLED], np.uint8)


@dataclass(frozen=True)
class LabelledFrames:
    images: list[Rgb]
    labels: list[Mask]  # class ids
    classes: Classes


def read_camvid(root: Path, split: str) -> LabelledFrames:
    images, labels = [], []
    for image_path, label_path in _pairs(root / split, root / f"{split}annot"):
        image, label = read_rgb(image_path), read_image(label_path, cv2.IMREAD_UNCHANGED)
        if Size.of(label) != Size.of(image):
            raise InputError(
                f"{label_path} is {Size.of(label)} but its image is {Size.of(image)}; "
                "give both one size"
            )
        if label.ndim != 2 or label.max() >= len(_TRAIN_IDS):
            raise InputError(f"{label_path} is no CamVid label; use a grey PNG of values 0 to 11")
        images.append(image)
        labels.append(_TRAIN_IDS[label])
    return LabelledFrames(images, labels, CAMVID)


def _pairs(image_folder: Path, label_folder: Path) -> list[tuple[Path, Path]]:
    images, labels = (
        {path.stem: path for path in folder.glob("[!.]*") if path.suffix in (".png", ".jpg")}
        for folder in (image_folder, label_folder)
    )
    if not images:
        raise InputError(
            f"no images in {image_folder}; --data must hold train/, trainannot/, val/ and valannot/"
        )
    for stem in sorted(images.keys() ^ labels.keys()):
        found, folder = (images, label_folder) if stem in images else (labels, image_folder)
        raise InputError(f"{found[stem]} has no partner in {folder}; add one or remove it")
    return [(images[stem], labels[stem]) for stem in sorted(images)]
