"""Puts obstacles, and things that only look like them, into labelled frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import OBSTACLE, ROAD_SCENE, UNLABELLED, Classes, joined
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.images.files import decode
from rt_seg_ros.training.data.augment import log_uniform, region_of
from rt_seg_ros.training.obstacles.blocked_views import cover_lens, move_close
from rt_seg_ros.training.obstacles.decoys import (
    DECOYS,
    OF_LIGHT_ALONE,
    Spot,
    add_decoy,
    resurface,
    roughen,
)
from rt_seg_ros.training.obstacles.shapes import SHAPES, Sprite, draw_shape

_UPRIGHT = ("building", "wall", "fence", "truck", "bus", "train", "car")
_CAMERA_HEIGHT = 1.4  # metres; only the spread of sizes depends on it
_CUTOUT_SHARE, _LARGE_SHARE = 0.55, 0.15
_CUTOUT_SIDE = 256
_FAINTEST = 14  # levels from the ground; to learn fainter things is to raise false alarms
_SPELLINGS = {"tyre": "tire", "rock": "stone", "barrel": "drum"}


@dataclass(frozen=True)
class Obstacles:
    """What may be pasted."""

    shapes: Sequence[str]
    decoys: Sequence[str]
    cutouts: Sequence[Sprite] = ()

    @classmethod
    def for_classes(cls, classes: Classes, cutouts: Sequence[Sprite] = ()) -> "Obstacles | None":
        """None without the class. Nothing is drawn that a user's own class may stand for."""
        if not has_obstacle(classes):
            return None
        own = " ".join({each.name for each in classes} - {each.name for each in ROAD_SCENE}).lower()
        shapes = [
            each for each in SHAPES if each not in own and _SPELLINGS.get(each, each) not in own
        ]
        return cls(shapes or ["rock"], OF_LIGHT_ALONE if own else list(DECOYS), cutouts)


class Paster:
    """For the frames of one set. `classes` are the set's, with `obstacle`."""

    def __init__(self, obstacles: Obstacles, classes: Classes) -> None:
        self._obstacles = obstacles
        is_known = any(each.name == OBSTACLE.name for each in classes)
        self.classes = classes if is_known else joined(classes, [OBSTACLE])
        self._id = next(each.id for each in self.classes if each.name == OBSTACLE.name)

    def horizon(self, label: Mask) -> float:
        """The row at which a whole frame's road ends."""
        rows = np.flatnonzero(region_of(label[:, ::8], self.classes, "road", "sidewalk").any(1))
        return rows[0] - 0.01 * len(label) if len(rows) else len(label) / 2

    def block(self, image: Rgb, label: Mask, rng: Generator) -> Any:
        """In place. Gives the pixels changed."""
        changed = None
        if rng.random() < 0.65:
            changed = move_close(image, label, region_of(label, self.classes, *_UPRIGHT), rng)
        return cover_lens(image, label, self._id, rng) if changed is None else changed

    def add_decoys(self, image: Rgb, label: Mask, horizon: float, rng: Generator) -> None:
        paved = region_of(label, self.classes, "road", "sidewalk")
        if (draw := rng.random()) < 0.35:
            roughen(image, paved, horizon, rng)
        elif draw < 0.6 and (road := region_of(label, self.classes, "road"))[::4, ::4].any():
            resurface(image, road, rng)
        for spot in _spots(paved, horizon, int(rng.integers(4)), rng):
            add_decoy(image, paved, spot, str(rng.choice(self._obstacles.decoys)), rng)

    def paste(self, image: Rgb, label: Mask, horizon: float, count: int, rng: Generator) -> Any:
        """In place, the nearest last. Gives the pixels changed."""
        others = ("sidewalk", "terrain") if rng.random() < 0.35 else ()
        spots = _spots(region_of(label, self.classes, "road", *others), horizon, count, rng)
        for spot in spots:
            height = max(log_uniform(rng, 0.12, 1.1) * spot.metre, rng.uniform(5, 12))
            height = min(height, len(label) * 0.3)
            if spot is spots[-1] and rng.random() < _LARGE_SHARE:
                height = len(label) * rng.uniform(0.25, 0.75)
            self._stand(self._sprite(height, rng), image, label, spot, rng)
        return label == self._id

    def _sprite(self, height: float, rng: Generator) -> Any:
        """In floats, with its colours multiplied by its opacity on 0-1."""
        cutouts = self._obstacles.cutouts
        if cutouts and rng.random() < _CUTOUT_SHARE:
            sprite = cutouts[int(rng.integers(len(cutouts)))]
            sprite = np.rot90(sprite) if rng.random() < 0.15 else sprite
        else:
            sprite = draw_shape(str(rng.choice(self._obstacles.shapes)), round(2 * height), rng)
        sprite = np.ascontiguousarray(sprite[:, :: rng.choice([-1, 1])])
        aspect = sprite.shape[1] / len(sprite) * log_uniform(rng, 0.85, 1.2)
        height /= max(aspect, 1) ** 0.5
        size = max(3, round(height * aspect)), max(3, round(height))
        how = cv2.INTER_AREA if height < len(sprite) else cv2.INTER_LINEAR
        sprite = cv2.resize(cv2.cvtColor(sprite, cv2.COLOR_RGBA2mRGBA), size, interpolation=how)
        sprite = cv2.copyMakeBorder(sprite, 2, 2, 2, 2, cv2.BORDER_CONSTANT).astype(np.float32)
        sprite[..., 3] /= 255
        return cv2.GaussianBlur(sprite, (0, 0), rng.uniform(0.2, 0.8))

    def _stand(self, sprite: Any, image: Rgb, label: Mask, spot: Spot, rng: Generator) -> None:
        width, height = Size.of(sprite)
        left, top = spot.x - width // 2, spot.y + 3 - height
        place = np.s_[max(top, 0) : top + height, max(left, 0) : left + width]
        window = image[place]
        sprite = sprite[max(-top, 0) :, max(-left, 0) :][: len(window), : window.shape[1]]
        opacity = sprite[..., 3:]
        colors = sprite[..., :3] * _light_at(image, spot, rng)
        contrast = np.abs(colors - window * opacity).max(2).sum() / max(opacity.sum(), 1e-3)
        if contrast < _FAINTEST:
            return
        if rng.random() < 0.75:
            _cast_shadow(image, spot, width, rng)
        window[:] = (colors + window * (1 - opacity)).clip(0, 255)
        label[place][(opacity[..., 0] > 0.15) & (label[place] != self._id)] = UNLABELLED
        label[place][opacity[..., 0] > 0.4] = self._id


