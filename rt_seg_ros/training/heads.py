"""What is special about training `dino`: only its head learns, from features that are cached."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.data.augment import vary
from rt_seg_ros.training.data.sets import FrameSet, Images, Lazy, Sight
from rt_seg_ros.training.obstacles.pasting import Obstacles, Paster
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.teaching.cache import Stored
from rt_seg_ros.training.teaching.lessons import as_far_as_time_allows
from rt_seg_ros.training.teaching.teacher import Backbone

_PASTED_FRAMES = 1500  # of all sets together
_MOST_COPIES = 8  # of one frame


def sets_for_head(
    sets: Sequence[FrameSet],
    backbone: Backbone,
    obstacles: Obstacles | None,
    recipe: Recipe,
    deadline: float = math.inf,
) -> list[FrameSet]:
    """With the features. Nothing can be pasted into those, so each set also gets a copy with
    obstacles in its frames, of which the backbone sees as many as it can by the `deadline`."""
    views = [_as_seen(each, backbone) for each in sets]
    result = [replace(each, features=_features(each, backbone)) for each in views]
    odds = min(recipe.obstacle_share + recipe.blocked_share, 0.9)
    for each in views if obstacles and odds else ():
        assert obstacles
        wanted = math.ceil(_PASTED_FRAMES * each.share / sum(x.share for x in sets))
        count = min(wanted, _MOST_COPIES * len(each.training.images))
        frames = _pasted(each.training, Paster(obstacles, each.training.classes), count, recipe)
        name, share = f"{each.name} with obstacles", each.share * odds / (1 - odds)
        copy = replace(each, name=name, training=frames, share=share)
        features = _features(copy, backbone)
        result.append(as_far_as_time_allows(replace(copy, features=features), features, deadline))
    return result


def _features(frame_set: FrameSet, backbone: Backbone) -> Stored:
    return backbone.stored_features(Images.of(frame_set.training.images))


def _as_seen(frame_set: FrameSet, backbone: Backbone) -> FrameSet:
    """At the size at which the backbone sees its frames."""
    frames, sight = frame_set.training, frame_set.sight

    def label(n: int) -> Mask:
        size = backbone.view_size(Size.of(whole := frames.labels[n]), sight)
        return cv2.resize(whole, size, interpolation=cv2.INTER_NEAREST_EXACT)

    images = Images(len(frames.images), lambda n: backbone.view(frames.images[n], sight))
    seen = LabelledFrames(images, Lazy(len(images), label), frames.classes)
    return replace(frame_set, training=seen, sight=Sight())


def _pasted(frames: LabelledFrames, paster: Paster, count: int, recipe: Recipe) -> LabelledFrames:
    order = np.resize(np.random.default_rng(recipe.seed).permutation(len(frames.images)), count)
    blocked = recipe.blocked_share / (recipe.obstacle_share + recipe.blocked_share)

    @lru_cache(1)
    def make(n: int) -> tuple[Rgb, Mask]:
        rng = np.random.default_rng([recipe.seed, n])
        image, label = frames.images[order[n]].copy(), frames.labels[order[n]].copy()
        paster.add_decoys(image, label, horizon := paster.horizon(label), rng)
        if rng.random() < blocked:
            paster.block(image, label, rng)
            return image, label
        paster.paste(image, label, horizon, int(rng.integers(2, 8)), rng)
        return vary(image, label, paster.classes, recipe, rng), label

    images = Images(count, lambda n: make(n)[0])
    return LabelledFrames(images, Lazy(count, lambda n: make(n)[1]), paster.classes)
