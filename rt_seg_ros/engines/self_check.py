"""Holds an engine's mask against the reference."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.reference import head_logits, resize_logits
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.card import Weights

# Rounding may flip near-ties. A pixel is wrong when its class trails the reference's winner by
# more than this share of the typical spread of a pixel's logits.
_NEAR_TIE = {"fp32": 0.01, "fp16": 0.03, "int8": 0.1}
_MAX_WRONG_SHARE = 0.005
_SAMPLES_A_SIDE = 320  # at most, as all logits at a large frame's size would take gigabytes


def check_engine(engine: Engine, weights: Weights, rgb: Rgb, input_size: Size) -> None:
    open_checked_slots(engine, weights, Job(Size.of(rgb), input_size), rgb)


def open_checked_slots(
    engine: Engine, weights: Weights, job: Job, rgb: Rgb | None = None
) -> list[Slot]:
    """The very slots that passed, on `rgb` or else on a rendered street."""
    rgb = cv2.resize(_street(), job.frame_size) if rgb is None else rgb
    step = math.ceil(max(job.frame_size) / _SAMPLES_A_SIDE)
    with ThreadPoolExecutor(1) as aside:  # compiling takes only one core
        expected = aside.submit(_sampled_logits, weights, rgb, job.input_size, step)
        slots = engine.open_slots(job)
        mask = slots[0].run(rgb).mask[::step, ::step]
    logits = expected.result()
    best = logits.max(0)
    tolerance = _NEAR_TIE[engine.precision] * (best - logits.min(0)).mean()
    acceptable = (weights.card.class_ids[:, None, None] == mask) & (logits >= best - tolerance)
    wrong = 1 - np.mean(acceptable.any(0))
    if wrong > _MAX_WRONG_SHARE:
        raise EngineError(f"it disagrees with the PyTorch reference on {wrong:.1%} of the pixels")
    return slots


@cache
def _street() -> Rgb:
    return RenderedDrive().frame(0)


def _sampled_logits(weights: Weights, rgb: Rgb, input_size: Size, step: int) -> Floats:
    """`reference_logits` at every `step`th row and column: resized one side after the other."""
    logits, (width, height) = head_logits(weights, rgb, input_size), Size.of(rgb)
    columns = resize_logits(logits, weights.card, Size(width, logits.shape[2]))[..., ::step]
    rows = resize_logits(columns, weights.card, Size(columns.shape[3], height))[0, :, ::step]
    return rows.cpu().numpy()