def has_obstacle(classes: Classes) -> bool:
    return any((each.id, each.name) == (OBSTACLE.id, OBSTACLE.name) for each in classes)


def read_cutouts(folder: Path) -> list[Sprite]:
    files = sorted(
        each for each in folder.glob("[!.]*") if each.suffix.lower() in (".png", ".webp")
    )
    if not files:
        raise InputError(f"{folder} holds no cut-outs; give a folder of PNG or WebP files")
    return [_cutout(file) for file in files]


def _cutout(file: Path) -> Sprite:
    pixels = decode(file.read_bytes(), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.ndim < 3:
        raise InputError(f"{file} is no colour image; remove it from the cut-outs")
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    # Encoders drop the transparency of an object that fills its picture.
    pixels = cv2.cvtColor(
        pixels, cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGBA
    )
    left, top, width, height = cv2.boundingRect(pixels[..., 3] // 128)
    if not width:
        raise InputError(f"{file} is wholly transparent; remove it from the cut-outs")
    scale = min(1, _CUTOUT_SIDE / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    trimmed = pixels[top : top + height, left : left + width]
    return cv2.resize(trimmed, size, interpolation=cv2.INTER_AREA)


def _spots(ground: Any, horizon: float, count: int, rng: Generator) -> list[Spot]:
    """The farthest first. Far rows are likelier, as near ones are often a bonnet."""
    rows = np.flatnonzero(ground.sum(1) > 8)
    chosen = np.sort(rows[(rng.random(count) ** 1.4 * len(rows)).astype(int)]) if len(rows) else ()
    return [
        Spot(
            int(rng.choice(np.flatnonzero(ground[y]))), int(y), max(y - horizon, 4) / _CAMERA_HEIGHT
        )
        for y in chosen
    ]


def _light_at(image: Rgb, spot: Spot, rng: Generator) -> Any:
    """The gain of each channel that dims and tints an object as the ground around it is."""
    around = image[max(spot.y - 8, 0) : spot.y + 8, max(spot.x - 16, 0) : spot.x + 16]
    ground = np.array(cv2.mean(around)[:3]) + 4
    level = np.clip(ground.mean() / 110, 0.1, 1.25) ** 0.75 * log_uniform(rng, 0.6, 1.35)
    return (level * (ground / ground.mean()) ** 0.6).astype(np.float32)


def _cast_shadow(image: Rgb, spot: Spot, width: int, rng: Generator) -> None:
    across = width * rng.uniform(0.45, 0.8)
    down, x = max(1.2, across * rng.uniform(0.1, 0.25)), spot.x + rng.uniform(-0.5, 0.5) * across
    top, left = max(0, int(spot.y - 2 * down)), max(0, int(x - 2 * across))
    window = image[top : int(spot.y + 2 * down), left : max(0, int(x + 2 * across))]
    rows, columns = np.ogrid[top : top + len(window), left : left + window.shape[1]]
    distance = ((rows - spot.y) / down) ** 2 + ((columns - x) / across) ** 2
    window[:] = window * (1 - rng.uniform(0.25, 0.7) * np.exp(-(distance**2)))[..., None]
