"""Masks that stand in for labels: the best weights' at their own size, with no budget."""

import time
from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.evaluation.mask_stores import Shelf, StoredMasks
from rt_seg_ros.evaluation.tuning.candidates import Candidate
from rt_seg_ros.images.view import at_full_height, cropped
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.sources.datasets.contents import StoredLabel
from rt_seg_ros.sources.footage import Frame

_SECONDS = 40


def stand_in_labels(frames: Sequence[Frame], judge: Candidate, crop_bottom: float) -> StoredMasks:
    """For as many of the frames as there is time for."""
    origin = f"the masks of {judge.settings.weights} at {judge.default_size}, with mirroring"
    shelf, labels, deadline = Shelf(), {}, time.monotonic() + _SECONDS
    with Segmenter(*judge.settings._replace(input_size=judge.default_size)) as segmenter:
        for frame in tqdm(frames, "Making a stand-in for labels", unit="frame", leave=False):
            mask = _surer_of_both_views(segmenter, cropped(frame.rgb, crop_bottom))
            label = at_full_height(mask, len(frame.rgb), UNLABELLED)
            labels[frame.name] = StoredLabel(origin, shelf.put(label))
            if time.monotonic() > deadline:
                break
    return StoredMasks(origin, labels)


def _surer_of_both_views(segmenter: Segmenter, rgb: Rgb) -> Mask:
    plain = segmenter(rgb, confidence=True)
    mirrored = segmenter(np.ascontiguousarray(rgb[:, ::-1]), confidence=True)
    if plain.confidence is None or mirrored.confidence is None:  # a graph that gives only labels
        return plain.mask
    is_surer = mirrored.confidence[:, ::-1] > plain.confidence
    return np.where(is_surer, mirrored.mask[:, ::-1], plain.mask)
