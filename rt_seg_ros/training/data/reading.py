"""From the `data` of a recipe to sets of frames."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.dataset import Dataset
from rt_seg_ros.sources.datasets.layouts import is_dataset, open_dataset
from rt_seg_ros.sources.footage import Footage, spread_sample
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.sources.varied import varied_frames
from rt_seg_ros.training.data.sets import (
    FrameSet,
    Images,
    Sight,
    digest,
    digest_of_labelled,
    subset,
)
from rt_seg_ros.training.recipe import DataEntry, Recipe
from rt_seg_ros.training.teaching.lessons import model_labelled
from rt_seg_ros.training.teaching.teacher import Teacher

_FOOTAGE_FRAMES = 1000
_KEPT_PIXELS = 10**6  # of a frame, unless the recipe trains on more
_HELD_OUT_AT_MOST = 16
_FRAMES_THAT_IDENTIFY = 12

log = logging.getLogger(__name__)


def read_sets(recipe: Recipe, root: Path, teacher: Teacher | None) -> list[FrameSet]:
    sets, unknown = [], set(recipe.leave_out)
    for entry in recipe.data:
        path = root / entry.path
        if teacher is None or is_dataset(path):
            dataset = open_dataset(path, "train")
            unknown -= set(dataset.names)
            sets.append(labelled_set(dataset, path, entry, recipe.leave_out))
        else:
            footage = open_footage(path)
            images = pick_frames(footage, _FOOTAGE_FRAMES, recipe)
            found = footage_set(images, path, entry, teacher, recipe.teacher_confidence)
            sets.append(replace(found, identity=footage_identity(footage)))
    if unknown:
        log.warning(
            "%d names in leave_out match no training frame, such as %s; give them no suffix",
            len(unknown),
            min(unknown),
        )
    return sets


def labelled_set(
    dataset: Dataset, path: Path, entry: DataEntry, leave_out: Collection[str] = ()
) -> FrameSet:
    """`dataset` is the training split of `path`."""
    frames = dataset.load(leave_out=leave_out)
    frames = replace(frames, images=Images.of(frames.images))
    return FrameSet(
        path.resolve().name,
        entry.credit or dataset.credit,
        frames,
        open_dataset(path, "val").load(),
        entry.share,
        Sight(entry.enlarge, entry.teacher_pixels),
        has_masks=dataset.has_masks,
        all_boxed=entry.all_boxed or dataset.all_boxed,
        identity=digest_of_labelled(frames),
    )


def without_boxes(frame_set: FrameSet) -> FrameSet:
    """For a run without a teacher."""
    if frame_set.training.boxes:
        log.warning("Leaving out the boxes of %s, as only a teacher can use them", frame_set.name)
    splits = replace(frame_set.training, boxes=()), replace(frame_set.validation, boxes=())
    return replace(frame_set, training=splits[0], validation=splits[1])


def richest(frame_set: FrameSet, count: int) -> FrameSet:
    """At most `count` training frames: those with the rarest boxes, or else from all over."""
    frames = frame_set.training
    if len(frames.images) <= count:
        return frame_set
    log.info("A head learns from %d of the frames of %s", count, frame_set.name)
    chosen = np.linspace(0, len(frames.images) - 1, count).astype(int)
    if frames.boxes:
        totals = Counter(box.class_id for boxes in frames.boxes for box in boxes)
        worths = [sum(1 / totals[x] for x in {b.class_id for b in each}) for each in frames.boxes]
        worths += np.isin(range(len(worths)), chosen[::3]) * max(worths)  # some ordinary ones
        chosen = np.sort(np.argsort(worths, kind="stable")[-count:])
    return replace(frame_set, training=subset(frames, chosen.tolist()))


def footage_identity(footage: Footage) -> str:
    """The same however many frames a run has the time to use."""
    return digest(footage.count, *spread_sample(footage, _FRAMES_THAT_IDENTIFY))


def pick_frames(footage: Footage, count: int, recipe: Recipe) -> list[Rgb]:
    """Varied ones, shrunk so that they fit in memory."""

    def shrunk(rgb: Rgb) -> Rgb:
        scale = math.sqrt(max(_KEPT_PIXELS, recipe.frame_pixels) / math.prod(Size.of(rgb)))
        return rgb if scale >= 1 else cv2.resize(rgb, None, fx=scale, fy=scale)

    return [shrunk(frame.rgb) for frame in varied_frames(footage, count)]


def footage_set(
    images: Sequence[Rgb], path: Path, entry: DataEntry, teacher: Teacher, confidence: float
) -> FrameSet:
    """The last tenth is held out. Not a random one: neighbouring frames are near copies."""
    if len(images) < 2:
        raise SettingError(f"{path} has fewer than two different frames; give more footage")
    kept = len(images) - min(math.ceil(len(images) / 10), _HELD_OUT_AT_MOST)
    sight = Sight(entry.enlarge, entry.teacher_pixels)
    training = model_labelled(images[:kept], teacher, sight, confidence)
    if all((label == UNLABELLED).all() for label in training.labels):
        raise SettingError(f"the teacher is sure of nothing in {path}; choose another teacher")
    name, validation = path.resolve().name, model_labelled(images[kept:], teacher, sight, 0)
    credit = entry.credit or f"{name}, model-labelled"
    return FrameSet(name, credit, training, validation, entry.share, sight, model_labelled=True)
