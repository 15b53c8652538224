"""An ONNX file, and the YAML file beside it that says what the graph cannot."""

import math
from pathlib import Path
from typing import Any

from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.errors import SettingError, WeightsError
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.yaml_files import read_mapping
from rt_seg_ros.weights.card import ONNX, Card, Preprocessing, Weights
from rt_seg_ros.weights.onnx_network import OnnxNetwork

DESCRIPTION_VERSION = 1
_CHOICES = {  # the first is the default
    "format_version": (str(DESCRIPTION_VERSION),),
    "channels": ("rgb", "bgr"),
    "align_corners": ("false", "true"),
    "align_frame_corners": ("false", "true"),
}
_KEYS = ("classes", "mean", "std", "input_size", "output", *_CHOICES)


def read_onnx(path: Path) -> Weights:
    about = path.with_suffix(".yaml")
    if not about.is_file():
        raise WeightsError(
            f"{path} needs {about.name} beside it; write its `classes`, `mean` and `std` there "
            "(docs/onnx.md)"
        )
    stated = read_mapping(about, as_text=True)
    for key in stated:
        SettingError.unless_one_of(f"a key in {about}", key, _KEYS)
    for key, choices in _CHOICES.items():
        stated[key] = str(stated.get(key, choices[0])).lower()
        SettingError.unless_one_of(f"{key} in {about}", stated[key], choices)
    class_list = ClassList(stated.get("classes"), about)
    if len(class_list.classes) + 1 < len(class_list.label_set.meanings):
        raise SettingError(f"{about} has `ignore`, but every output is a class; give it a name")
    bgr = stated["channels"] == "bgr"
    network = OnnxNetwork(path, class_list, bgr=bgr, output=stated.get("output"))
    preprocessing = _preprocessing(stated, about, takes_bytes=network.takes_bytes)
    size = network.fixed_size or _input_size(stated.get("input_size"), about)
    network.try_out(size)
    corners = stated["align_corners"] == "true"
    card = Card(ONNX, class_list.classes, size, corners, {}, preprocessing, resized=network.gives)
    return Weights(network, card)


def _preprocessing(stated: dict[str, Any], about: Path, *, takes_bytes: bool) -> Preprocessing:
    corners = stated["align_frame_corners"] == "true"
    if takes_bytes:
        if "mean" in stated or "std" in stated:
            raise SettingError(f"this network takes uint8 pixels; drop mean and std from {about}")
        return Preprocessing((0, 0, 0), (1, 1, 1), corners)
    mean, std = (_three_numbers(stated.get(key), f"{key} in {about}") for key in ("mean", "std"))
    if min(std) < 1:
        raise SettingError(
            f"std in {about} is below 1, as for pixels on 0 to 1; multiply mean and std by 255"
        )
    return Preprocessing(mean, std, corners)


def _three_numbers(given: Any, name: str) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, given)) if isinstance(given, list) else ()
    except (TypeError, ValueError):
        numbers = ()
    if len(numbers) != 3 or not all(map(math.isfinite, numbers)):
        raise SettingError(
            f"{name} is {given or 'missing'}; give red, green and blue for pixels on 0 to 255 "
            f"(ImageNet: mean {list(Preprocessing.mean)}, std {list(Preprocessing.std)})"
        )
    return numbers


def _input_size(given: object, about: Path) -> Size:
    sides = [int(side) if side.isdecimal() else 0 for side in str(given).lower().split("x")]
    if len(sides) != 2 or not all(side in INPUT_SIDES for side in sides):
        raise SettingError(f"this network takes any size; add `input_size: 1024x512` to {about}")
    return Size(*sides)
