"""The tree of frames that tf describes."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.stamps import stamp_of
from rt_seg_ros.geometry.trajectory import Trajectory
from rt_seg_ros.geometry.transforms import from_message


class FrameTree:
    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Any]] = {}  # the parent, and a matrix or a Trajectory

    def add(self, transforms: Iterable[Any], *, static: bool) -> None:
        for each in transforms:
            child, parent = each.child_frame_id.lstrip("/"), each.header.frame_id.lstrip("/")
            with suppress(InputError):  # tf2 ignores an invalid transform too
                pose = from_message(each.transform.translation, each.transform.rotation)
                if static:
                    self._links[child] = parent, pose
                else:
                    self._trajectory(child, parent).add(stamp_of(each), pose)

    def between(self, source: str, target: str, stamp: int) -> Any:
        """Maps points in `source` to `target`. None if the two are not connected at `stamp`."""
        from_source, from_target = self._ancestors(source, stamp), self._ancestors(target, stamp)
        common = next((frame for frame in from_source if frame in from_target), None)
        return None if common is None else np.linalg.solve(from_target[common], from_source[common])

    def _trajectory(self, child: str, parent: str) -> Trajectory:
        known_parent, link = self._links.get(child, (None, None))
        if known_parent != parent or not isinstance(link, Trajectory):
            link = Trajectory()
            self._links[child] = parent, link
        return link

    def _ancestors(self, frame: str, stamp: int) -> dict[str, Any]:
        frame = frame.lstrip("/")
        found = {frame: np.eye(4)}
        while frame in self._links:
            parent, link = self._links[frame]
            pose = link.at(stamp) if isinstance(link, Trajectory) else link
            if pose is None or parent in found:
                break
            found[parent], frame = pose @ found[frame], parent
        return found
