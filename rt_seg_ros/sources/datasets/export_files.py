"""The text and JSON files of exports, read so that a fault names its file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from rt_seg_ros.core.arrays import Mask
from rt_seg_ros.core.errors import InputError, RtSegError, one_line
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size

_FARTHEST = 8 * MAX_FRAME_SIDE  # drawing a shape takes memory in proportion to its extent


@contextmanager
def reading(origin: object) -> Iterator[None]:
    """Around code that trusts an export to have its tool's form."""
    try:
        yield
    except RtSegError:
        raise
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else one_line(error)
        raise InputError(f"{origin} cannot be read ({cause}); export it again") from error


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())


def read_lines(path: Path) -> list[str]:
    """Without empty lines and comments."""
    with reading(path):
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    return [line for line in lines if line and not line.startswith("#")]


def mentions(path: Path, *keys: str) -> bool:
    """Tells JSON files apart, also damaged ones, which must not pass for something else."""
    data = path.read_bytes().replace(b"\0", b"") if path.is_file() else b""
    return all(f'"{key}"'.encode() in data for key in keys)


def stated_path(given: str) -> Path:
    """As written on any system."""
    return Path(PureWindowsPath(given).as_posix())


def is_inside(path: Path, folder: Path) -> bool:
    """By name, so that the links which a user puts into a data set are followed."""
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))  # noqa: PTH100


def canvas(size: Size, value: int) -> Mask:
    if not all(0 < side <= MAX_FRAME_SIDE for side in size):
        raise ValueError(f"its size is {size}, and a side must be 1 to {MAX_FRAME_SIDE}")
    return np.full(size.shape, value, np.uint8)


def coordinates(given: object) -> Any:
    """As rows of x and y."""
    points = np.array(given, float).reshape(-1, 2)
    if not (np.abs(points) <= _FARTHEST).all():
        raise ValueError("a point lies far outside the image")
    return points
