"""A choice of model, in the order in which `Segmenter` takes it."""

from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.sizes import Sides


class ModelSettings(NamedTuple):
    model: str | None = None
    weights: Path | None = None
    input_size: Sides | None = None
    device: str = "auto"
    precision: str = "auto"
    threads: int = 0
    engine: str = "auto"
