"""From the `data` of a recipe to sets of frames."""

import logging
import math
from collections.abc import Collection, Sequence
from pathlib import Path

import cv2

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.layouts import is_dataset, open_dataset
from rt_seg_ros.sources.footage import Footage
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.sources.varied import varied_frames
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.recipe import DataEntry, Recipe
from rt_seg_ros.training.teachers.cache import Cache
from rt_seg_ros.training.teachers.kinds import Teacher
from rt_seg_ros.training.teachers.lessons import model_labelled

_FOOTAGE_FRAMES = 1000
_KEPT_PIXELS = 10**6  # of a frame, unless the recipe trains on more
_HELD_OUT_AT_MOST = 16

log = logging.getLogger(__name__)


def read_sets(recipe: Recipe, root: Path, teacher: Teacher | None, cache: Cache) -> list[FrameSet]:
    _warn_of_unknown_names(recipe, root)
    sets = []
    for entry in recipe.data:
        path = root / entry.path
        if teacher is None or is_dataset(path):
            sets.append(labelled_set(path, entry, recipe.leave_out))
        else:
            images = pick_frames(open_footage(path), _FOOTAGE_FRAMES, recipe)
            sets.append(footage_set(images, path, entry, teacher, cache, recipe.teacher_confidence))
    return sets


def _warn_of_unknown_names(recipe: Recipe, root: Path) -> None:
    unknown = set(recipe.leave_out)
    for entry in recipe.data:
        if unknown and is_dataset(root / entry.path):
            unknown -= set(open_dataset(root / entry.path, "train").names)
    if unknown:
        log.warning(
            "%d names in leave_out match no training frame, such as %s; give them no suffix",
            len(unknown),
            min(unknown),
        )


def pick_frames(footage: Footage, count: int, recipe: Recipe) -> list[Rgb]:
    """Varied ones, shrunk so that they fit in memory."""

    def shrunk(rgb: Rgb) -> Rgb:
        scale = math.sqrt(max(_KEPT_PIXELS, recipe.frame_pixels) / math.prod(Size.of(rgb)))
        return rgb if scale >= 1 else cv2.resize(rgb, None, fx=scale, fy=scale)

    return [shrunk(frame.rgb) for frame in varied_frames(footage, count)]


def labelled_set(path: Path, entry: DataEntry, leave_out: Collection[str] = ()) -> FrameSet:
    dataset = open_dataset(path, "train")
    training, validation = dataset.load(leave_out=leave_out), open_dataset(path, "val").load()
    name = path.resolve().name
    return FrameSet(
        name, entry.credit or dataset.credit, training, validation, entry.share, entry.enlarge
    )


def footage_set(
    images: Sequence[Rgb],
    path: Path,
    entry: DataEntry,
    teacher: Teacher,
    cache: Cache,
    confidence: float,
) -> FrameSet:
    """The last tenth is held out. Not a random one: neighbouring frames are near copies."""
    if len(images) < 2:
        raise SettingError(f"{path} has fewer than two different frames; give more footage")
    kept = len(images) - min(math.ceil(len(images) / 10), _HELD_OUT_AT_MOST)
    training, validation = (
        model_labelled(part, teacher, cache, enlarge=entry.enlarge, confidence=least)
        for part, least in ((images[:kept], confidence), (images[kept:], 0))
    )
    if all((label == UNLABELLED).all() for label in training.labels):
        raise SettingError(f"the teacher is sure of nothing in {path}; choose another teacher")
    name = path.resolve().name
    return FrameSet(
        name,
        entry.credit or f"{name}, model-labelled",
        training,
        validation,
        entry.share,
        entry.enlarge,
        True,
    )
