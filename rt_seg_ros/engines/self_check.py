"""Holds every slot's results against the reference."""

import math
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from io import BytesIO
from itertools import islice, product
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import (
    SMALLEST_PROBABILITY,
    Engine,
    Job,
    NotFiniteError,
    Segmentation,
    Slot,
)
from rt_seg_ros.engines.cpu import resize_frame
from rt_seg_ros.engines.disk_cache import DiskCache
from rt_seg_ros.engines.interpolation import resample
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.card import Card, OnnxWeights, Weights

# Rounding only flips near-ties, however many there are; a fault also flips pixels of which the
# reference is sure. So a pixel is wrong when its class trails the reference's winner by more than
# this share of the typical spread of a pixel's logits.
_NEAR_TIE = {"fp32": 0.01, "fp16": 0.03, "bf16": 0.05, "int8": 0.1}
_MAX_WRONG_SHARE = 0.005
_MAX_WRONG_CONFIDENCE = 0.05  # more, as every pixel shows an error here, not only near-ties
_CONFIDENCE_LEVELS = 2  # that rounding to bytes may add
_MAX_UNSURE_CHANGE = 0.02  # between runs of one frame
_SAMPLES_A_SIDE = 320  # at most, as all logits at a large frame's size would take gigabytes


class DisagreementError(EngineError):
    """An engine runs, but its result is wrong."""


def trial_job(input_size_for: Callable[[Size], Size]) -> Job:
    """What an engine is checked on before any camera's size is known."""
    return Job(RenderedDrive.size, input_size_for(RenderedDrive.size))


def street(size: Size) -> Rgb:
    return cv2.resize(_rendered_street(), size)


def check_engine(engine: Engine, weights: Weights, rgb: Rgb, input_size: Size) -> None:
    SelfCheck(weights).open_slots(engine, Job(Size.of(rgb), input_size), rgb)


class SelfCheck:
    """With `cached`, the street and the reference's answers are kept for the next start."""

    def __init__(self, weights: Weights, *, cached: bool = False) -> None:
        self._weights, self._cache = weights, DiskCache(weights) if cached else None

    def open_slots(
        self, engine: Engine, job: Job, rgb: Rgb | None = None, *, is_trial: bool = False
    ) -> list[Slot]:
        """The very slots that passed on `rgb`, which is a rendered street by default.

        A trial's slots never serve, so one result is enough.
        """
        card = self._weights.card
        if rgb is None:
            rgb = cv2.resize(self._kept("street", _rendered_street), job.frame_size)
        with ThreadPoolExecutor(1) as aside:  # compiling takes only one core
            logits = aside.submit(self._reference, rgb, job.input_size)
            slots = engine.open_slots(job)
        near_tie = _NEAR_TIE[engine.serving(slots[0]).engine.precision]
        expected = _Expected(logits.result(), card, job.frame_size, near_tie)
        unsure_shares = []
        for result in islice(_results(slots, rgb), 1 if is_trial else None):
            if expected.fault(result):  # perhaps only as a CPU rounds the resized frame to bytes
                resized = np.empty((*job.input_size.shape, 3), np.uint8)
                resize_frame(rgb, resized, card.preprocessing)
                rounded = self._reference(resized, job.input_size)
                expected = _Expected(rounded, card, job.frame_size, near_tie)
                if fault := expected.fault(result):
                    name = "ONNX Runtime" if isinstance(self._weights, OnnxWeights) else "PyTorch"
                    raise DisagreementError(f"it disagrees with the {name} reference on {fault}")
            unsure_shares.append(result.unsure_share or 0)
        if max(unsure_shares) - min(unsure_shares) > _MAX_UNSURE_CHANGE:
            raise DisagreementError("its share of unsure cells changes between runs of one frame")
        if isinstance(self._weights, OnnxWeights):
            self._weights.onnx.graph.close()  # an engine that uses the session keeps it
        return slots

    def _reference(self, rgb: Rgb, input_size: Size) -> Floats:
        key = "reference", input_size, rgb.shape, zlib.crc32(np.ascontiguousarray(rgb).data)
        return self._kept(key, partial(_reference_planes, self._weights, rgb, input_size))

    def _kept(self, key: object, make: Callable[[], Any]) -> Any:
        def saved() -> bytes:
            np.save(file := BytesIO(), make())
            return file.getvalue()

        return np.load(BytesIO(self._cache.get(key, saved))) if self._cache else make()


