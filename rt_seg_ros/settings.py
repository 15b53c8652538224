"""A choice of model, in the order in which `Segmenter` takes it."""

from pathlib import Path
from typing import NamedTuple


class ModelSettings(NamedTuple):
    model: str | None = None
    weights: Path | None = None
    input_size: tuple[int, int] | None = None
    device: str = "auto"
    precision: str = "auto"
