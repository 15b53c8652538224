"""ROS parameters from the fields of a dataclass."""

import logging
import sys
from collections.abc import Sequence
from dataclasses import Field, fields
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.fields import checked as checked_field
from rt_seg_ros.ros.parameter_files import settings_for
from rt_seg_ros.ros.spelling import refuse_misspelt

Group = TypeVar("Group")
log = logging.getLogger(__name__)


def declare(node: Any, defaults: Group, *, prefix: str = "", read_only: bool = True) -> Group:
    from rclpy.exceptions import InvalidParameterValueException

    values = {}
    for each in fields(defaults):  # type: ignore[arg-type]
        name, default = prefix + each.name, getattr(defaults, each.name)
        try:
            value = node.declare_parameter(name, default, _descriptor(each, read_only)).value
        except InvalidParameterValueException as error:
            valid = each.metadata["valid"]
            raise SettingError(f"{name} is out of range; valid values: {valid}") from error
        values[each.name] = checked(each, value, name)
    return type(defaults)(**values)


def given_names(node: Any) -> list[str]:
    """Of all the parameters that the node was started with, declared or not."""
    return list(node._parameter_overrides)  # rclpy has no public way


def check_given_parameters(node: Any) -> None:
    """Once all are declared: stop at a misspelt one, and name each file that sets none."""
    declared, name = list(node.get_parameters_by_prefix("")), node.get_fully_qualified_name()
    refuse_misspelt("parameter", given_names(node), declared)
    for flag, path in pairwise(sys.argv):
        if flag == "--params-file" and settings_for(name, Path(path)).keys().isdisjoint(declared):
            log.warning(
                "%s sets no parameter of this node; if it should, put them under `%s:` or `/**:`, "
                "then `ros__parameters:`",
                path,
                name,
            )


def checked(about: "Field[Any]", value: Any, name: str) -> Any:
    if about.type is str and isinstance(value, Sequence) and not isinstance(value, str):
        value = ",".join(map(str, value))  # a YAML list for a comma-separated one
    return checked_field(about, value, name)


def _descriptor(about: "Field[Any]", read_only: bool) -> Any:
    from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor

    # Dynamic typing leaves a wrong type to `checked`, which can say what is valid.
    descriptor = ParameterDescriptor(
        description=about.metadata["valid"], read_only=read_only, dynamic_typing=True
    )
    if between := about.metadata["between"]:
        limits = {"from_value": between[0], "to_value": between[1]}
        if about.type is int:
            descriptor.integer_range = [IntegerRange(**limits, step=1)]
        else:
            descriptor.floating_point_range = [FloatingPointRange(**limits)]
    return descriptor
