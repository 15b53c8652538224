"""What a teacher adds to sets of frames: labels, finer labels, and features."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED, Classes, SegmentClass
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.data import FrameSet
from rt_seg_ros.training.teachers.cache import Cache, StoredArrays
from rt_seg_ros.training.teachers.dino import Dino, view_of
from rt_seg_ros.training.teachers.kinds import Teacher

_MOSTLY_DRAWN = 0.3  # of the pixels undrawn; full labels leave out bonnets and clutter
_TAUGHT_CHANNELS = 96
_FRAMES_FOR_COMPONENTS = 32  # of each set


def model_labelled(
    images: Sequence[Rgb], teacher: Teacher, cache: Cache, *, enlarge: float, confidence: float
) -> LabelledFrames:
    """Pixels of which the teacher is less sure than `confidence` stay unlabelled."""
    ids = np.array([each.id for each in teacher.classes], np.uint8)

    def label(rgb: Rgb) -> Mask:
        best = teacher.frame_logits(rgb, enlarge).softmax(0).max(0)
        sureness, winners = (each.cpu().numpy() for each in best)
        return np.where(sureness >= confidence, ids[winners], np.uint8(UNLABELLED))

    settings = teacher.identity, enlarge, confidence
    files = (cache.file(partial(label, rgb), rgb, *settings) for rgb in _shown(images, "Labelling"))
    return LabelledFrames(images, StoredArrays(files), teacher.classes)


def with_finer_labels(frame_set: FrameSet, teacher: Teacher, cache: Cache) -> FrameSet:
    """The teacher chooses among the classes that a coarse label covers."""
    frames, channels = frame_set.training, {each.name: n for n, each in enumerate(teacher.classes)}
    coarse = [
        each
        for each in frames.classes
        if each.covers and {each.name, *each.covers} <= channels.keys()
    ]
    if not coarse or frame_set.model_labelled:
        return frame_set
    classes = _split(frames.classes, coarse, teacher.classes)
    ids = {each.name: each.id for each in classes}

    def refine(rgb: Rgb, label: Mask) -> Mask:
        logits, finer = teacher.frame_logits(rgb, frame_set.enlarge).cpu().numpy(), label.copy()
        for each in coarse:
            names, region = [each.name, *each.covers], label == each.id
            winners = logits[[channels[name] for name in names]][:, region].argmax(0)
            finer[region] = np.array([ids[name] for name in names])[winners]
        return finer

    settings = teacher.identity, frame_set.enlarge, frames.classes, classes
    files = (
        cache.file(partial(refine, rgb, label), rgb, label, *settings)
        for rgb, label in zip(_shown(frames.images, "Refining labels"), frames.labels, strict=True)
    )
    return replace(frame_set, training=LabelledFrames(frames.images, StoredArrays(files), classes))


def with_undrawn_filled(
    frame_set: FrameSet, known: Classes, teacher: Teacher, cache: Cache, confidence: float
) -> FrameSet:
    """Where someone drew only a few classes, the `known` ones stay, and the teacher fills them in.

    Otherwise the network would call the sky by the name of one of those few.
    """
    frames, drawn = frame_set.training, frame_set.training.classes
    taken = {name for each in drawn for name in (each.name, *each.covers)}
    kept = [each for each in known if each.name not in taken]
    undrawn = np.mean([(label == UNLABELLED).mean() for label in frames.labels])
    if undrawn < _MOSTLY_DRAWN or not kept:
        return frame_set
    kept = [replace(each, covers=tuple(sorted(set(each.covers) - taken))) for each in kept]
    classes = _joined(drawn, kept)
    ids = {name: each.id for each in classes[len(drawn) :] for name in (each.name, *each.covers)}
    table = np.full(256, UNLABELLED, np.uint8)
    for each in teacher.classes:
        table[each.id] = ids.get(each.name, UNLABELLED)
    guesses = model_labelled(
        frames.images, teacher, cache, enlarge=frame_set.enlarge, confidence=confidence
    )
    labels = [
        np.where(label == UNLABELLED, table[guess], label)
        for label, guess in zip(frames.labels, guesses.labels, strict=True)
    ]
    by_id = tuple(sorted(classes, key=lambda each: each.id))
    return replace(frame_set, training=LabelledFrames(frames.images, labels, by_id))


def with_features(frame_set: FrameSet, dino: Dino) -> FrameSet:
    views = (view_of(rgb, frame_set.enlarge) for rgb in _shown(frame_set.training.images, "DINOv2"))
    return replace(frame_set, features=StoredArrays(map(dino.features_file, views)))


def with_main_components(sets: Sequence[FrameSet]) -> list[FrameSet]:
    """Keeps what varies most in the last layer's features, which is what a student can learn."""

    def last_layer(features: Any) -> Tensor:
        return torch.from_numpy(features).float().chunk(2, dim=-1)[1]

    patches = torch.cat(
        [
            last_layer(each.features[n]).flatten(0, 1)
            for each in sets
            for n in np.linspace(0, len(each.features) - 1, _FRAMES_FOR_COMPONENTS, dtype=int)
        ]
    )
    mean, axes = patches.mean(0), torch.linalg.eigh(patches.T.cov())[1][:, -_TAUGHT_CHANNELS:]
    axes = axes * axes.sum(0).sign()  # their signs are arbitrary, and a resumed run needs the same
    return [
        replace(
            each, features=[((last_layer(x) - mean) @ axes).half().numpy() for x in each.features]
        )
        for each in sets
    ]


def _split(classes: Classes, coarse: Sequence[SegmentClass], teachers: Classes) -> Classes:
    """`classes`, with those that the `coarse` ones cover as classes of their own."""
    kept = tuple(replace(each, covers=()) if each in coarse else each for each in classes)
    covered = {name for each in coarse for name in each.covers} - {each.name for each in kept}
    return _joined(kept, [each for each in teachers if each.name in covered])


def _joined(classes: Classes, added: Sequence[SegmentClass]) -> Classes:
    """An added class keeps its id, unless that is taken."""
    taken = {each.id for each in classes}
    free = (n for n in count() if n not in taken | {each.id for each in added})
    return classes + tuple(
        replace(each, id=next(free)) if each.id in taken else each for each in added
    )


def _shown(images: Sequence[Rgb], task: str) -> Iterable[Rgb]:
    return tqdm(images, task, unit="frame", leave=False, delay=2)
