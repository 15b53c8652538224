"""Holds an engine's mask against the reference."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from io import BytesIO

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, Job, Slot
from rt_seg_ros.engines.cpu import resize_frame
from rt_seg_ros.engines.disk_cache import DiskCache
from rt_seg_ros.engines.reference import head_logits, resize_logits
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.card import Card, Weights

# Rounding only flips near-ties, however many there are; a fault also flips pixels of which the
# reference is sure. So a pixel is wrong when its class trails the reference's winner by more than
# this share of the typical spread of a pixel's logits.
_NEAR_TIE = {"fp32": 0.01, "fp16": 0.03, "bf16": 0.05, "int8": 0.1}
_MAX_WRONG_SHARE = 0.005
_SAMPLES_A_SIDE = 320  # at most, as all logits at a large frame's size would take gigabytes


def trial_job(input_size_for: Callable[[Size], Size]) -> Job:
    """What an engine is checked on before any camera's size is known."""
    return Job(RenderedDrive.size, input_size_for(RenderedDrive.size))


def check_engine(engine: Engine, weights: Weights, rgb: Rgb, input_size: Size) -> None:
    mask = engine.open_slots(Job(Size.of(rgb), input_size))[0].run(rgb).mask
    _judge(mask, head_logits(weights, rgb, input_size), engine, weights, rgb, input_size)


def open_checked_slots(
    engine: Engine, weights: Weights, job: Job, cache: DiskCache | None = None
) -> list[Slot]:
    """The very slots that passed, on a rendered street. `cache` keeps the reference's answer."""
    rgb = street(job.frame_size)

    def reference() -> bytes:
        np.save(file := BytesIO(), head_logits(weights, rgb, job.input_size).cpu().numpy())
        return file.getvalue()

    with ThreadPoolExecutor(1) as aside:  # compiling takes only one core
        expected = aside.submit(
            lambda: cache.get(("reference", job), reference) if cache else reference()
        )
        slots = engine.open_slots(job)
        mask = slots[0].run(rgb).mask
    logits = torch.from_numpy(np.load(BytesIO(expected.result())))
    _judge(mask, logits, engine, weights, rgb, job.input_size)
    return slots


def street(size: Size) -> Rgb:
    return cv2.resize(_rendered_street(), size)


@lru_cache(1)
def _rendered_street() -> Rgb:
    return RenderedDrive().frame(0)


def _judge(
    mask: Mask, logits: Tensor, engine: Engine, weights: Weights, rgb: Rgb, input_size: Size
) -> None:
    card, near_tie = weights.card, _NEAR_TIE[engine.precision]
    wrong = _wrong_share(mask, logits, card, near_tie)
    if wrong > _MAX_WRONG_SHARE:  # perhaps only because a CPU rounds the resized frame to bytes
        resize_frame(rgb, resized := np.empty((*input_size.shape, 3), np.uint8), card.preprocessing)
        wrong = _wrong_share(mask, head_logits(weights, resized, input_size), card, near_tie)
    if wrong > _MAX_WRONG_SHARE:
        raise EngineError(f"it disagrees with the PyTorch reference on {wrong:.1%} of the pixels")


def _wrong_share(mask: Mask, logits: Tensor, card: Card, near_tie: float) -> float:
    if card.resized == "labels":  # they show no near-ties, so a boundary may be one label off
        logits = F.max_pool2d(logits, 3, stride=1, padding=1)
    step = math.ceil(max(mask.shape) / _SAMPLES_A_SIDE)
    columns = resize_logits(logits, card, Size(mask.shape[1], logits.shape[2]))[..., ::step]
    rows = resize_logits(columns, card, Size(columns.shape[3], len(mask)))[0, :, ::step]
    sampled = rows.cpu().numpy()
    best = sampled.max(0)
    is_close = sampled >= best - near_tie * (best - sampled.min(0)).mean()
    is_chosen = card.class_ids[:, None, None] == mask[::step, ::step]
    return float(1 - (is_chosen & is_close).any(0).mean())
