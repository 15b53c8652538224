"""Views with no road where it usually is. Each changes a frame and its label in place."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.augment import log_uniform, smooth_noise

_PURE = 0.85  # the share of a patch that must be upright
_DARK = 22  # a frame's mean brightness, under which a dark cover cannot be told from the night


def move_close(image: Rgb, label: Mask, upright: Any, rng: Generator) -> Any:
    """Enlarges a patch of a wall or a vehicle. Gives the pixels changed; None without a patch."""
    size, zoom = Size.of(image), log_uniform(rng, 2.5, 8)
    width, height = (max(2, round(side / zoom)) for side in size)
    shares = cv2.blur(upright.astype(np.float32), (width, height), anchor=(0, 0))
    corners = np.argwhere(shares[: size.height - height, : size.width - width] > _PURE)
    if not len(corners):
        return None
    top, left = rng.choice(corners)
    patch = np.s_[top : top + height, left : left + width]
    close = cv2.resize(image[patch], size, interpolation=rng.choice([1, 2]))  # linear or cubic
    if rng.random() < 0.3:  # a real wall is sharp from close by
        grain = smooth_noise(size, np.array(size) / rng.uniform(1, 4), rng) * rng.uniform(2, 12)
        close = (close + grain[..., None]).clip(0, 255).astype(np.uint8)
    region = np.ones(size.shape, bool) if rng.random() < 0.75 else _part_of(size, rng) > 0
    np.copyto(label, cv2.resize(label[patch], size, interpolation=cv2.INTER_NEAREST), where=region)
    np.copyto(image, close, where=region[..., None])
    return region


def cover_lens(image: Rgb, label: Mask, obstacle: int, rng: Generator) -> Any:
    """With tape, a leaf or a hand, which is out of focus. Gives the pixels changed.

    Add no noise afterwards: a network would then take plain asphalt for a cover.
    """
    size = Size.of(image)
    share = (_part_of(size, rng) / log_uniform(rng, 0.5, 25) + 0.5).clip(0, 1).astype(np.float32)
    is_black = rng.random() < 0.4 and image[::8, ::8].mean() > _DARK
    level = rng.choice([0, rng.uniform(0, 25)]) if is_black else rng.uniform(35, 220)
    color = level * (np.ones(3) if rng.random() < 0.55 else rng.uniform(0.55, 1.2, 3))
    shading = np.ones(size.shape, np.float32)
    if rng.random() < 0.5:
        shading += smooth_noise(size, (2, 2), rng) * rng.uniform(0, 0.15)
    cover = (shading[..., None] * color.astype(np.float32)).clip(0, 255).astype(np.uint8)
    image[:] = cv2.blendLinear(cover, image, share, 1 - share)
    label[share > 0.35] = UNLABELLED
    label[share > 0.65] = obstacle
    return share > 0


def _part_of(size: Size, rng: Generator) -> Any:
    """Each pixel's distance inside a part of the frame, which is mostly the lower one."""
    angle = rng.choice([0, rng.normal(0, 0.3), rng.uniform(-np.pi, np.pi)])
    across, down = (np.arange(side, dtype=np.float32) for side in size)
    along = across * np.float32(np.sin(angle)) + down[:, None] * np.float32(np.cos(angle))
    if rng.random() < 0.4:
        along += smooth_noise(size, (3, 3), rng) * size.height * rng.uniform(0, 0.15)
    return along - np.quantile(along[::8, ::8], rng.uniform(0.1, 0.65))
