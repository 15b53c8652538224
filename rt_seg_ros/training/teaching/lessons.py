"""What a teacher adds to sets of frames: labels, finer labels, and features.

Each is computed when it is first read, and is then in the cache.
"""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from tqdm import tqdm

from rt_seg_ros.core.arrays import Floats, Mask, Rgb
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import UNLABELLED, Classes, SegmentClass, joined
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.sources.datasets.named_classes import BACKGROUND, id_without
from rt_seg_ros.training.data.sets import FrameSet, Images, Lazy, Sight, digest, subset
from rt_seg_ros.training.teaching.boxes import BoxedMasks
from rt_seg_ros.training.teaching.cache import Arrays, Stored
from rt_seg_ros.training.teaching.teacher import MOST_FRAMES_WITH_FEATURES, Backbone, Teacher

_MOSTLY_DRAWN = 0.3  # of the pixels undrawn; full labels leave out bonnets and clutter
_LABEL_PIXELS = 150_000  # as stored; finer than the logits of a teacher or a student
_TAUGHT_CHANNELS = 96
_FRAMES_FOR_COMPONENTS = 32  # of each set
_FEWEST_FRAMES = 8

log = logging.getLogger(__name__)


def model_labelled(
    images: Sequence[Rgb], teacher: Teacher, sight: Sight, confidence: float
) -> LabelledFrames:
    """Pixels of which the teacher is less sure than `confidence` stay unlabelled."""
    frames = LabelledFrames(Images.of(images), (), teacher.classes)
    masks = BoxedMasks(teacher.classes, (), confidence, complete=())
    return replace(frames, labels=_masks(frames, teacher, sight, masks))


def is_partly_drawn(frames: LabelledFrames) -> bool:
    undrawn = (np.mean(label == UNLABELLED) for label in frames.labels)
    return bool(frames.boxes) or np.mean(list(undrawn)) >= _MOSTLY_DRAWN


def without_background(frame_set: FrameSet) -> FrameSet:
    """Some tools call whatever was not drawn so. Later classes take its place."""
    classes = frame_set.training.classes
    found = next((each for each in classes if each.name == BACKGROUND), None)
    if found is None or len(classes) < 2:
        return frame_set
    ids = np.arange(256, dtype=np.uint8)
    ids[[each.id for each in classes]] = [id_without(each, found) for each in classes]
    kept = tuple(replace(each, id=int(ids[each.id])) for each in classes if each != found)

    def undrawn(frames: LabelledFrames) -> LabelledFrames:
        labels = Lazy(len(frames.labels), lambda n: cv2.LUT(frames.labels[n], ids))
        return replace(frames, labels=labels, boxes=_renumbered(frames.boxes, ids), classes=kept)

    training, validation = undrawn(frame_set.training), undrawn(frame_set.validation)
    return replace(frame_set, training=training, validation=validation)


def with_gaps_filled(
    frame_set: FrameSet, known: Classes, teacher: Teacher, confidence: float
) -> FrameSet:
    """For boxes, or outlines of a few classes: the `known` classes stay, with their ids.

    The teacher fills them in, or a network would call the sky by the name of one of those few.
    """
    drawn = frame_set.training.classes
    classes = _united(known, drawn)
    ids = {name: each.id for each in classes for name in (*each.covers, each.name)}
    renumbered = np.full(256, UNLABELLED, np.uint8)
    renumbered[[each.id for each in drawn]] = [ids[each.name] for each in drawn]
    boxed_ids = {box.class_id for boxes in frame_set.training.boxes for box in boxes}
    # Where nobody has drawn one of the outlined classes, the teacher is wrong to see it.
    outlined = set() if boxed_ids else {name for x in drawn for name in (x.name, *x.covers)}
    guessed = tuple(
        replace(each, id=UNLABELLED if each.name in outlined else ids.get(each.name, UNLABELLED))
        for each in teacher.classes
    )
    named = tuple(replace(each, id=ids[each.name]) for each in drawn)
    complete = {each.name for each in drawn if each.id in boxed_ids and frame_set.all_boxed}

    def filled(frames: LabelledFrames, sight: Sight, least: float) -> LabelledFrames:
        boxes = _renumbered(frames.boxes, renumbered)
        frames = replace(frames, images=Images.of(frames.images), boxes=boxes)
        guesses = _masks(frames, teacher, sight, BoxedMasks(guessed, named, least, complete))

        def label(n: int) -> Mask:
            given = frames.labels[n]
            if given.min() == UNLABELLED:
                return guesses[n]
            return np.where(given == UNLABELLED, guesses[n], cv2.LUT(given, renumbered))

        return replace(frames, labels=Lazy(len(guesses), label), classes=classes)

    return replace(
        frame_set,
        training=filled(frame_set.training, frame_set.sight, confidence),
        validation=filled(frame_set.validation, Sight(frame_set.sight.enlarge), 0),
        drawn=named,
    )


def with_finer_labels(frame_set: FrameSet, teacher: Teacher) -> FrameSet:
    """The teacher chooses among the classes that a coarse label covers."""
    frames, channels = frame_set.training, {each.name: n for n, each in enumerate(teacher.classes)}
    coarse = [x for x in frames.classes if x.covers and {x.name, *x.covers} <= channels.keys()]
    if not coarse or frame_set.model_labelled:
        return frame_set
    classes, images = _split(frames.classes, coarse, teacher.classes), Images.of(frames.images)
    ids = {each.name: each.id for each in classes}

    def refine(n: int) -> Arrays:
        label = frames.labels[n]
        finer = label.copy()
        found = teacher.probabilities(images[n], frame_set.sight, keep=_keeps_features(images))
        for each in coarse:
            names, region = [each.name, *each.covers], label == each.id
            planes = [cv2.resize(found[..., channels[x]], Size.of(label))[region] for x in names]
            finer[region] = np.array([ids[name] for name in names])[np.argmax(planes, 0)]
        return [finer]

    settings = teacher.identity, frame_set.sight, frames.classes, classes
    keys = [(*settings, x, digest(y)) for x, y in zip(images.digests, frames.labels, strict=True)]
    labels = Stored(teacher.cache, keys, refine)
    return replace(
        frame_set, training=replace(frames, images=images, labels=labels, classes=classes)
    )


