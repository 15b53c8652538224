"""Where the masks to be scored come from: a model run here, or a topic in the bag."""

import hashlib
import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any

from tqdm import tqdm

from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.evaluation.mask_stores import ArrivedMasks, read_topic
from rt_seg_ros.evaluation.scorecard import Scorecard
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.sources.footage import Frame
from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.loading import weights_file


class MaskSource(ABC):
    name: str
    mask_set: LabelSet
    settings: dict[str, Any]  # for the report

    @abstractmethod
    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        """Feed every frame of the scorecard's drive to it, and return the metrics."""


class Offline(MaskSource):
    def __init__(self, settings: ModelSettings) -> None:
        self._segmenter = Segmenter(*settings)
        self.mask_set = LabelSet.of(self._segmenter.classes)
        self.name, self.settings = describe_model(settings, self._segmenter.card)
        self.settings |= {"mode": "offline", "engine": str(self._segmenter.engine)}

    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        drive, size = scorecard.drive, None
        frames = drive.frames_to_pair() if drive.labels else drive.footage
        for frame in tqdm(frames, self.name, drive.footage.count, unit="frame"):
            if size != (size := Size.of(frame.rgb)):
                self._segmenter(frame.rgb)  # a new size compiles first, which is not latency
                self.settings["input_size"] = str(self._segmenter.input_size_for(size))
            began = time.perf_counter()
            mask = self._segmenter(frame.rgb).mask
            scorecard.add(frame, mask, 1000 * (time.perf_counter() - began))
        return scorecard.metrics()


class Recorded(MaskSource):
    def __init__(self, topic: str, mask_set: LabelSet) -> None:
        self.name, self.mask_set = topic, mask_set
        self.settings = {"mode": "recorded", "mask_set": mask_set.name}

    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        assert scorecard.drive.bag
        masks = read_topic(scorecard.drive.bag, self.name, "--mask-topic")
        return score_arrivals(scorecard, masks, lambda frame: frame.time)


def score_arrivals(
    scorecard: Scorecard, masks: ArrivedMasks, sent_at: Callable[[Frame], int]
) -> dict[str, Any]:
    times = list(masks.arrivals.values())
    newest = list(accumulate(masks.arrivals, max))  # the latest stamp after each arrival
    for frame in tqdm(scorecard.drive.frames_to_pair(), "Scoring", scorecard.drive.footage.count):
        sent = sent_at(frame)
        milliseconds = (masks.arrivals.get(frame.stamp, sent) - sent) / 1e6
        label = scorecard.add(frame, masks.find(frame, scorecard.mask_set), milliseconds)
        if label is not None:
            arrived = bisect_right(times, sent)
            scorecard.add_realtime(label, masks.read(newest[arrived - 1]) if arrived else None)
    scorecard.check_mask_set()
    metrics = scorecard.metrics()
    return metrics | {"masks_without_frame": len(masks) - metrics["frames_answered"]}


def describe_model(settings: ModelSettings, card: Card) -> tuple[str, dict[str, Any]]:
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
