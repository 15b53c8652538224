"""Masks as labelling tools and paint programs save them: grey, palette or colour PNGs."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.class_lists import Color
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.label_sets import LabelSet
from rt_seg_ros.images.files import exif_orientation, read_mask, read_rgb, upright
from rt_seg_ros.sources.datasets.contents import StoredLabel


class Palette(NamedTuple):
    path: Path  # of the file that lists the classes
    label_set: LabelSet
    value_of_color: Mapping[Color, int]


def painted_labels(masks: dict[str, Path], palette: Palette) -> dict[str, StoredLabel]:
    return {
        name: StoredLabel(str(path), partial(read_painted_mask, path, palette))
        for name, path in masks.items()
    }


def read_painted_mask(path: Path, palette: Palette) -> Mask:
    """The palette's values. If it has colours, they decide for all but grey files."""
    from PIL import Image

    if path.suffix.lower() != ".png":
        raise InputError(f"{path} is no PNG; save masks as PNG, as lossy formats blur classes")
    rgb = read_rgb(path)  # also refuses what is damaged or too large
    orientation = exif_orientation(path.read_bytes())  # a paint program keeps the photo's
    with Image.open(path) as image:
        if image.mode == "1":
            return upright(np.asarray(image).astype(np.uint8), orientation)
        if image.mode == "LA":
            return upright(np.array(image.getchannel("L")), orientation)
        if image.mode == "L" or image.mode.startswith("I"):
            return upright(read_mask(path), orientation)
        indices = upright(np.array(image), orientation) if image.mode == "P" else None
    if palette.value_of_color:
        return _by_color(rgb, palette, path)
    greys = np.ascontiguousarray(rgb[..., 0]) if (rgb == rgb[..., :1]).all() else None
    if indices is None and greys is None:
        raise InputError(f"{path} is in colour; give each class its color in {palette.path}")
    if indices is None or greys is None:
        return greys if indices is None else indices  # type: ignore[return-value]
    # A PNG optimiser turns a grey file into a palette of greys, in any order.
    readings = [each for each in (indices, greys) if not palette.label_set.unexplained(each)]
    if len(readings) == 2 and (indices != greys).any():
        raise InputError(
            f"{path} has a palette of greys, so its indices or its greys may be the classes; "
            f"give each class its color in {palette.path}"
        )
    return readings[0] if readings else indices


def _by_color(rgb: Rgb, palette: Palette, path: Path) -> Mask:
    table = np.zeros((256, 256, 256), np.uint16)  # 0 for an unknown colour
    for color, value in palette.value_of_color.items():
        table[color] = value + 1
    values = table[rgb[..., 0], rgb[..., 1], rgb[..., 2]]
    if not values.all():
        y, x = np.argwhere(values == 0)[0]
        raise InputError(
            f"{path} has the colour {rgb[y, x].tolist()} at x {x}, y {y}, which is not in "
            f"{palette.path}; add it there, or paint without anti-aliasing"
        )
    return (values - 1).astype(np.uint8)
