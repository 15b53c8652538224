"""The frame's way on a CPU, and the engine for machines without OpenVINO."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch

from rt_seg_ros.core.arrays import Floats, Mask, Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stopwatch import Stopwatch
from rt_seg_ros.engines.argmax import resized_argmax, resized_confidence
from rt_seg_ros.engines.base import Engine, Finish, NotFiniteError, Segmentation, Start
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.weights.card import Card, Preprocessing, Weights

# From the resized frame to what the card has resized: height x width x classes logits or
# probabilities, or height x width class ids.
Infer = Callable[[Rgb], Any]


class CpuEngine(Engine):
    def __init__(self, card: Card) -> None:
        self._card = card

    @abstractmethod
    def _open_inference(self) -> Infer: ...

    def open_pipeline(self) -> Start:
        infer = self._open_inference()

        def start(rgb: Rgb, input_size: Size, confidence: bool) -> Finish:
            watch, size = Stopwatch(), Size.of(rgb)
            resized = resize_frame(rgb, input_size, self._card.preprocessing)
            watch.lap("prepare")

            def finish() -> Segmentation:
                watch.restart()
                output = infer(resized)
                watch.lap("network")
                mask = self._mask(output, size)
                watch.lap("mask")
                later = self._confidence_for_later(output, size) if confidence else None
                return Segmentation(mask, later, watch.laps)

            return finish

        return start

    def _mask(self, output: Any, size: Size) -> Mask:
        card = self._card
        if card.resized == "labels":
            return cv2.resize(output, size, interpolation=cv2.INTER_NEAREST_EXACT)
        if not np.isfinite(output).all():
            raise NotFiniteError
        return resized_argmax(output, card.class_ids, size, align_corners=card.align_corners)

    def _confidence_for_later(self, output: Any, size: Size) -> Callable[[], Mask] | None:
        """So that it never delays the mask."""
        if self._card.resized == "labels":
            return None
        corners, softmax = self._card.align_corners, self._card.resized == "logits"
        return partial(
            resized_confidence, output.copy(), size, align_corners=corners, softmax=softmax
        )


class TorchEngine(CpuEngine):
    name = "PyTorch on the CPU"
    precision = "fp32"

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights.card)
        self._network = fold_batch_norm(weights.network)
        self._network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _open_inference(self) -> Infer:
        def infer(resized: Rgb) -> Floats:
            image = torch.from_numpy(resized)[None].permute(0, 3, 1, 2)
            logits = self._network(self._card.preprocessing.normalise(image))[0].permute(1, 2, 0)
            return (logits if self._card.resized == "logits" else logits.softmax(2)).numpy()

        return infer


def resize_frame(rgb: Rgb, size: Size, preprocessing: Preprocessing) -> Rgb:
    if not preprocessing.align_corners:
        return cv2.resize(rgb, size)
    across, down = (np.array(Size.of(rgb)) - 1) / (np.array(size) - 1)
    steps, flags = np.array([[across, 0, 0], [0, down, 0]]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(rgb, steps, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
