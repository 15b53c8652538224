"""The few frames on which every candidate is timed and scored."""

import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.evaluation.footage_to_score import FootageToScore
from rt_seg_ros.images.blindness import blindness
from rt_seg_ros.images.view import cropped
from rt_seg_ros.sources.footage import Footage, Frame

_FRAMES = 24
_SECONDS_TO_FIND_LABELS = 45


class Sample(Footage):
    is_video = False
    count: int

    def __init__(self, frames: list[Frame], of: Footage) -> None:
        self.frames, self.count, self.damage = frames, len(frames), of.damage
        self.topic, self.credit = getattr(of, "topic", None), getattr(of, "credit", None)

    def _read(self) -> Iterator[Frame]:
        return iter(self.frames)


def sample_of(drive: FootageToScore, crop_bottom: float) -> Sample:
    """Frames from all over the drive; labelled ones, if it has labels."""
    labels = drive.labels
    frames = list(drive.footage.sample(_FRAMES))
    if labels and not all(map(labels.has, frames)):
        frames = _labelled_frames(drive)
    frames = [each for each in frames if not blindness(cropped(each.rgb, crop_bottom))]
    if not frames:
        wanted = "has both a label and a usable picture" if labels else "has a usable picture"
        raise InputError(f"no sampled frame of {drive.path} {wanted}; see `rt-seg eval` on it")
    # In this order, the first few already span the drive.
    return Sample([*frames[::4], *frames[2::4], *frames[1::2]], drive.footage)


def usual_size(sample: Sample, crop_bottom: float) -> Size:
    """Of what the network is shown."""
    sizes = Counter(Size.of(cropped(each.rgb, crop_bottom)) for each in sample.frames)
    return sizes.most_common(1)[0][0]


def _labelled_frames(drive: FootageToScore) -> list[Frame]:
    assert drive.labels
    deadline = time.monotonic() + _SECONDS_TO_FIND_LABELS
    spacing = -(-len(drive.labels) // _FRAMES)
    in_time = takewhile(lambda _: time.monotonic() < deadline, drive.footage)
    return list(islice(filter(drive.labels.has, in_time), 0, None, spacing))
