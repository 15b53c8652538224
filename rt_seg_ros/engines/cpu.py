"""The frame's way on a CPU, whichever runtime computes the network."""

import math
from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.classes import UNSURE_BELOW
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stopwatch import Stopwatch
from rt_seg_ros.engines.argmax import resized_argmax, resized_confidence
from rt_seg_ros.engines.base import Job, NotFiniteError, Segmentation, Slot
from rt_seg_ros.weights.card import Card, Preprocessing

_UNSURE_SAMPLES = 512  # logit cells, at least


class CpuSlot(Slot, ABC):
    """Resizes the frame and makes the mask. A subclass runs the network between."""

    def __init__(self, card: Card, job: Job) -> None:
        self.frame = np.empty((*job.frame_size.shape, 3), np.uint8)  # takes no memory until used
        self.resized: Rgb = np.empty((*job.input_size.shape, 3), np.uint8)
        self._card, self._size, self._ids = card, job.frame_size, card.class_ids

    def start_network(self) -> None:
        """On `resized`, if the runtime can work in the background."""

    @abstractmethod
    def network_output(self) -> Any:
        """What the card has resized: HxWxclasses logits or probabilities, or HxW class ids."""

    def load(self, rgb: Rgb) -> None:
        self._watch = Stopwatch()
        resize_frame(rgb, self.resized, self._card.preprocessing)
        self._watch.lap("prepare")

    def launch(self, confidence: bool) -> None:
        self._wants_confidence = confidence
        self.start_network()

    def scores(self) -> Floats:
        return np.array(self.network_output(), np.float32, order="C")

    def collect(self) -> Segmentation:
        card, watch, output = self._card, self._watch, self.network_output()
        watch.lap("network")
        if card.resized == "labels":
            mask = cv2.resize(output, self._size, interpolation=cv2.INTER_NEAREST_EXACT)
            watch.lap("mask")
            return Segmentation(mask, None, watch.laps)
        if not np.isfinite(output).all():
            raise NotFiniteError
        corners, softmax = card.align_corners, card.resized == "logits"
        mask = resized_argmax(output, self._ids, self._size, align_corners=corners)
        unsure, confidence = _unsure_share(output, softmax=softmax), None
        if self._wants_confidence:  # made when it is read, so that it never delays the mask
            confidence = partial(
                resized_confidence,
                output.copy("K"),
                self._size,
                align_corners=corners,
                softmax=softmax,
            )
        watch.lap("mask")
        return Segmentation(mask, confidence, watch.laps, unsure)


def resize_frame(rgb: Rgb, resized: Rgb, preprocessing: Preprocessing) -> None:
    if rgb.shape[:2] == (1, 1):  # which OpenCV 4.5 cannot resize
        resized[:] = rgb
        return
    size = Size.of(resized)
    if not preprocessing.align_corners:
        cv2.resize(rgb, size, resized)
        return
    across, down = (np.array(Size.of(rgb)) - 1) / (np.array(size) - 1)
    steps, flags = np.array([[across, 0, 0], [0, down, 0]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cv2.warpAffine(rgb, steps, size, resized, flags, cv2.BORDER_REPLICATE)


def _unsure_share(scores: Floats, *, softmax: bool) -> float:
    step = max(1, math.isqrt(scores.shape[0] * scores.shape[1] // _UNSURE_SAMPLES))
    cells = scores[min(step, len(scores)) // 2 :: step, ::step]
    planes = cells.transpose(2, 0, 1).reshape(scores.shape[2], -1)
    best = planes.max(0)
    confidence = 1 / np.exp(planes - best).sum(0) if softmax else best
    return int(np.count_nonzero(confidence < UNSURE_BELOW)) / len(confidence)
