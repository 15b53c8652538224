"""An ONNX file, and the YAML file beside it that says what the graph cannot."""

import math
from pathlib import Path
from typing import Any, get_args

from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.errors import EngineError, SettingError, WeightsError
from rt_seg_ros.core.limits import MAX_FRAME_SIDE
from rt_seg_ros.core.sizes import Size, parse_size
from rt_seg_ros.core.yaml_files import read_mapping
from rt_seg_ros.weights.card import OnnxCard, OnnxWeights, Preprocessing
from rt_seg_ros.weights.onnx.network import OnnxGraph
from rt_seg_ros.weights.onnx.tensors import Gives, OnnxInput, possible_inputs
from rt_seg_ros.weights.onnx.trial import try_out

DESCRIPTION_VERSION = 1
_CHOICES = {  # the first is the default
    "format_version": (str(DESCRIPTION_VERSION),),
    "channels": ("rgb", "bgr"),
    "align_corners": ("false", "true"),
    "align_frame_corners": ("false", "true"),
}
_KEYS = ("classes", "mean", "std", "input_size", "output", "gives", *_CHOICES)


def read_onnx(path: Path, threads: int = 0) -> OnnxWeights:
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
    if gives := stated.get("gives"):
        SettingError.unless_one_of(f"gives in {about}", gives, get_args(Gives))
    graph = OnnxGraph(path, threads)
    try:
        layouts = _layouts(graph, bgr=stated["channels"] == "bgr")
    except EngineError as error:
        raise WeightsError(f"{error}; copy it again with its data files, or export it") from error
    output = _output(graph, stated.get("output"), about)
    preprocessing = _preprocessing(stated, about, takes_bytes=layouts[0].dtype == "uint8")
    size = layouts[0].fixed_size or _input_size(stated.get("input_size"), about)
    if max(size) > MAX_FRAME_SIDE:
        raise WeightsError(f"{path} takes {size}; export it with sides up to {MAX_FRAME_SIDE}")
    network = try_out(graph, layouts, output, gives, class_list, preprocessing, size)
    card = OnnxCard(
        model="onnx",
        classes=class_list.classes,
        scored_size=size,
        align_corners=stated["align_corners"] == "true",
        preprocessing=preprocessing,
        resized=network.output.gives,
        channel_ids=network.channel_ids,
    )
    return OnnxWeights(network, card)


def _layouts(graph: OnnxGraph, *, bgr: bool) -> list[OnnxInput]:
    inputs = graph.session.get_inputs()
    if len(inputs) == 1 and (layouts := possible_inputs(inputs[0], bgr=bgr)):
        return layouts
    raise WeightsError(
        f"{graph.path} does not take one RGB image; export it with a single input, "
        "1x3xHxW or 1xHxWx3, in float or uint8"
    )


def _output(graph: OnnxGraph, stated: object, about: Path) -> str:
    names = [each.name for each in graph.session.get_outputs()]
    main = [name for name in names if not name.startswith("aux")]  # torchvision's training head
    if stated in names or (not stated and len(main) == 1):
        return str(stated or main[0])
    raise WeightsError(
        f"{graph.path} has the outputs {', '.join(names)}; name one as `output` in {about}"
    )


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
    if not given:
        raise SettingError(f"this network takes any size; add `input_size: 1024x512` to {about}")
    return parse_size(given, f"input_size in {about}")
