"""The node's parameters."""

from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from rt_seg_ros.errors import SettingError
from rt_seg_ros.limits import INPUT_SIDES

if TYPE_CHECKING:
    from rclpy.node import Node


def _parameter(default: str | int, description: str) -> Any:
    return field(default=default, metadata={"description": description})


@dataclass(frozen=True)
class Parameters:
    model: str = _parameter("", "stdc1 or stdc2; empty for the one in `weights`, else stdc1")
    weights: str = _parameter("", "Path of a .safetensors or .pth file; empty for the bundled one")
    input_width: int = _parameter(0, "Width fed to the network, 32 to 4096; 0 suits the weights")
    input_height: int = _parameter(0, "Height fed to the network, 32 to 4096; 0 suits the weights")
    device: str = _parameter("auto", "auto, cpu, cuda or cuda:N")
    precision: str = _parameter("auto", "auto, fp32, fp16 (GPU) or int8 (CPU)")
    image_transport: str = _parameter("raw", "raw or compressed")
    reliability: str = _parameter("auto", "auto (as the camera), reliable or best_effort")

    @property
    def input_size(self) -> tuple[int, int] | None:
        return (self.input_width, self.input_height) if self.input_width else None


DESCRIPTIONS: dict[str, str] = {p.name: p.metadata["description"] for p in fields(Parameters)}


def declare_parameters(node: "Node") -> Parameters:
    """Those that choose the model and its engine are checked where these are built."""
    from rcl_interfaces.msg import ParameterDescriptor

    values = {}
    for each in fields(Parameters):
        # Dynamic typing leaves a wrong type to us, who can say what is valid.
        descriptor = ParameterDescriptor(
            description=DESCRIPTIONS[each.name], read_only=True, dynamic_typing=True
        )
        value = node.declare_parameter(each.name, each.default, descriptor).value
        if type(value) is not each.type:
            raise SettingError(f"{each.name} is {value!r}; valid values: {DESCRIPTIONS[each.name]}")
        values[each.name] = value
    parameters = Parameters(**values)
    _check(parameters)
    return parameters


def _check(parameters: Parameters) -> None:
    SettingError.unless_one_of("image_transport", parameters.image_transport, ("raw", "compressed"))
    SettingError.unless_one_of(
        "reliability", parameters.reliability, ("auto", "reliable", "best_effort")
    )
    width, height = parameters.input_width, parameters.input_height
    if (width, height) != (0, 0) and not (width in INPUT_SIDES and height in INPUT_SIDES):
        raise SettingError(
            f"input_width is {width} and input_height is {height}; "
            f"valid values: both {INPUT_SIDES[0]} to {INPUT_SIDES[-1]}, or both 0"
        )