def with_main_components(sets: Sequence[FrameSet], backbone: Backbone) -> list[FrameSet]:
    """Keeps what varies most in the last layer's features, which is what a student can learn."""
    images = [Images.of(each.training.images) for each in sets]

    def last_layer(number: int, n: int) -> Floats:
        view = backbone.view(images[number][n], sets[number].sight)
        return np.split(backbone.features(view, keep=_keeps_features(images[number])), 2, -1)[1]

    sample = [
        (number, int(n))
        for number, each in enumerate(images)
        for n in np.linspace(0, len(each) - 1, _FRAMES_FOR_COMPONENTS)
    ]

    def main_axes() -> Arrays:
        patches = torch.cat([torch.from_numpy(last_layer(*x)).flatten(0, 1) for x in sample])
        axes = torch.linalg.eigh(patches.T.cov())[1][:, -_TAUGHT_CHANNELS:]
        # Their signs are arbitrary, and a resumed run needs the same.
        return [patches.mean(0).numpy(), (axes * axes.sum(0).sign()).numpy()]

    key = digest(backbone.identity, [(images[m].digests[n], sets[m].sight) for m, n in sample])
    mean, axes = backbone.cache.get([key], main_axes)

    def components(number: int) -> Stored:
        return Stored(
            backbone.cache,
            [(key, sets[number].sight, each) for each in images[number].digests],
            lambda n: [((last_layer(number, n) - mean) @ axes).astype(np.float16)],
        )

    return [replace(each, features=components(number)) for number, each in enumerate(sets)]


def prepare(frame_set: FrameSet) -> None:
    """Label and features are made together, so that the teacher sees each frame once."""
    labels, features = frame_set.training.labels, frame_set.features
    for n in _shown(range(len(labels)), frame_set):
        _ = labels[n], features and features[n]
    for _ in _shown(frame_set.validation.labels, frame_set):
        pass


def as_far_as_time_allows(frame_set: FrameSet, results: Stored, deadline: float) -> FrameSet:
    """The frames whose `results` are ready by then. They are taken from all over the set."""
    ready: list[int] = []
    for n in _shown(np.random.default_rng(0).permutation(len(results)).tolist(), frame_set):
        if not results.has(n) and len(ready) >= _FEWEST_FRAMES and time.monotonic() > deadline:
            log.info("There is time for %d frames of %s", len(ready), frame_set.name)
            break
        _ = results[n]
        ready.append(n)
    ready.sort()
    features = frame_set.features and Lazy(len(ready), lambda n: frame_set.features[ready[n]])
    return replace(frame_set, training=subset(frame_set.training, ready), features=features)


def _masks(frames: LabelledFrames, teacher: Teacher, sight: Sight, masks: BoxedMasks) -> Stored:
    images = Images.of(frames.images)
    boxes = frames.boxes or [()] * len(images)

    def label(n: int) -> Arrays:
        frame = Size.of(rgb := images[n])
        scale = min(1, math.sqrt(_LABEL_PIXELS / math.prod(frame)))
        size = Size(*(max(1, round(side * scale)) for side in frame))
        found = teacher.probabilities(rgb, sight, keep=_keeps_features(images))
        return [masks(rgb, found, boxes[n], size), np.array(frame)]

    def enlarged(mask: Mask, size: Any) -> Mask:
        return cv2.resize(mask, size.tolist(), interpolation=cv2.INTER_NEAREST_EXACT)

    settings = digest(teacher.identity, sight, masks.identity)
    keys = [(settings, *each) for each in zip(images.digests, boxes, strict=True)]
    return Stored(teacher.cache, keys, label, enlarged)


def _renumbered(boxes: Sequence[Sequence[Box]], ids: Mask) -> list[list[Box]]:
    return [[box._replace(class_id=int(ids[box.class_id])) for box in each] for each in boxes]


def _keeps_features(images: Sequence[Rgb]) -> bool:
    return len(images) <= MOST_FRAMES_WITH_FEATURES


def _united(known: Classes, drawn: Classes) -> Classes:
    """By id. What was drawn as a class of its own is no longer covered by a coarser one."""
    by_name = {each.name: each for each in drawn}
    taken = {name for each in drawn for name in (each.name, *each.covers)}
    kept = tuple(
        replace(by_name[each.name], id=each.id)
        if each.name in by_name
        else replace(each, covers=tuple(x for x in each.covers if x not in taken))
        for each in known
        if each.name in by_name or each.name not in taken
    )
    new = [each for each in drawn if each.name not in {x.name for x in known}]
    return tuple(sorted(joined(kept, new), key=lambda each: each.id))


def _split(classes: Classes, coarse: Sequence[SegmentClass], teachers: Classes) -> Classes:
    """`classes`, with those that the `coarse` ones cover as classes of their own."""
    kept = tuple(replace(each, covers=()) if each in coarse else each for each in classes)
    covered = {name for each in coarse for name in each.covers} - {each.name for each in kept}
    return joined(kept, [each for each in teachers if each.name in covered])


def _shown(items: Any, frame_set: FrameSet) -> Any:
    return tqdm(items, f"Preparing {frame_set.name}", unit="frame", leave=False, delay=2)
