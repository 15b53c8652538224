"""Masks to be scored that come from a running node."""

from typing import Any

from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.evaluation.mask_sources import MaskSource, describe_model, score_arrivals
from rt_seg_ros.evaluation.scorecard import Scorecard
from rt_seg_ros.ros.tools.client import NodeClient, private_node, users_node
from rt_seg_ros.ros.tools.replay import replay
from rt_seg_ros.weights.loading import choose_weights


class Live(MaskSource):
    """A node of our own, in a private ROS domain."""

    def __init__(self, settings: ModelSettings, rate: float | None, crop_bottom: float) -> None:
        card = choose_weights(settings.model, settings.weights).card
        self._model, self._rate, self._crop_bottom = settings, rate, crop_bottom
        self.mask_set = LabelSet.of(card.classes)
        self.name, self.settings = describe_model(settings, card, crop_bottom)
        self.settings["mode"] = "live"

    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        with private_node(self._model, parameters={"crop_bottom": self._crop_bottom}) as node:
            return _score_replay(node, scorecard, self._rate, self.settings)


class Attached(MaskSource):
    """The user's own node."""

    def __init__(self, camera: str, masks: str, mask_set: LabelSet, rate: float | None) -> None:
        self._topics, self._rate = (camera, masks), rate
        self.name, self.mask_set = masks, mask_set
        self.settings = {"mode": "live, attached", "mask_set": mask_set.name}

    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        with users_node(*self._topics) as node:
            return _score_replay(node, scorecard, self._rate, self.settings)


def _score_replay(
    node: NodeClient, scorecard: Scorecard, rate: float | None, settings: dict[str, Any]
) -> dict[str, Any]:
    """Adds to `settings` what the node says that it runs."""
    replayed = replay(node, scorecard, rate)
    settings |= replayed.running
    metrics = score_arrivals(
        scorecard, replayed.frames, replayed.masks, lambda frame: replayed.sent[frame.stamp]
    )
    return metrics | {"replay_hz": {"wanted": replayed.wanted_rate, "reached": replayed.rate}}
