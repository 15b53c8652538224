"""What is scored: footage, and its labels if it has any."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.settings import LABEL_TOPIC
from rt_seg_ros.evaluation.mask_stores import (
    StoredMasks,
    check_stamp,
    read_folder,
    read_topic,
    recorded_label_set,
)
from rt_seg_ros.sources.datasets.dataset import Dataset
from rt_seg_ros.sources.datasets.layouts import is_dataset, open_dataset
from rt_seg_ros.sources.footage import Footage, Frame
from rt_seg_ros.sources.opening import open_footage

if TYPE_CHECKING:
    from rt_seg_ros.sources.bag import Bag


@dataclass(frozen=True)
class FootageToScore:
    path: Path
    footage: Footage
    bag: "Bag | None" = None
    labels: StoredMasks | None = None
    declared_label_set: LabelSet | None = None  # by the data set's layout, or by `pack`
    boxed: Dataset | None = None  # the data set, if it has boxes

    @property
    def may_be_stills(self) -> bool:
        """Whether it is a folder, a data set, or a bag packed from one."""
        return not self.footage.is_video or self.declared_label_set is not None

    def frames_to_pair(self) -> Iterator[Frame]:
        stamps: set[int] = set()
        for frame in self.footage:
            check_stamp(frame.stamp, stamps, "the camera")
            stamps.add(frame.stamp)
            yield frame


def open_footage_to_score(
    path: Path,
    *,
    split: str,
    camera_topic: str | None,
    labels: str | None,
    bit_depth: int,
    mask_topic: str | None = None,
) -> FootageToScore:
    """`labels` is a folder, or a topic of the bag."""
    if is_dataset(path):
        if labels or camera_topic:
            option = "--labels" if labels else "--camera-topic"
            raise SettingError(f"{path} is a data set with labels of its own; drop {option}")
        dataset = open_dataset(path, split, whole=True, bit_depth=bit_depth)
        painted = {name: each for name, each in dataset.labels.items() if each.read}
        masks = StoredMasks(str(path), painted) if painted else None
        boxed = dataset if dataset.has_boxes else None
        return FootageToScore(path, dataset, None, masks, dataset.label_set, boxed)

    folder = Path(labels).expanduser() if labels else None
    others = [topic for topic in (labels, mask_topic) if topic]
    footage = open_footage(
        path, camera_topic=camera_topic, other_topics=others, excluding=folder, bit_depth=bit_depth
    )
    bag: Bag | None = getattr(footage, "bag", None)
    if folder and folder.is_dir() and not (bag and labels in bag.types):
        return FootageToScore(path, footage, bag, read_folder(folder, by_stamp=bag is not None))
    if bag and (labels or LABEL_TOPIC in bag.image_topics):
        topic = labels or LABEL_TOPIC
        masks = read_topic(bag, topic, "--labels")
        return FootageToScore(path, footage, bag, masks, recorded_label_set(bag, topic))
    if labels:
        raise InputError(f"--labels {labels} is not a folder; give the folder of label PNGs")
    return FootageToScore(path, footage, bag)
