"""A choice of model, in the order in which `Segmenter` takes it."""

from pathlib import Path
from typing import NamedTuple

Sides = tuple[int | None, int | None]  # width and height; None follows the frame's shape


class ModelSettings(NamedTuple):
    model: str | None = None
    weights: Path | None = None
    input_size: Sides | None = None
    device: str = "auto"
    precision: str = "auto"
    threads: int = 0
