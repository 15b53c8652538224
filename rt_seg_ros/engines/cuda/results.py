"""All that comes back for a frame, in one buffer, so that one copy fetches it."""

import math

import torch
from torch import Tensor

from rt_seg_ros.core.sizes import Size

TALLIES = 256
_ALIGNMENT = 256  # of an address that TensorRT writes to


class Result:
    """`tallies` add up to the share of unsure cells. A negative one voids the mask."""

    def __init__(self, size: Size, device: torch.device, *, pinned: bool = False) -> None:
        pixels, head = math.prod(size), 4 * TALLIES
        plane = math.ceil(pixels / _ALIGNMENT) * _ALIGNMENT
        whole = torch.zeros(head + 2 * plane, dtype=torch.uint8, device=device, pin_memory=pinned)
        self.tallies = whole[:head].view(torch.float32)
        self.mask, self.confidence = (
            whole[start : start + pixels].view(size.shape) for start in (head, head + plane)
        )
        self._whole, self._without_confidence = whole, whole[: head + plane]

    def bytes(self, *, confidence: bool) -> Tensor:
        return self._whole if confidence else self._without_confidence
