"""The two ends of the network: from a frame to its input, and from its scores to a result.

Scores are 1xCxHxW logits, or probabilities for weights that were scored by resizing those.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.classes import UNSURE_BELOW
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.cuda.results import Result
from rt_seg_ros.engines.reference import resized_image
from rt_seg_ros.weights.card import Card


class Ends:
    """In PyTorch's operations, for machines without Triton."""

    def __init__(self, card: Card, job: Job, device: torch.device) -> None:
        self._card, self._job, self._device = card, job, device
        self._are_logits = card.resized == "logits"
        self._mean = torch.tensor(card.preprocessing.mean, dtype=torch.float32, device=device)
        self._std = torch.tensor(card.preprocessing.std, dtype=torch.float32, device=device)
        self._ids = torch.from_numpy(card.class_ids).to(device)

    def normalise(self, frame: Tensor, dtype: torch.dtype) -> Tensor:
        image = resized_image(frame, self._card, self._job.input_size)
        return ((image - self._mean[:, None, None]) / self._std[:, None, None]).to(dtype)

    def finish(self, scores: Tensor, result: Result, *, confidence: bool) -> None:
        resized = self._resized(scores)
        torch.index_select(self._ids, 0, resized.argmax(1).flatten(), out=result.mask.view(-1))
        if confidence:
            self._write_confidence(resized, result)
        unsure = (self._best_probability(scores) < UNSURE_BELOW).float().mean()
        result.tallies[:1].copy_(unsure.masked_fill(~scores.isfinite().all(), -1))

    def add_confidence(self, scores: Tensor, result: Result) -> None:
        """To a result that is otherwise complete."""
        self._write_confidence(self._resized(scores), result)

    def _resized(self, scores: Tensor) -> Tensor:
        shape, corners = self._job.frame_size.shape, self._card.align_corners
        return F.interpolate(scores.contiguous(), shape, mode="bilinear", align_corners=corners)

    def _write_confidence(self, resized: Tensor, result: Result) -> None:
        result.confidence.copy_((255 * self._best_probability(resized)).round())

    def _best_probability(self, scores: Tensor) -> Tensor:
        return (scores.softmax(1) if self._are_logits else scores).amax(1)[0]
