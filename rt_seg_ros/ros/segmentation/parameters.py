"""The segmentation node's parameters. docs/node.md has more on each."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, fields
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import setting
from rt_seg_ros.core.limits import INPUT_SIDES, MAX_CROP_BOTTOM
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Sides, parse_sides
from rt_seg_ros.models.registry import MODELS
from rt_seg_ros.ros.segmentation.regions import GROUPS_FORM, parse_groups

_MODEL = f"{', '.join(MODELS)}; empty for the one in `weights`, else stdc1"
_SIDE = f"{INPUT_SIDES[0]} to {INPUT_SIDES[-1]}, or 0 to suit weights and camera"


@dataclass(frozen=True)
class ModelParameters:
    """These can change while the node runs."""

    model: str = setting("", _MODEL)
    weights: str = setting("", "A file, or a name such as fast; empty for the bundled file")
    input_size: str = setting("", "WxH or a width; empty or 0 to suit weights and camera")
    input_width: int = setting(0, _SIDE, between=(0, INPUT_SIDES[-1]))
    input_height: int = setting(0, _SIDE, between=(0, INPUT_SIDES[-1]))
    engine: str = setting("auto", "auto, pytorch, openvino, onnxruntime or tensorrt")
    device: str = setting("auto", "auto, cpu, cuda or cuda:N")
    precision: str = setting("auto", "auto, fp32, fp16 (GPU) or int8 (CPU)")
    groups: str = setting("", GROUPS_FORM)

    def __post_init__(self) -> None:
        self._sides()
        parse_groups(self.groups)

    def settings(self, threads: int) -> ModelSettings:
        weights = Path(self.weights) if self.weights else None
        sides, model = self._sides(), self.model or None
        return ModelSettings(
            model, weights, sides, self.device, self.precision, threads, self.engine
        )

    def _sides(self) -> Sides | None:
        for name in ("input_width", "input_height"):
            if getattr(self, name) not in (0, *INPUT_SIDES):
                raise SettingError(f"{name} is {getattr(self, name)}; valid values: {_SIDE}")
        sides = self.input_width or None, self.input_height or None
        if self.input_size in ("", "0"):
            return sides if any(sides) else None
        size = parse_sides(self.input_size, "input_size")
        if any(side and side != same for side, same in zip(sides, size, strict=True)):
            raise SettingError(
                f"input_size is {self.input_size}, but input_width and input_height are "
                f"{self.input_width} and {self.input_height}; set only input_size"
            )
        return size


def outdated_by(values: Mapping[str, object]) -> dict[str, Any]:
    """The input size has two spellings. Giving one clears an earlier value of the other."""
    sides = ("input_width", "input_height")
    given = {name for name, value in values.items() if str(value) not in ("", "0")}
    if "input_size" in given:
        return {name: 0 for name in sides if name not in given}
    return {} if given.isdisjoint(sides) else {"input_size": "0"}


@dataclass(frozen=True)
class CameraParameters:
    """`<camera>.<name>` sets one of these for one of several cameras."""

    image_transport: str = setting("auto", one_of=("auto", "raw", "compressed"))
    reliability: str = setting("auto", one_of=("auto", "reliable", "best_effort"))
    bit_depth: int = setting(0, "8 to 16 bits per 16-bit sample, or 0 to detect", between=(0, 16))
    crop_bottom: float = setting(
        0.0, f"0 to {MAX_CROP_BOTTOM} of the height, left out", between=(0.0, MAX_CROP_BOTTOM)
    )
    max_rate: float = setting(
        0.0, "Up to 1000 masks a second; 0 for no limit", between=(0.0, 1000.0)
    )

    def __post_init__(self) -> None:
        if 0 < self.bit_depth < 8:
            raise SettingError(f"bit_depth is {self.bit_depth}; valid values: 8 to 16, or 0")


@dataclass(frozen=True)
class NodeParameters:
    cameras: str = setting("", "Names such as front,rear; empty for one camera")
    threads: int = setting(0, "1 to 1024 cores to use, or 0 for all", between=(0, 1024))
    autostart: bool = setting(True, "true, or false to leave the lifecycle to a manager")
    inference_timeout: float = setting(
        30.0, "1 to 3600 seconds for one frame, then the node exits", between=(1.0, 3600.0)
    )


ALL: "list[Field[Any]]" = [
    each for group in (ModelParameters, CameraParameters, NodeParameters) for each in fields(group)
]
