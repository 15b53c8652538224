"""Where the masks to be scored come from: a model run here, or a topic in the bag."""

import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any

from tqdm import tqdm

from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size, sides_text
from rt_seg_ros.engines.base import Segmentation
from rt_seg_ros.evaluation.as_the_node import masks_as_the_node
from rt_seg_ros.evaluation.mask_stores import ArrivedMasks, Seen, read_topic
from rt_seg_ros.evaluation.scorecard import Scorecard
from rt_seg_ros.images.pixels import Samples
from rt_seg_ros.images.view import View
from rt_seg_ros.segmenter import Segmenter
from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.hashes import file_hash
from rt_seg_ros.weights.loading import weights_file

_SIZES_NAMED = 3


class MaskSource(ABC):
    name: str
    mask_set: LabelSet
    settings: dict[str, Any]  # for the report; after `run`, as they really were

    @abstractmethod
    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        """Feed every frame of the scorecard's drive to it, and return the metrics."""


class Offline(MaskSource):
    """One frame at a time, with nothing else running, so that latency is the engine's alone."""

    def __init__(self, settings: ModelSettings, crop_bottom: float = 0.0) -> None:
        self.segmenter, self._crop_bottom = Segmenter(*settings), crop_bottom
        self.mask_set = LabelSet.of(self.segmenter.classes)
        self.name, self.settings = describe_model(settings, self.segmenter.card, crop_bottom)
        self.settings["mode"] = "offline"
        self.milliseconds = 0.0  # of the latest frame
        self._sizes: dict[Size, Size] = {}  # the input size of each frame size so far
        self._engines: dict[tuple[str, str, str], None] = {}  # one may take over from another

    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        drive = scorecard.drive
        frames = drive.frames_to_pair() if drive.labels and drive.labels.by_stamp else drive.footage
        with self.segmenter:
            view = View(self.segmenter.least_size_for, self._crop_bottom)
            masks = masks_as_the_node(self.timed, view, frames)
            for frame, mask, blindness in tqdm(masks, self.name, drive.footage.count, unit="frame"):
                scorecard.add(scorecard.see(frame), mask, None if blindness else self.milliseconds)
            if not self._engines:
                self._note_engine()
        sizes = [str(each) for each in dict.fromkeys(self._sizes.values())]
        named = sizes if len(sizes) <= _SIZES_NAMED else [sizes[0], f"{len(sizes) - 1} more"]
        self.settings["input_size"] = ", ".join(named) or None
        for position, key in enumerate(("engine", "precision", "device")):
            self.settings[key] = " then ".join({each[position]: None for each in self._engines})
        return scorecard.metrics()

    def timed(self, frame: Samples) -> Segmentation:
        if frame.size not in self._sizes:
            self.segmenter(frame)  # a new size compiles first, which is not latency
            self._sizes[frame.size] = self.segmenter.input_size_for(frame.size)
        began = time.perf_counter()
        result = self.segmenter(frame)
        self.milliseconds = 1000 * (time.perf_counter() - began)
        self._note_engine()
        return result

    def _note_engine(self) -> None:
        engine = self.segmenter.engine
        self._engines[str(engine), engine.precision, str(engine.device)] = None


class Recorded(MaskSource):
    def __init__(self, topic: str, mask_set: LabelSet) -> None:
        self.name, self.mask_set = topic, mask_set
        self.settings = {"mode": "recorded", "mask_set": mask_set.name}

    def run(self, scorecard: Scorecard) -> dict[str, Any]:
        assert scorecard.drive.bag
        masks = read_topic(scorecard.drive.bag, self.name, "--mask-topic")
        frames = map(scorecard.see, scorecard.drive.frames_to_pair())
        return score_arrivals(scorecard, frames, masks, lambda frame: frame.time)


def score_arrivals(
    scorecard: Scorecard,
    frames: Iterable[Seen],
    masks: ArrivedMasks,
    sent_at: Callable[[Seen], int],
) -> dict[str, Any]:
    times = list(masks.arrivals.values())
    newest = list(accumulate(masks.arrivals, max))  # the latest stamp after each arrival
    for frame in tqdm(frames, "Scoring", scorecard.drive.footage.count, unit="frame"):
        sent = sent_at(frame)
        milliseconds = (masks.arrivals.get(frame.stamp, sent) - sent) / 1e6
        label = scorecard.add(frame, masks.find(frame, scorecard.mask_set), milliseconds)
        if label is not None:
            arrived = bisect_right(times, sent)
            scorecard.add_realtime(label, masks.read(newest[arrived - 1]) if arrived else None)
    scorecard.check_mask_set()
    metrics = scorecard.metrics()
    return metrics | {"masks_without_frame": len(masks) - metrics["frames_answered"]}


def describe_model(
    settings: ModelSettings, card: Card, crop_bottom: float
) -> tuple[str, dict[str, Any]]:
    """A run's name, and those of its settings that are known before it starts."""
    file = weights_file(settings.model, settings.weights)
    size = settings.input_size and sides_text(settings.input_size)
    precision = None if settings.precision == "auto" else settings.precision
    parts = card.model, settings.weights.name if settings.weights else None, size, precision
    return " ".join(filter(None, parts)), {
        "model": card.model,
        "weights": str(settings.weights or f"bundled ({file.name})"),
        "weights_sha256": file_hash(file),
        "crop_bottom": crop_bottom,
    }