@lru_cache(1)
def _rendered_street() -> Rgb:
    return RenderedDrive().frame(0)


def _reference_planes(weights: Weights, rgb: Rgb, input_size: Size) -> Floats:
    """The logits, as channels x rows x columns."""
    if not isinstance(weights, OnnxWeights):
        from rt_seg_ros.engines.reference import head_logits

        return head_logits(weights, rgb, input_size)[0].cpu().numpy()
    preprocessing = weights.card.preprocessing
    planes = resample(rgb.transpose(2, 0, 1), input_size, align_corners=preprocessing.align_corners)
    mean, std = np.array([preprocessing.mean, preprocessing.std], np.float32)[..., None, None]
    logits = weights.onnx.logits(((planes - mean) / std).transpose(1, 2, 0))
    if not np.isfinite(logits).all():
        raise NotFiniteError
    return np.ascontiguousarray(logits.transpose(2, 0, 1))


def _results(slots: list[Slot], rgb: Rgb) -> Iterator[Segmentation]:
    """Of every graph and buffer. A slot lends one buffer, and uses another while that is kept."""
    for slot in slots:
        yield (lent := slot.run(rgb, confidence=True))
        if slot.has_two_graphs:
            slot.run(rgb[::-1], confidence=True)  # or a graph that writes nothing would pass
            yield slot.run(rgb)
        del lent


class _Expected:
    """What the reference allows, at a grid of sampled pixels."""

    def __init__(self, logits: Floats, card: Card, size: Size, near_tie: float) -> None:
        self._step, self._ids = math.ceil(max(size) / _SAMPLES_A_SIDE), card.class_ids
        sampled = _sampled(logits, card, size, self._step)
        behind = sampled.max(0) - sampled
        error = near_tie * behind.max(0).mean()
        self._is_close = behind <= error
        odds_against = np.exp(-behind).sum(0) - 1
        self._lowest = 255 / np.exp(np.minimum(error - behind, 0)).sum(0)
        self._highest = 255 / (1 + odds_against * np.exp(-error))

    def fault(self, result: Segmentation) -> str | None:
        is_chosen = self._ids[:, None, None] == self._sample(result.mask)
        if (wrong := 1 - (is_chosen & self._is_close).any(0).mean()) > _MAX_WRONG_SHARE:
            return f"{wrong:.1%} of the pixels"
        if result.confidence is not None:
            levels = self._sample(result.confidence)
            outside = np.maximum(self._lowest - levels, levels - self._highest)
            if (wrong := np.mean(outside > _CONFIDENCE_LEVELS)) > _MAX_WRONG_CONFIDENCE:
                return f"the confidence of {wrong:.1%} of the pixels"
        return None

    def _sample(self, plane: Mask) -> Mask:
        return plane[:: self._step, :: self._step]


def _sampled(logits: Floats, card: Card, size: Size, step: int) -> Floats:
    """The logits at every `step`th pixel, resized in the way that the weights were scored."""
    resize = partial(resample, size=size, align_corners=card.align_corners, step=step)
    if card.resized == "logits":
        return resize(logits)
    if card.resized == "probabilities":
        odds = np.exp(logits - logits.max(0))
        return np.log(resize(odds / odds.sum(0)).clip(SMALLEST_PROBABILITY))
    # Labels show no near-ties, so a boundary may be one label off.
    rows, columns = (
        ((np.arange(0, pixels, step) + 0.5) * cells / pixels).astype(int)
        for pixels, cells in zip(size.shape, logits.shape[1:], strict=True)
    )
    around: Any = [
        logits.take(rows + down, 1, mode="clip").take(columns + across, 2, mode="clip")
        for down, across in product((-1, 0, 1), repeat=2)
    ]
    return np.max(around, 0)
