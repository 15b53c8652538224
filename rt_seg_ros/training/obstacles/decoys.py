"""Flat things on the ground that only look like obstacles. Each changes a frame in place."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.augment import log_uniform, smooth_noise
from rt_seg_ros.training.obstacles.shapes import blob

_SIDE = 64  # of the square in which a decoy is drawn, as seen from above
_PAINTS = np.array([(1, 1, 1), (1, 1, 0.95), (1, 0.85, 0.35)], np.float32)


class Spot(NamedTuple):
    """A place on the ground."""

    x: int
    y: int
    metre: float  # in pixels, across the view at that place


class Decoy(NamedTuple):
    outline: Any  # on 0-255, as seen from above
    metres: float  # its width
    flatness: float  # its height in the frame, over its width
    gain: Any  # on the ground's colour
    glow: Any = 0  # added to that
    blur: float = 0.5


def add_decoy(image: Rgb, ground: Any, spot: Spot, name: str, rng: Generator) -> None:
    decoy = DECOYS[name](np.zeros((_SIDE, _SIDE), np.uint8), rng)
    width = float(np.clip(decoy.metres * spot.metre, 5, image.shape[1] / 2))
    height = max(2.0, width * decoy.flatness)
    lean = rng.uniform(-1.2, 1.2) * height
    reach = np.array([width + abs(lean), height]) / 2 + 3 * decoy.blur + 1
    left, top = np.maximum(np.array(spot[:2]) - reach, 0).astype(int)
    right, bottom = (np.array(spot[:2]) + reach).astype(int)
    window = image[top:bottom, left:right]
    linear = np.array([[width, lean], [0, height]]) / _SIDE
    shift = (spot.x - left, spot.y - top) - linear @ (_SIDE / 2, _SIDE / 2)
    share = cv2.warpAffine(decoy.outline, np.column_stack([linear, shift]), Size.of(window))
    share = cv2.GaussianBlur(share, (0, 0), decoy.blur) * ground[top:bottom, left:right]
    change = window * np.float32(np.asarray(decoy.gain) - 1) + np.float32(decoy.glow)
    window[:] = (window + change * (share[..., None] / np.float32(255))).clip(0, 255)


def roughen(image: Rgb, ground: Any, horizon: float, rng: Generator) -> None:
    """Gravel, coarse asphalt and the dappled shade of trees. Most dashcams blur these away."""
    size = Size.of(image)
    depth = (np.arange(size.height, dtype=np.float32) - horizon).clip(0)[:, None]
    grain = rng.uniform(1, 3)
    stones = smooth_noise(size, (size.width / grain, size.height / grain * 1.3), rng)
    gain: Floats = 1 + stones * log_uniform(rng, 0.03, 0.3) * (depth / max(depth.max(), 1)) ** 0.5
    if rng.random() < 0.6:  # bleached by the sun
        level = cv2.mean(image[..., 1], ground.view(np.uint8))[0]
        gain *= np.clip(rng.uniform(130, 215) / max(level, 1), 1, 2.2)
    if rng.random() < 0.35:
        cell = log_uniform(rng, 8, 40)
        leaves = smooth_noise(size, (size.width / cell, size.height / cell * 5), rng)
        leaves += smooth_noise(size, (4, 6), rng) + 0.3 * stones
        gain *= 1 - rng.uniform(0.3, 0.7) * (2 * leaves).clip(0, 1)
    gain = (1 + (gain - 1) * ground).astype(np.float32)
    image[:] = cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)


def resurface(image: Rgb, ground: Any, rng: Generator) -> None:
    """Fresh asphalt, or a simulator's. It is nearly as even as a cover on the lens."""
    size, usual = Size.of(image), np.median(image[::4, ::4][ground[::4, ::4]], 0)
    color = (usual + (usual.mean() - usual) * rng.random()) * log_uniform(rng, 0.7, 1.7)
    grain = log_uniform(rng, 1, 6)
    stones = smooth_noise(size, (size.width / grain / rng.uniform(1, 4), size.height / grain), rng)
    shading = 1 + stones * log_uniform(rng, 0.012, 0.07) + smooth_noise(size, (4, 4), rng) * 0.03
    fresh = (shading[..., None] * color.clip(35, 210).astype(np.float32)).clip(0, 255)
    is_marking = image[..., 1] > usual[1] * 1.25 + 20
    share = cv2.blur((ground & ~is_marking).astype(np.float32), (3, 3)) * ground
    share *= min(1, rng.uniform(0.7, 1.15))
    image[:] = cv2.blendLinear(fresh.astype(np.uint8), image, share, 1 - share)


