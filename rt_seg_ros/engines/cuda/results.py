"""All that comes back for a frame, in one buffer, so that one copy fetches it."""

import math
import weakref

import torch
from torch import Tensor

from rt_seg_ros.core.arrays import Mask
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


class HostResults:
    """Where a slot's results arrive. The caller gets the buffer itself, which saves a copy.

    For as long as the caller keeps any view of it, results arrive in a second one, and are copied.
    """

    def __init__(self, size: Size, *, pinned: bool, lending: bool) -> None:
        self._spare = Result(size, torch.device("cpu"), pinned=pinned)
        self._lendable = (
            Result(size, torch.device("cpu"), pinned=pinned) if lending else self._spare
        )
        self._loans: list[weakref.ref[Mask]] = []
        self.current = self._spare

    def choose_buffer(self) -> Result:
        is_lent = any(loan() is not None for loan in self._loans)
        self.current, self._loans = (self._spare, self._loans) if is_lent else (self._lendable, [])
        return self.current

    def hand_out(self, plane: Tensor) -> Mask:
        """`plane` is one of `current`."""
        array = plane.numpy()  # its views keep it alive
        if self.current is self._spare:
            return array.copy()
        self._loans.append(weakref.ref(array))
        return array
