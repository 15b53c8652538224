"""The frame's way on a CPU, and the engine for machines without OpenVINO."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch

from rt_seg_ros.arrays import Floats, Rgb, Size
from rt_seg_ros.engines.argmax import resized_argmax, resized_confidence
from rt_seg_ros.engines.base import Engine, Finish, NotFiniteError, Segmentation, Start
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.weights.card import Weights

Infer = Callable[[Rgb], Floats]  # from the resized frame to height x width x classes logits


class CpuEngine(Engine):
    def __init__(self, weights: Weights) -> None:
        self._card = weights.card
        self._network = fold_batch_norm(weights.network)

    @abstractmethod
    def _open_inference(self) -> Infer: ...

    def open_pipeline(self) -> Start:
        infer = self._open_inference()
        ids, corners = self._card.class_ids, self._card.align_corners

        def start(rgb: Rgb, input_size: Size, confidence: bool) -> Finish:
            frame_size, resized = Size.of(rgb), cv2.resize(rgb, input_size)

            def finish() -> Segmentation:
                logits = infer(resized)
                if not np.isfinite(logits).all():
                    raise NotFiniteError
                mask = resized_argmax(logits, ids, frame_size, align_corners=corners)
                if not confidence:
                    return Segmentation(mask)
                # Left for later, so that it never delays the mask.
                later = partial(
                    resized_confidence, logits.copy(), frame_size, align_corners=corners
                )
                return Segmentation(mask, later)

            return finish

        return start


class TorchEngine(CpuEngine):
    name = "PyTorch on the CPU"
    precision = "fp32"

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        self._network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _open_inference(self) -> Infer:
        def infer(resized: Rgb) -> Floats:
            image = torch.from_numpy(resized)[None].permute(0, 3, 1, 2)
            logits = self._network(self._card.preprocessing.normalise(image))
            return logits[0].permute(1, 2, 0).numpy()

        return infer
