"""The frames of a run: several sets, each in its own classes."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.sources.datasets.dataset import LabelledFrames


class Sight(NamedTuple):
    """How large a set's frames are for a network that looks at them whole."""

    enlarge: float = 1  # by how much small frames may be enlarged
    pixels: int = 0  # for DINOv2, in place of its default input size


@dataclass(frozen=True)
class FrameSet:
    name: str
    credit: str
    training: LabelledFrames
    validation: LabelledFrames  # never trained on
    share: float = 1  # of the crops, against the other sets' shares
    sight: Sight = Sight()  # noqa: RUF009
    model_labelled: bool = False
    features: Sequence[Any] = ()  # DINOv2's, as rows x columns x channels per training frame
    has_masks: bool = True  # or only boxes
    all_boxed: bool = False  # every object of its classes has a box
    drawn: Classes = ()  # if a teacher has filled in the rest: the classes that were drawn
    identity: str = ""  # of the data, as it was read


class Lazy(Sequence[Any]):
    """Each item is made whenever it is needed, as all of them may not fit in memory."""

    def __init__(self, count: int, make: Callable[[int], Any]) -> None:
        self._count, self._make = count, make

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        return self._make(range(self._count)[int(index)])


class Images(Lazy):
    """Frames that are read only once to tell them apart."""

    @classmethod
    def of(cls, images: Sequence[Rgb]) -> "Images":
        return images if isinstance(images, cls) else cls(len(images), images.__getitem__)

    @cached_property
    def digests(self) -> list[str]:
        return [digest(rgb) for rgb in tqdm(self, "Reading", unit="frame", leave=False, delay=5)]


def digest(*things: Any) -> str:
    """Of arrays, and of anything else by its `repr`."""
    result = hashlib.sha256()
    for each in things:
        is_array = isinstance(each, np.ndarray)
        result.update(repr(each.shape if is_array else each).encode())
        result.update(np.ascontiguousarray(each).data if is_array else b"")
    return result.hexdigest()[:32]


def digest_of_labelled(frames: LabelledFrames) -> str:
    """The names and the order of the frames do not count."""
    boxes = frames.boxes or [()] * len(frames.images)
    parts = zip(Images.of(frames.images).digests, frames.labels, boxes, strict=True)
    each_frame = (digest(image, label, np.array(found, float)) for image, label, found in parts)
    return digest(sorted(each_frame), [(each.id, each.name) for each in frames.classes])


def subset(frames: LabelledFrames, indices: Sequence[int]) -> LabelledFrames:
    images = Images(len(indices), lambda n: frames.images[indices[n]])
    digests = Images.of(frames.images).digests
    images.digests = [digests[n] for n in indices]
    labels = Lazy(len(indices), lambda n: frames.labels[indices[n]])
    boxes = [frames.boxes[n] for n in indices] if frames.boxes else ()
    return replace(frames, images=images, labels=labels, boxes=boxes)


def credits(sets: Sequence[FrameSet]) -> str:
    return " | ".join(dict.fromkeys(each.credit for each in sets))
