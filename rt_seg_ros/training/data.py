"""The frames of a run: several sets, each in its own classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rt_seg_ros.sources.datasets.dataset import LabelledFrames


@dataclass(frozen=True)
class FrameSet:
    name: str
    credit: str
    training: LabelledFrames
    validation: LabelledFrames  # never trained on
    share: float = 1  # of the crops, against the other sets' shares
    enlarge: float = 1  # by how much small frames may be enlarged
    model_labelled: bool = False
    features: Sequence[Any] = ()  # a teacher's, as rows x columns x channels per training frame


def credits(sets: Sequence[FrameSet]) -> str:
    return " | ".join(dict.fromkeys(each.credit for each in sets))
