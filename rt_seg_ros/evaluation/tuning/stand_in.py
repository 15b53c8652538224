"""Masks that stand in for labels: a vote of the slowest views that a budget would not allow."""

import time
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
from tqdm import tqdm

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.evaluation.mask_stores import Shelf, StoredMasks
from rt_seg_ros.evaluation.tuning.candidates import Candidate
from rt_seg_ros.images.cropping import at_full_height, cropped
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.sources.datasets.contents import StoredLabel
from rt_seg_ros.sources.footage import Frame

_SECONDS = 40


def stand_in_labels(frames: Sequence[Frame], judge: Candidate, crop_bottom: float) -> StoredMasks:
    """For as many of the frames as there is time for."""
    sizes = dict.fromkeys([judge.default_size, judge.sizes[-1]])
    origin = f"{judge.settings.weights} at {' and '.join(map(str, sizes))}, also mirrored"
    shelf, labels, deadline = Shelf(), {}, time.monotonic() + _SECONDS
    with ExitStack() as stack:
        voters = [
            stack.enter_context(Segmenter(*judge.settings._replace(input_size=size)))
            for size in sizes
        ]
        for frame in tqdm(frames, "Making a stand-in for labels", unit="frame", leave=False):
            winners = _vote(voters, cropped(frame.rgb, crop_bottom))
            label = at_full_height(winners, len(frame.rgb), UNLABELLED)
            labels[frame.name] = StoredLabel(origin, shelf.put(label))
            if time.monotonic() > deadline:
                break
    return StoredMasks(origin, labels)


def _vote(voters: Sequence[Segmenter], rgb: Rgb) -> Mask:
    masks, weights = [], []
    for voter in voters:
        for step in (1, -1):
            result = voter(np.ascontiguousarray(rgb[:, ::step]), confidence=True)
            sure = np.ones_like(result.mask) if result.confidence is None else result.confidence
            masks.append(result.mask[:, ::step])
            weights.append(sure[:, ::step])
    all_masks, all_weights = np.array(masks), np.array(weights)
    support = [((all_masks == each) * all_weights).sum(0, np.uint16) for each in all_masks]
    return np.take_along_axis(all_masks, np.argmax(support, 0)[None], 0)[0]
