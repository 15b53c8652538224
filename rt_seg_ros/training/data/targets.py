"""Says which of a network's classes each label accepts."""

from collections.abc import Iterable

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.classes import UNLABELLED, Classes, SegmentClass

Groups = list[tuple[int, ...]]  # of logit channels


class Targets:
    """A target is a logit channel or, counting on from the last channel, one of `groups`."""

    def __init__(self, classes: Classes, label_classes: Iterable[Classes]) -> None:
        self._classes = classes
        accepted = {self._accepted(label) for each in label_classes for label in each}
        self.groups: Groups = sorted(channels for channels in accepted if len(channels) > 1)

    def table(self, label_classes: Classes) -> Mask:
        """From class id to target. A label that accepts no class counts as unlabelled."""
        targets = [(channel,) for channel in range(len(self._classes))] + self.groups
        table = np.full(256, UNLABELLED, np.uint8)
        for label in label_classes:
            if channels := self._accepted(label):
                table[label.id] = targets.index(channels)
        return table

    def _accepted(self, label: SegmentClass) -> tuple[int, ...]:
        return tuple(
            channel
            for channel, each in enumerate(self._classes)
            if {each.name, *each.covers} & {label.name, *label.covers}
        )
