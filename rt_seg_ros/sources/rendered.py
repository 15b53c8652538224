"""A synthetic street, for the demo, the benchmark and the engines' self-check.

The ground and the two rows of houses are textured planes, so one frame is a few lookups.
"""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.footage import Footage, Frame

_TEXELS = 24  # per metre
_LOOP = 96  # metres, after which the street repeats
_CAMERA_HEIGHT, _HORIZON = 1.4, 0.52
_KERBS, _WALLS, _WALL_HEIGHT = (-5.6, 2.4), (-8.5, 5.5), 12
_METRES_PER_FRAME = 0.4
_BRICKS = ((150, 104, 84), (178, 160, 128), (196, 190, 178), (122, 92, 80), (160, 142, 116))


class RenderedDrive:
    size = Size(640, 360)

    def __init__(self) -> None:
        rng = np.random.RandomState(0)  # unlike default_rng, the same in every numpy
        width, height = (
            2 * side for side in self.size
        )  # drawn at twice the size, against aliasing
        right, down = np.meshgrid(
            (np.arange(width, dtype=np.float32) + 0.5 - width / 2) / (0.8 * width),
            (np.arange(height, dtype=np.float32) + 0.5 - height * _HORIZON) / (0.8 * width),
        )
        self._on_ground = down > 0.004
        self._ground_depth = _CAMERA_HEIGHT / down.clip(0.004)
        self._ground_across = right * self._ground_depth - _WALLS[0]
        self._wall_depth = np.where(right < 0, *_WALLS).astype(np.float32) / right
        self._wall_row = _WALL_HEIGHT - _CAMERA_HEIGHT + down * self._wall_depth
        self._on_wall = (self._wall_row > 0) & (self._wall_row < _WALL_HEIGHT - 0.05)
        self._wall_depth += (right < 0) * np.float32(_LOOP / 2)  # so that the sides differ
        self._sky, self._ground, self._houses = _sky(rng, width, height), _ground(rng), _houses(rng)

    def frame(self, index: int) -> Rgb:
        def look_up(texture: Any, along: Any, across: Any) -> Any:
            along = (along + index * _METRES_PER_FRAME) % _LOOP * _TEXELS
            return cv2.remap(
                texture, along, across * _TEXELS, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP
            )

        ground = look_up(self._ground, self._ground_depth, self._ground_across)
        houses = look_up(self._houses, self._wall_depth, self._wall_row.clip(0, _WALL_HEIGHT))
        picture = np.where(self._on_ground[..., None], ground, self._sky)
        covered = self._on_wall & (houses[..., 3] > 127)
        picture = np.where(covered[..., None], houses[..., :3], picture)
        return cv2.resize(picture, self.size, interpolation=cv2.INTER_AREA)


class RenderedFootage(Footage):
    count: int = 75
    rate = 15.0

    def _read(self) -> Iterator[Frame]:
        drive = RenderedDrive()
        return (self._numbered(index, drive.frame(index)) for index in range(self.count))


def _noise(rng: np.random.RandomState, shape: tuple[int, ...], grain: int) -> Any:
    coarse = rng.standard_normal((shape[0] // grain + 2, shape[1] // grain + 2)).astype(np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)[..., None]


def _weathered(rng: np.random.RandomState, colours: Any, amount: float) -> Any:
    stains = _noise(rng, colours.shape, 2) + 0.7 * _noise(rng, colours.shape, 40)
    return (colours * (1 + amount * stains)).clip(0, 255).astype(np.uint8)


def _span(start: float, length: float) -> slice:
    return slice(round(start * _TEXELS), round((start + length) * _TEXELS))


def _sky(rng: np.random.RandomState, width: int, height: int) -> Any:
    haze = np.linspace(0, 1 / _HORIZON, height, dtype=np.float32)[:, None, None]
    clouds = _noise(rng, (3 * height, width), 220) + 0.3 * _noise(rng, (3 * height, width), 60)
    whiteness = (0.7 * haze + 0.3 * clouds[::3].clip(0)).clip(0, 1)
    blue = np.array([135, 175, 230], np.float32)
    return (blue + (np.array([232, 238, 245], np.float32) - blue) * whiteness).astype(np.uint8)


def _ground(rng: np.random.RandomState) -> Any:
    """Seen from above: rows run across the street, columns along it."""
    left, right = (kerb - _WALLS[0] for kerb in _KERBS)
    ground = np.full((round((_WALLS[1] - _WALLS[0]) * _TEXELS), _LOOP * _TEXELS, 3), 140, np.uint8)
    ground[::18], ground[:, ::24] = 105, 105  # paving joints
    ground[_span(left - 0.2, right - left + 0.4)] = 165
    ground[_span(left, right - left)] = 55
    ground[_span(left + 0.1, right - left - 0.2)] = 92, 93, 98
    for line in (left + 0.35, right - 0.45):
        ground[_span(line, 0.1)] = 185, 170, 105
    for dash in range(0, _LOOP, 6):
        ground[_span((left + right) / 2, 0.13), _span(dash, 3)] = 215
    return _weathered(rng, ground, 0.03)


def _houses(rng: np.random.RandomState) -> Any:
    """Seen from the street, with alpha for the skyline."""
    wall = np.zeros((_WALL_HEIGHT * _TEXELS, _LOOP * _TEXELS, 4), np.uint8)
    for start in range(0, _LOOP, 8):
        roof = _WALL_HEIGHT - rng.uniform(6.5, 9.5)
        house = wall[_span(roof, _WALL_HEIGHT), _span(start, 8)]
        house[:] = *_BRICKS[rng.randint(len(_BRICKS))], 255
        house[_span(0, 0.7), :, :3] = 72, 68, 72
        house[:, _span(0, 0.2), :3] = 60
        for top in np.arange(1.4, _WALL_HEIGHT - roof - 2, 2.7):
            for side in (0.9, 3.4, 5.9):
                house[_span(top - 0.12, 1.74), _span(side - 0.15, 1.5), :3] = 215
                house[_span(top, 1.5), _span(side, 1.2), :3] = rng.randint(25, 75)
        house[-2 * _TEXELS :, _span(3.3, 1.3), :3] = rng.randint(20, 110, 3)
    wall[..., :3] = _weathered(rng, wall[..., :3], 0.07)
    return wall