def _filled(top_view: Any, points: Any) -> Any:
    return cv2.fillPoly(top_view, [(np.array(points) * _SIDE).astype(np.int32)], 255)


def _stain(top_view: Any, rng: Generator) -> Decoy:
    outline = _filled(top_view, blob(rng, 14))
    gain = rng.uniform(0.5, 0.85) if rng.random() < 0.7 else rng.uniform(1.1, 1.4)
    return Decoy(outline, log_uniform(rng, 0.3, 2), rng.uniform(0.1, 0.35), gain, 0, 0.9)


def _shadow(top_view: Any, rng: Generator) -> Decoy:
    for _ in range(rng.integers(1, 4)):
        _filled(top_view, blob(rng) * 0.6 + rng.uniform(0, 0.4, 2))
    gain = rng.uniform(0.3, 0.65) * np.array([0.92, 1, 1.12])
    return Decoy(top_view, log_uniform(rng, 0.8, 4), rng.uniform(0.08, 0.25), gain, 0, 1.2)


def _marking(top_view: Any, rng: Generator) -> Decoy:
    gain = 1 + rng.uniform(0.5, 1.6) * rng.choice(_PAINTS) ** 3
    if rng.random() < 0.65:  # a dash
        return Decoy(top_view + 255, rng.uniform(0.1, 0.3), log_uniform(rng, 0.5, 3), gain, 12)
    sign = str(rng.choice(list("AHKLNOSTXY^<>=#")))
    cv2.putText(top_view, sign, (4, 58), cv2.FONT_HERSHEY_SIMPLEX, 2.4, 255, 8)
    return Decoy(top_view, rng.uniform(0.6, 2), rng.uniform(0.2, 0.5), gain, 12)


def _crossing(top_view: Any, rng: Generator) -> Decoy:
    """Broad stripes, which are a deep yellow in some countries."""
    period = rng.integers(12, 40)
    top_view[:, np.arange(_SIDE) % period < period * rng.uniform(0.45, 0.65)] = 255
    yellow = rng.choice([0, rng.uniform(0.5, 1)])
    gain = rng.uniform(1.4, 2.3) * (1 - yellow * np.array([0, 0.2, 0.75]))
    return Decoy(top_view, rng.uniform(2, 6), log_uniform(rng, 0.06, 0.35), gain, 8)


def _drain_cover(top_view: Any, rng: Generator) -> Decoy:
    if rng.random() < 0.6:
        cv2.circle(top_view, (_SIDE // 2,) * 2, _SIDE // 2 - 3, 170, cv2.FILLED)
        cv2.circle(top_view, (_SIDE // 2,) * 2, _SIDE // 2 - 3, 255, 4)
    else:
        top_view[:] = 255
    top_view[:, np.arange(_SIDE) % rng.integers(6, 14) < 3] //= 2
    gain = rng.uniform(0.4, 1.25) * np.array([rng.uniform(1, 1.15), 1, rng.uniform(0.9, 1)])
    return Decoy(top_view, rng.uniform(0.4, 0.9), rng.uniform(0.12, 0.35), gain)


def _crack(top_view: Any, rng: Generator) -> Decoy:
    path = np.column_stack([np.linspace(0, _SIDE, 9), 32 + rng.normal(0, 7, 9).cumsum()])
    path = path[:, :: rng.choice([-1, 1])]
    cv2.polylines(top_view, [path.astype(np.int32)], False, 255, int(rng.integers(1, 4)))
    return Decoy(top_view, rng.uniform(1, 3), rng.uniform(0.2, 0.6), rng.uniform(0.3, 0.7))


def _reflection(top_view: Any, rng: Generator) -> Decoy:
    """Of a lamp on a wet road, or of the dashboard in the windscreen."""
    glow = rng.uniform(0.25, 1, 3) * rng.uniform(30, 130)
    outline, blur = _filled(top_view, blob(rng)), rng.uniform(2, 5)
    return Decoy(outline, log_uniform(rng, 0.2, 1), log_uniform(rng, 0.3, 4), 1, glow, blur)


DECOYS: dict[str, Callable[[Any, Generator], Decoy]] = {
    "shadow": _shadow,
    "reflection": _reflection,
    "stain": _stain,
    "marking": _marking,
    "crossing": _crossing,
    "drain_cover": _drain_cover,
    "crack": _crack,
}
OF_LIGHT_ALONE = ("shadow", "reflection")
