"""Makes a mask from a teacher's probabilities, which boxes correct.

The teacher knows where an object ends; its box knows that it is there, and what it is.
"""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask, Rgb
from rt_seg_ros.core.boxes import Box
from rt_seg_ros.core.classes import OBSTACLE, UNLABELLED, Classes
from rt_seg_ros.core.sizes import Size

# A teacher mixes these up, and a box tells them apart.
_KIN = (
    ("car", "truck", "bus", "train"),
    ("person", "rider"),
    ("motorcycle", "bicycle"),
    ("traffic_light", "traffic_sign"),
)
_FILLS_ITS_BOX = _KIN[3]
_TRUST_AT_CENTRE = 5  # a box multiplies its kin's probability by this there, and by 1 at its edge
_LEAST_CLAIM = 0.25
_FOUND_SHARE = 0.25  # of a box; with less, the teacher has missed its object
_CORE = 0.6  # of a missed object's width and height: where it surely is
_SURE_OF_OBSTACLE = 0.75  # such a pixel stays unlabelled; others get their next best class
_ALL_BUT_CORNERS = 1.12
_CUT_SIDE, _CUT_MARGIN = 48, 8  # pixels of a box, and around it, in which GrabCut looks

Place = tuple[slice, slice]


class BoxedMasks:
    """`known` are the teacher's classes, in the order of its probabilities; `boxed` the boxes'.

    All ids are those of the masks. Of the classes named in `complete`, every object has a box.
    """

    def __init__(
        self, known: Classes, boxed: Classes, confidence: float, complete: Collection[str]
    ) -> None:
        self.identity = known, boxed, confidence, sorted(complete)
        self._confidence = confidence
        self._ids = np.array([each.id for each in known], np.uint8)
        self._names = {each.id: each.name for each in boxed}
        self._kin = {each.id: _channels(known, _kin_of(each.name, known)) for each in boxed}
        self._new = {each.id for each in boxed if not _channels(known, [each.name])}
        self._absent = _channels(known, complete)
        # As labels, a teacher's false alarms would be sought out as a rare class, and learnt.
        self._obstacle = _channels(known, [OBSTACLE.name])
        self._ids[list(self._obstacle)] = UNLABELLED

    def __call__(self, rgb: Rgb, probabilities: Floats, boxes: Sequence[Box], size: Size) -> Mask:
        """A mask of `size`. Pixels that stay in doubt are unlabelled."""
        frame = Size.of(rgb)
        mask, support, total = self._without_boxes(probabilities, size)
        places = [(box, _place(box, frame, size)) for box in sorted(boxes, key=lambda b: b.bottom)]
        planes = {
            kin: cv2.resize(probabilities[..., kin].sum(2), size)
            for kin in {self._kin[box.class_id] for box in boxes}
        }
        is_object = np.zeros(size.shape, bool)
        claims = np.zeros(size.shape, np.float32)
        for box, place in places:  # the nearest last
            claim = planes[self._kin[box.class_id]][place]
            claim = claim * (1 + (_TRUST_AT_CENTRE - 1) * (1 - _radius(*claim.shape)).clip(0))
            # Among kin, the nearer box wins wherever it has much of a claim.
            rivals = np.maximum(support[place], claims[place]).clip(_LEAST_CLAIM)
            is_kin = self._is_kin(mask[place], box.class_id)
            wins = claim >= np.where(is_kin, _LEAST_CLAIM, rivals)
            mask[place][wins] = box.class_id
            claims[place] = np.maximum(claims[place], claim)
            is_object[place] |= wins
        mask[~is_object & (support < self._confidence * (total + claims))] = UNLABELLED
        for box, place in places:
            self._insist(rgb, box, mask[place], is_object[place])
        return mask

    def _without_boxes(self, probabilities: Floats, size: Size) -> tuple[Mask, Floats, Floats]:
        """The best class of those that need no box, its probability, and that of them all."""
        allowed = np.ascontiguousarray(probabilities.transpose(2, 0, 1))
        for channel in self._obstacle:
            allowed[channel] *= allowed[channel] > _SURE_OF_OBSTACLE
        allowed[list(self._absent)] = 0
        mask, best = np.full(size.shape, UNLABELLED, np.uint8), np.zeros(size.shape, np.float32)
        for channel in np.unique(allowed.argmax(0)):
            plane = cv2.resize(allowed[channel], size)
            np.copyto(mask, self._ids[channel], where=plane > best)
            np.maximum(best, plane, out=best)
        return mask, best, cv2.resize(allowed.sum(0), size)

    def _is_kin(self, mask: Mask, class_id: int) -> Any:
        table = np.zeros(256, bool)
        table[[each for each, kin in self._kin.items() if kin == self._kin[class_id]]] = True
        return table[mask]

    def _insist(self, rgb: Rgb, box: Box, mask: Mask, is_object: Any) -> None:
        """Within one box. What other boxes have won hides its object."""
        radius, is_free = _radius(*mask.shape), ~is_object
        if self._names[box.class_id] in _FILLS_ITS_BOX:
            mask[is_free] = UNLABELLED
            mask[radius <= _ALL_BUT_CORNERS] = box.class_id
        elif is_object.mean() < _FOUND_SHARE:
            outline = box.class_id in self._new and _by_colour(rgb, box, mask.shape)
            mask[is_free] = UNLABELLED
            mask[is_free & ((radius <= _CORE) | outline)] = box.class_id


