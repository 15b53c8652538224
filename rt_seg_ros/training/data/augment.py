"""Makes a frame look as if another camera had taken it, on another day."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from rt_seg_ros.core.arrays import Floats, Mask, Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.recipe import Recipe

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_NIGHT_BELOW = 50  # mean brightness


def vary(image: Rgb, label: Mask, classes: Classes, recipe: Recipe, rng: Generator) -> Rgb:
    draw = rng.random()
    if draw < recipe.other_camera_share:
        return imitate_other_camera(image, label, classes, rng)
    if draw > 1 - recipe.night_share:
        return imitate_night(image, label, classes, rng)
    return vary_exposure(image, rng)


def vary_exposure(image: Rgb, rng: Generator) -> Rgb:
    """The mild change that every training crop gets."""
    levels = np.linspace(0, 1, 256)[:, None] ** log_uniform(rng, 0.8, 1.25)
    gains = log_uniform(rng, 0.8, 1.25) * rng.uniform(0.96, 1.04, 3)
    return cv2.LUT(image, _to_bytes(levels * gains)[None])


def imitate_other_camera(image: Rgb, label: Mask, classes: Classes, rng: Generator) -> Rgb:
    sky, plants, road, buildings = (
        region_of(label, classes, *names)
        for names in (["sky"], ["vegetation", "terrain"], ["road"], ["building", "wall"])
    )
    pixels: Any = image.astype(np.float32) / 255
    if rng.random() < 0.5 and image.mean() > _NIGHT_BELOW:
        pixels = _blend(pixels, _clear_sky(pixels, rng), sky)
    if rng.random() < 0.4:  # from lush to dry
        tint = np.array([rng.uniform(0.9, 1.6), rng.uniform(1, 1.4), rng.uniform(0.6, 1)])
        pixels = _blend(pixels, pixels * tint.astype(np.float32), plants)
    if rng.random() < 0.4:  # from fresh asphalt to concrete
        pixels = _blend(pixels, pixels * log_uniform(rng, 0.65, 2.1), road)
    if rng.random() < 0.4:  # painted walls, often blue, or every blue surface would be sky
        paint = (
            np.sort(rng.uniform(0.4, 1.9, 3)) if rng.random() < 0.5 else rng.uniform(0.6, 1.7, 3)
        )
        painted = (pixels @ _LUMA)[..., None] ** rng.uniform(0.5, 1) * paint.astype(np.float32)
        pixels = _blend(pixels, painted, buildings)
    if rng.random() < 0.35:
        shade = rng.uniform(0.3, 0.7) * np.array([0.9, 1, 1.15])
        pixels = _blend(pixels, pixels * shade.astype(np.float32), _patches(label, rng) & ~sky)
    return _to_bytes(_optics(_colour_response(pixels, rng), rng))


def imitate_night(image: Rgb, label: Mask, classes: Classes, rng: Generator) -> Rgb:
    """A dark sky, and pools of lamplight on the rest. Night frames stay as they are."""
    if image.mean() < _NIGHT_BELOW:
        return vary_exposure(image, rng)
    pools = rng.standard_normal(rng.integers(2, 6, 2), np.float32) * rng.uniform(0.3, 0.9)
    light = np.exp(cv2.resize(pools, Size.of(label), interpolation=cv2.INTER_CUBIC))[..., None]
    warmth = rng.uniform(-0.2, 1)  # from LED to sodium
    lamp = np.array([1, 1 - 0.3 * warmth, 1 - 0.6 * warmth], np.float32)
    pixels: Any = (image.astype(np.float32) / 255) ** log_uniform(rng, 1, 1.9)
    pixels *= light * lamp * log_uniform(rng, 0.2, 0.7)
    glow = (rng.uniform(0.6, 1, 3) * log_uniform(rng, 0.01, 0.2)).astype(np.float32)
    pixels = _blend(pixels, glow * np.sqrt(light), region_of(label, classes, "sky"))
    return _to_bytes(_optics(pixels, rng))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smooth_noise(size: Size, cells: Any, rng: Generator) -> Floats:
    """With a spread of about 1, and so many independent values across and down."""
    columns, rows = (max(2, round(each)) for each in cells)
    noise = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)


def region_of(label: Mask, classes: Classes, *names: str) -> Any:
    is_wanted = np.zeros(256, np.uint8)
    is_wanted[[each.id for each in classes if each.name in names]] = 1
    return cv2.LUT(label, is_wanted).view(bool)


def _clear_sky(pixels: Floats, rng: Generator) -> Floats:
    red = rng.uniform(0.2, 0.75)
    zenith = np.array([red, red + (1 - red) * rng.uniform(0.3, 0.6), 1]) * rng.uniform(0.65, 1)
    haze = np.linspace(0, rng.uniform(0, 1.5), len(pixels)).clip(max=1)[:, None, None]
    clear = (zenith * (1 - haze) + 0.9 * haze).astype(np.float32)
    return pixels + (clear - pixels) * rng.uniform(0.6, 1)


def _patches(label: Mask, rng: Generator) -> Any:
    return smooth_noise(Size.of(label), rng.integers(3, 20, 2)[::-1], rng) > rng.uniform(0, 0.8)


def _blend(pixels: Floats, changed: Floats, region: Any) -> Floats:
    # A soft edge keeps the label's outline from showing in the picture.
    share = cv2.GaussianBlur(region.astype(np.float32), (0, 0), 1.2)
    return cv2.blendLinear(changed, pixels, share, 1 - share) if region.any() else pixels


def _colour_response(pixels: Any, rng: Generator) -> Floats:
    saturation = 0 if rng.random() < 0.08 else log_uniform(rng, 0.6, 2.2)  # 0: a mono camera
    mixing = saturation * np.eye(3) + (1 - saturation) * _LUMA
    if saturation:
        mixing = (mixing + rng.normal(0, 0.03, (3, 3))) * rng.uniform(0.9, 1.1, (3, 1))
    pixels = cv2.transform(pixels, mixing).clip(0, 1) ** log_uniform(rng, 0.65, 1.45)
    mean = float(pixels.mean())
    return ((pixels - mean) * log_uniform(rng, 0.7, 1.45) + mean) * log_uniform(rng, 0.75, 1.35)


def _optics(pixels: Floats, rng: Generator) -> Floats:
    focus = rng.random()
    if focus < 0.5:
        blurred = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.4))
        pixels = blurred if focus < 0.25 else pixels + (pixels - blurred) * rng.uniform(0.5, 2)
    if rng.random() < 0.3:
        pixels = pixels + rng.standard_normal(pixels.shape, np.float32) * rng.uniform(0, 0.03)
    return pixels


def _to_bytes(pixels: Any) -> Rgb:
    return cv2.convertScaleAbs(np.maximum(pixels, 0), alpha=255)
