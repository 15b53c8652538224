"""Draws things that may lie on a road. They are nobody's data, so any run may use them."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from rt_seg_ros.core.arrays import Floats
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.training.data.augment import log_uniform, smooth_noise

Sprite = Any  # rows x columns x RGBA, in bytes
Points = Any  # x and y, each from 0 to 1 across the canvas

_WHITE = np.array([235, 235, 230])
_WARNING_COLORS = np.array([(250, 90, 20), (240, 120, 40), (220, 35, 30), (240, 200, 30)])
_DULL_COLORS = np.array(
    [(170, 130, 85), (120, 85, 55), (130, 128, 122), (28, 27, 28), (225, 222, 215), (60, 48, 40)]
)


class _Canvas:
    def __init__(self, height: int, aspect: float) -> None:
        self.size = Size(max(4, round(height * aspect)), height)
        self.pixels = np.zeros((*self.size.shape, 4), np.uint8)

    def polygon(self, points: Points, color: Any) -> None:
        corners = np.round(np.array(points) * (np.array(self.size) - 1)).astype(np.int32)
        cv2.fillPoly(self.pixels, [corners], (*np.clip(color, 0, 255).tolist(), 255))

    def bar(self, left: float, top: float, right: float, bottom: float, color: Any) -> None:
        self.polygon([(left, top), (right, top), (right, bottom), (left, bottom)], color)

    def oval(self, centre: Points, radii: Points, color: Any) -> None:
        self.polygon(_ring(24) * radii + centre, color)

    def paint(self, points: Points, color: Any) -> None:
        """Only on what is already there."""
        outline = self.pixels[..., 3].copy()
        self.polygon(points, color)
        self.pixels[..., 3] = outline

    def bands(self, count: int, color: Any) -> None:
        for top in (np.arange(count) * 2 + 1) / (2 * count + 1.5):
            bottom = top + 0.8 / (2 * count + 1.5)
            self.paint([(0, top), (1, top), (1, bottom), (0, bottom)], color)


def draw_shape(name: str, height: int, rng: Generator) -> Sprite:
    """Lit from a random side, with a rough surface."""
    canvas = SHAPES[name](int(np.clip(height, 32, 160)), rng)
    across, down = (np.linspace(-1, 1, side, dtype=np.float32) for side in canvas.size)
    light: Any = 1 + across * rng.uniform(-0.3, 0.3) - down[:, None] * rng.uniform(0, 0.3)
    roughness = rng.uniform(0.08, 0.25) if name in ("rock", "animal") else rng.uniform(0, 0.08)
    for cells in (4, 10, 28):
        light = light + roughness * smooth_noise(canvas.size, (cells, cells), rng)
    canvas.pixels[..., :3] = (canvas.pixels[..., :3] * light[..., None]).clip(0, 255)
    left, top, width, rows = cv2.boundingRect(canvas.pixels[..., 3].copy())
    return canvas.pixels[top : top + rows, left : left + width]


def blob(rng: Generator, corners: int = 10) -> Points:
    """An uneven outline around the middle of the canvas."""
    return 0.5 + _ring(corners) * rng.uniform(0.33, 0.5, (corners, 1))


def _ring(corners: int) -> Floats:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def _color(rng: Generator, usual: Any, share: float) -> Any:
    if rng.random() < share:
        return rng.choice(usual) * rng.uniform(0.8, 1.15) * rng.uniform(0.94, 1.06, 3)
    return rng.uniform(10, 245, 3)


def _box(height: int, rng: Generator) -> _Canvas:
    canvas, color = _Canvas(height, log_uniform(rng, 0.6, 2.6)), _color(rng, _DULL_COLORS, 0.65)
    edge, lid = rng.uniform(0.55, 0.98), rng.uniform(0.04, 0.3)
    canvas.bar(0, lid, edge, 1, color)
    canvas.polygon([(edge, lid), (1, 0), (1, 1 - lid), (edge, 1)], color * rng.uniform(0.45, 0.85))
    canvas.polygon([(0, lid), (1 - edge, 0), (1, 0), (edge, lid)], color * rng.uniform(1.05, 1.4))
    for _ in range(rng.integers(3)):  # tape and print
        left, top = rng.uniform((0, lid), (0.7 * edge, 0.8))
        canvas.bar(left, top, left + 0.25 * edge, top + 0.15, _color(rng, _DULL_COLORS, 0.6))
    return canvas


def _cone(height: int, rng: Generator) -> _Canvas:
    canvas, color = _Canvas(height, rng.uniform(0.45, 0.75)), _color(rng, _WARNING_COLORS, 0.92)
    canvas.polygon([(0.44, 0), (0.56, 0), (0.8, 0.92), (0.2, 0.92)], color)
    canvas.bands(int(rng.integers(3)), _WHITE)
    foot = color * 0.85 if rng.random() < 0.6 else np.full(3, 30)
    canvas.polygon([(0.1, 0.89), (0.9, 0.89), (1, 1), (0, 1)], foot)
    return canvas


def _barrel(height: int, rng: Generator) -> _Canvas:
    """Also a bin or, when thin, a bollard."""
    canvas, color = _Canvas(height, log_uniform(rng, 0.2, 0.9)), _color(rng, _WARNING_COLORS, 0.5)
    inset = rng.uniform(0, 0.12)
    canvas.polygon([(inset, 0.05), (1 - inset, 0.05), (1, 0.95), (0, 0.95)], color)
    canvas.oval((0.5, 0.95), (0.5, 0.05), color * 0.7)
    canvas.oval((0.5, 0.05), (0.5 - inset, 0.05), color * rng.uniform(0.4, 1.3))
    canvas.bands(int(rng.integers(3)), _WHITE)
    return canvas


def _barrier(height: int, rng: Generator) -> _Canvas:
    canvas, color = _Canvas(height, rng.uniform(1, 3)), _color(rng, _WARNING_COLORS, 0.9)
    boards, stripes = int(rng.integers(3)), int(rng.integers(3, 7))
    if not boards:  # a solid block
        canvas.polygon([(0.04, 0), (0.96, 0), (1, 1), (0, 1)], _color(rng, _DULL_COLORS, 0.6))
    for board in range(boards):
        canvas.bar(0, 0.45 * board, 1, 0.45 * board + 0.3, _WHITE)
    for left in np.arange(stripes if boards or rng.random() < 0.5 else 0) / stripes:
        right = left + 0.5 / stripes
        canvas.paint([(left + 0.1, 0), (right + 0.1, 0), (right, 1), (left, 1)], color)
    leg = _color(rng, _DULL_COLORS, 0.8)
    for left in (0.06, 0.87) if boards else ():
        canvas.bar(left, 0, left + 0.07, 1, leg)
    return canvas


def _tyre(height: int, rng: Generator) -> _Canvas:
    rubber = np.full(3, rng.uniform(18, 55))
    hub = rubber * rng.choice([0.35, 3.5])
    if rng.random() < 0.35:  # on its tread
        canvas = _Canvas(height, rng.uniform(0.5, 1))
        canvas.oval((0.5, 0.5), (0.5, 0.5), rubber)
        canvas.oval((rng.uniform(0.42, 0.58), 0.5), (0.26, 0.28), hub)
        return canvas
    canvas = _Canvas(height, rng.uniform(1.6, 2.8))
    canvas.oval((0.5, 0.75), (0.5, 0.25), rubber)
    canvas.bar(0, 0.25, 1, 0.75, rubber)
    canvas.oval((0.5, 0.25), (0.5, 0.25), rubber * 1.5)
    canvas.oval((0.5, 0.25), (0.29, 0.13), hub)
    return canvas


def _rock(height: int, rng: Generator) -> _Canvas:
    """Also a sack or a heap of cloth, by its colour."""
    canvas, color = _Canvas(height, log_uniform(rng, 0.8, 2.2)), _color(rng, _DULL_COLORS, 0.65)
    outline = np.minimum(blob(rng, int(rng.integers(7, 14))), (1, rng.uniform(0.75, 1)))
    canvas.polygon(outline, color)
    peak = rng.uniform(0.3, 0.6, 2)
    for one, other in zip(outline, np.roll(outline, 1, 0), strict=True):
        canvas.paint([peak, one, other], color * rng.uniform(0.8, 1.2) * (1.35 - 0.8 * one[1]))
    return canvas


def _animal(height: int, rng: Generator) -> _Canvas:
    canvas, coat = _Canvas(height, log_uniform(rng, 0.6, 1.7)), _color(rng, _DULL_COLORS, 1)
    back = rng.uniform(0.38, 0.7)
    for hip in (0.17, 0.27, 0.58, 0.68):
        paw = hip + rng.uniform(-0.07, 0.07)
        leg = [(hip - 0.07, back), (hip + 0.07, back), (paw + 0.03, 1), (paw - 0.03, 1)]
        canvas.polygon(leg, coat * rng.uniform(0.7, 1))
    canvas.oval((0.42, back), (0.37, rng.uniform(0.17, 0.26)), coat)
    head = np.array([0.84, rng.uniform(0.13, back)])
    canvas.polygon([(0.55, back - 0.15), head - 0.07, head + 0.07, (0.7, back + 0.12)], coat)
    canvas.oval(head, (0.15, 0.12), coat * rng.uniform(0.7, 1.2))
    for _ in range(rng.integers(3)):
        canvas.paint(blob(rng) * 0.4 + rng.uniform(0, 0.6, 2), _color(rng, _DULL_COLORS, 1))
    return canvas


SHAPES: dict[str, Callable[[int, Generator], _Canvas]] = {
    "box": _box,
    "cone": _cone,
    "barrel": _barrel,
    "barrier": _barrier,
    "tyre": _tyre,
    "rock": _rock,
    "animal": _animal,
}