def _by_colour(rgb: Rgb, box: Box, shape: tuple[int, ...]) -> Any:
    """Where GrabCut (Rother et al., 2004) sees the object in its box. It needs no teacher."""
    scale = _CUT_SIDE / np.maximum((box.right - box.left, box.bottom - box.top), 1e-3)
    warp = np.column_stack([np.diag(scale), _CUT_MARGIN - scale * (box.left, box.top)])
    side, inside = _CUT_SIDE + 2 * _CUT_MARGIN, (slice(_CUT_MARGIN, -_CUT_MARGIN),) * 2
    window = cv2.warpAffine(rgb, warp, (side, side), borderMode=cv2.BORDER_REPLICATE)
    cut = np.full((side, side), cv2.GC_BGD, np.uint8)
    cut[inside] = np.where(_radius(_CUT_SIDE, _CUT_SIDE) < _CORE / 3, cv2.GC_FGD, cv2.GC_PR_FGD)
    cv2.setRNGSeed(0)
    cv2.grabCut(window, cut, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    found = np.isin(cut[inside], (cv2.GC_FGD, cv2.GC_PR_FGD)).view(np.uint8)
    return cv2.resize(found, shape[::-1], interpolation=cv2.INTER_NEAREST).view(bool)


def _kin_of(name: str, known: Classes) -> Collection[str]:
    """To a teacher, a thing of a class that it lacks may look like an obstacle."""
    if kin := next((each for each in _KIN if name in each), None):
        return kin
    return [name] if any(each.name == name for each in known) else [OBSTACLE.name]


def _channels(known: Classes, names: Collection[str]) -> tuple[int, ...]:
    return tuple(channel for channel, each in enumerate(known) if each.name in names)


def _place(box: Box, frame: Size, size: Size) -> Place:
    def span(start: float, stop: float, side: int, new_side: int) -> slice:
        first = min(max(round(start * new_side / side), 0), new_side - 1)
        return slice(first, max(round(stop * new_side / side), first + 1))

    return (
        span(box.top, box.bottom, frame.height, size.height),
        span(box.left, box.right, frame.width, size.width),
    )


@lru_cache(256)
def _radius(rows: int, columns: int) -> Floats:
    """0 at a box's centre, and 1 on the oval that touches its sides."""
    down, across = ((np.arange(n, dtype=np.float32) + 0.5) * 2 / n - 1 for n in (rows, columns))
    return np.hypot(down[:, None], across)
