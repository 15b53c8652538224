"""The segmentation node's parameters. docs/node.md has more on each."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.ros.declaring import parameter

MODELS = ("stdc1", "stdc2", "icnet", "duc_hdc", "gff", "fcenet")  # the registry would import torch
ABOUT_MODEL = f"{', '.join(MODELS)}; empty for the one in `weights`, else stdc1"
_SIDE = f"{INPUT_SIDES[0]} to {INPUT_SIDES[-1]}, or 0 to suit weights and camera"


@dataclass(frozen=True)
class ModelParameters:
    """These can change while the node runs."""

    model: str = parameter("", ABOUT_MODEL)
    weights: str = parameter("", "A file, or a name such as cityscapes; empty for the bundled file")
    input_width: int = parameter(0, _SIDE, between=(0, INPUT_SIDES[-1]))
    input_height: int = parameter(0, _SIDE, between=(0, INPUT_SIDES[-1]))
    device: str = parameter("auto", "auto, cpu, cuda or cuda:N")
    precision: str = parameter("auto", "auto, fp32, fp16 (GPU) or int8 (CPU)")

    def __post_init__(self) -> None:
        for name in ("input_width", "input_height"):
            if getattr(self, name) not in (0, *INPUT_SIDES):
                raise SettingError(f"{name} is {getattr(self, name)}; valid values: {_SIDE}")

    def settings(self, threads: int) -> ModelSettings:
        sides = self.input_width or None, self.input_height or None
        weights = Path(self.weights) if self.weights else None
        size = sides if any(sides) else None
        return ModelSettings(
            self.model or None, weights, size, self.device, self.precision, threads
        )


@dataclass(frozen=True)
class CameraParameters:
    """`<camera>.<name>` sets one of these for one of several cameras."""

    image_transport: str = parameter("raw", one_of=("raw", "compressed"))
    reliability: str = parameter("auto", one_of=("auto", "reliable", "best_effort"))
    bit_depth: int = parameter(0, "8 to 16 bits per 16-bit sample, or 0 to detect", between=(0, 16))
    crop_bottom: float = parameter(0.0, "0 to 0.9 of the height, left out", between=(0.0, 0.9))
    max_rate: float = parameter(
        0.0, "Up to 1000 masks a second; 0 for no limit", between=(0.0, 1000.0)
    )

    def __post_init__(self) -> None:
        if 0 < self.bit_depth < 8:
            raise SettingError(f"bit_depth is {self.bit_depth}; valid values: 8 to 16, or 0")


@dataclass(frozen=True)
class NodeParameters:
    cameras: str = parameter("", "Names such as front,rear; empty for one camera")
    threads: int = parameter(0, "1 to 1024 cores to use, or 0 for all", between=(0, 1024))
    autostart: bool = parameter(True, "true, or false to leave the lifecycle to a manager")
    inference_timeout: float = parameter(
        30.0, "1 to 3600 seconds for one frame, then the node exits", between=(1.0, 3600.0)
    )


ALL: list[Any] = [
    each for group in (ModelParameters, CameraParameters, NodeParameters) for each in fields(group)
]
