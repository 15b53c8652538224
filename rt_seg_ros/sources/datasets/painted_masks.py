"""Masks as labelling tools and paint programs save them: grey, palette or colour PNGs."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.images.files import read_mask, read_rgb


def read_painted_mask(path: Path, class_list: ClassList) -> Mask:
    """The class list's values. If it has colours, they decide for all but grey files."""
    rgb = read_rgb(path)  # also refuses what is damaged or too large
    with Image.open(path) as image:
        if image.mode == "1":
            return np.asarray(image).astype(np.uint8)
        if image.mode == "LA":
            return np.array(image.getchannel("L"))
        if image.mode == "L" or image.mode.startswith("I"):
            return read_mask(path)
        indices = np.array(image) if image.mode == "P" else None
    if class_list.value_of_color:
        return _by_color(rgb, class_list, path)
    greys = np.ascontiguousarray(rgb[..., 0]) if (rgb == rgb[..., :1]).all() else None
    if indices is None and greys is None:
        raise InputError(f"{path} is in colour; give each class its color in {class_list.path}")
    if indices is None or greys is None:
        return greys if indices is None else indices  # type: ignore[return-value]
    # A PNG optimiser turns a grey file into a palette of greys, in any order.
    readings = [each for each in (indices, greys) if not class_list.label_set.unexplained(each)]
    if len(readings) == 2 and (indices != greys).any():
        raise InputError(
            f"{path} has a palette of greys, so its indices or its greys may be the classes; "
            f"give each class its color in {class_list.path}"
        )
    return readings[0] if readings else indices


def _by_color(rgb: Any, class_list: ClassList, path: Path) -> Mask:
    packed = rgb.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    values, known = np.zeros(packed.shape, np.uint8), np.zeros(packed.shape, bool)
    for (red, green, blue), value in class_list.value_of_color.items():
        matches = packed == (red << 16 | green << 8 | blue)
        values[matches] = value
        known |= matches
    if not known.all():
        y, x = np.argwhere(~known)[0]
        raise InputError(
            f"{path} has the colour {rgb[y, x].tolist()} at x {x}, y {y}, which is not in "
            f"{class_list.path}; add it there, or paint without anti-aliasing"
        )
    return values
