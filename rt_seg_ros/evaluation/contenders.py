"""The three origins of masks: a model run here, a live node, and a topic in the bag."""

import hashlib
import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from tqdm import tqdm

from rt_seg_ros.arrays import Size
from rt_seg_ros.evaluation.mask_stores import ArrivedMasks, read_topic
from rt_seg_ros.evaluation.tally import Tally
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.settings import ModelSettings
from rt_seg_ros.sources.footage import Frame
from rt_seg_ros.sources.label_sets import LabelSet
from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.loading import choose_weights, weights_file


class Contender(ABC):
    name: str
    mask_set: LabelSet
    settings: dict[str, Any]  # for the report

    @abstractmethod
    def run(self, tally: Tally) -> dict[str, Any]:
        """Feed every frame of the tally's drive to it, and return the metrics."""


class Offline(Contender):
    def __init__(self, settings: ModelSettings) -> None:
        self._segmenter = Segmenter(*settings)
        self.mask_set = LabelSet.of(self._segmenter.classes)
        self.name, self.settings = _describe(settings, self._segmenter.card)
        self.settings |= {"mode": "offline", "engine": str(self._segmenter.engine)}

    def run(self, tally: Tally) -> dict[str, Any]:
        drive, size = tally.drive, None
        frames = drive.frames_to_pair() if drive.labels else drive.footage
        for frame in tqdm(frames, self.name, drive.footage.count, unit="frame"):
            if size != (size := Size.of(frame.rgb)):
                self._segmenter(frame.rgb)  # a new size compiles first, which is not latency
                self.settings["input_size"] = str(self._segmenter.input_size_for(size))
            began = time.perf_counter()
            mask = self._segmenter(frame.rgb).mask
            tally.add(frame, mask, 1000 * (time.perf_counter() - began))
        return tally.metrics()


class Live(Contender):
    """A node of our own, in a private ROS domain."""

    def __init__(self, settings: ModelSettings, rate: float | None) -> None:
        card = choose_weights(settings.model, settings.weights).card
        self._model, self._rate = settings, rate
        self.mask_set = LabelSet.of(card.classes)
        self.name, self.settings = _describe(settings, card)
        self.settings["mode"] = "live"

    def run(self, tally: Tally) -> dict[str, Any]:
        from rt_seg_ros.ros.client import private_node

        with private_node(self._model) as node:
            return _replay(node, tally, self._rate)


class Attached(Contender):
    """The user's own node."""

    def __init__(self, camera: str, masks: str, mask_set: LabelSet, rate: float | None) -> None:
        self._topics, self._rate = (camera, masks), rate
        self.name, self.mask_set = masks, mask_set
        self.settings = {"mode": "live, attached", "mask_set": mask_set.name}

    def run(self, tally: Tally) -> dict[str, Any]:
        from rt_seg_ros.ros.client import users_node

        with users_node(*self._topics) as node:
            return _replay(node, tally, self._rate)


class Recorded(Contender):
    def __init__(self, topic: str, mask_set: LabelSet) -> None:
        self.name, self.mask_set = topic, mask_set
        self.settings = {"mode": "recorded", "mask_set": mask_set.name}

    def run(self, tally: Tally) -> dict[str, Any]:
        assert tally.drive.bag
        masks = read_topic(tally.drive.bag, self.name, "--mask-topic")
        return _score_arrivals(tally, masks, lambda frame: frame.time)


def _replay(node: Any, tally: Tally, rate: float | None) -> dict[str, Any]:
    from rt_seg_ros.ros.replay import replay

    replayed = replay(node, tally.drive, rate)
    metrics = _score_arrivals(tally, replayed.masks, lambda frame: replayed.sent[frame.stamp])
    return metrics | {"replay_hz": {"wanted": replayed.wanted_rate, "reached": replayed.rate}}


def _score_arrivals(
    tally: Tally, masks: ArrivedMasks, sent_at: Callable[[Frame], int]
) -> dict[str, Any]:
    times = list(masks.arrivals.values())
    newest = list(accumulate(masks.arrivals, max))  # the latest stamp after each arrival
    for frame in tqdm(tally.drive.frames_to_pair(), "Scoring", tally.drive.footage.count):
        sent = sent_at(frame)
        milliseconds = (masks.arrivals.get(frame.stamp, sent) - sent) / 1e6
        label = tally.add(frame, masks.find(frame, tally.mask_set), milliseconds)
        if label is not None:
            arrived = bisect_right(times, sent)
            tally.add_realtime(label, masks.read(newest[arrived - 1]) if arrived else None)
    tally.check_mask_set()
    metrics = tally.metrics()
    return metrics | {"masks_without_frame": len(masks) - metrics["frames_answered"]}


def _describe(settings: ModelSettings, card: Card) -> tuple[str, dict[str, Any]]:
    file = weights_file(card.model, settings.weights)
    size = "x".join(map(str, settings.input_size or ()))
    precision = None if settings.precision == "auto" else settings.precision
    name = " ".join(
        filter(None, (card.model, file.name if settings.weights else None, size, precision))
    )
    return name, {
        "model": card.model,
        "weights": str(settings.weights or f"bundled ({file.name})"),
        "weights_sha256": hashlib.sha256(file.read_bytes()).hexdigest(),
        "input_size": size or "auto",
        "device": settings.device,
        "precision": settings.precision,
    }
