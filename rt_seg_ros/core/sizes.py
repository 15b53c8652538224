"""Widths and heights."""

import re
from typing import NamedTuple

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.limits import INPUT_SIDES

Sides = tuple[int | None, int | None]  # width and height; None follows the frame's shape


class Size(NamedTuple):
    """Width first, as cameras and OpenCV state it."""

    width: int
    height: int

    @classmethod
    def of(cls, image: Rgb) -> "Size":
        return cls(image.shape[1], image.shape[0])

    @property
    def shape(self) -> tuple[int, int]:
        """Height first, as numpy and torch state it."""
        return self.height, self.width

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def parse_size(text: object, name: str, valid: range = INPUT_SIDES) -> Size:
    """From WxH. `name` stands for the text in errors."""
    return Size(*_parse(text, name, valid, counts=(2,)))


def parse_sides(text: object, name: str) -> Sides:
    """An input size, from WxH or a width alone."""
    width, *height = _parse(text, name, INPUT_SIDES, counts=(1, 2))
    return Size(width, *height) if height else (width, None)


def sides_text(sides: Sides) -> str:
    return "x".join(str(side or "") for side in sides).removesuffix("x")


def _parse(text: object, name: str, valid: range, counts: tuple[int, ...]) -> list[int]:
    words = re.split(r"\s*[x×*]\s*", str(text).strip().lower())  # noqa: RUF001
    sides = [int(word) if re.fullmatch(r"\d{1,9}", word) else -1 for word in words]
    if len(sides) not in counts or not all(side in valid for side in sides):
        alone = " or a width alone" if 1 in counts else ""
        raise SettingError(
            f"{name} is {text!r}; valid values: WxH such as 1024x512{alone}, "
            f"with sides of {valid[0]} to {valid[-1]}"
        )
    return sides
