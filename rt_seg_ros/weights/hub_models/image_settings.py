"""How a model wants its frames. Read, not run: the image processors need torchvision."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import WeightsError, one_line
from rt_seg_ros.weights import hub
from rt_seg_ros.weights.card import Preprocessing

_Sides = tuple[int, int | None]  # the shorter, and a limit to the longer

# What each kind's image processor does where its file is silent.
_USUAL = {
    "do_rescale": True,
    "rescale_factor": 1 / 255,
    "do_normalize": True,
    "image_mean": [0.485, 0.456, 0.406],
    "image_std": [0.229, 0.224, 0.225],
    "size": 512,
}
_HALVES = {"image_mean": 0.5, "image_std": 0.5}
_DETECTOR = {"size": {"shortest_edge": 800, "longest_edge": 1333}}
_MOBILEVIT = {"do_normalize": False, "do_flip_channel_order": True, "do_center_crop": True}
_BY_KIND: dict[str, dict[str, Any]] = {
    "beit": _HALVES,
    "data2vec-vision": _HALVES,
    "dpt": _HALVES,
    "mask2former": _DETECTOR,
    "maskformer": _DETECTOR,
    "oneformer": _DETECTOR,
    "mobilenet_v2": _HALVES | {"do_center_crop": True},
    "mobilevit": _MOBILEVIT,
    "mobilevitv2": _MOBILEVIT,
    "tipsv2_dpt": {"do_normalize": False, "size": 448},
}
# Mask2Former's authors scored at these shorter and longest sides, by the number of classes:
# Cityscapes, Mapillary Vistas, COCO and ADE20K.
_MASK2FORMER_SIDES = {19: (1024, 2048), 65: (2048, 2048), 133: (800, 1333), 150: (512, 2048)}


@dataclass(frozen=True)
class ImageSettings:
    preprocessing: Preprocessing
    bgr: bool
    shorter_side: int
    longest_side: int | None


def read_image_settings(folder: Path, kind: str, classes: int) -> ImageSettings:
    stated = hub.read_json(folder / "processor_config.json").get("image_processor")
    stated = stated or hub.read_json(folder / "preprocessor_config.json")
    try:
        given = {key: value for key, value in stated.items() if value is not None}
        settings = _USUAL | _BY_KIND.get(kind, {}) | given
        bgr = bool(settings.get("do_flip_channel_order"))
        sides = _as_trained(_sides(settings), kind, classes, hub.name_of(folder))
        return ImageSettings(_preprocessing(settings), bgr, *sides)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise WeightsError(
            f"the image processor's settings in {folder} are not valid ({one_line(error)}); "
            "save them again with its save_pretrained"
        ) from error


def _preprocessing(settings: dict[str, Any]) -> Preprocessing:
    step = float(settings["rescale_factor"]) if settings["do_rescale"] else 1.0
    given = (settings["image_mean"], settings["image_std"]) if settings["do_normalize"] else (0, 1)
    mean, std = (each if isinstance(each, list) else [each] * 3 for each in given)
    return Preprocessing(tuple(x / step for x in mean), tuple(x / step for x in std))


def _as_trained(sides: _Sides, kind: str, classes: int, name: str) -> _Sides:
    """transformers' converters wrote one size into all the published files of these two kinds."""
    if kind == "mask2former" and sides == (384, None):
        return _MASK2FORMER_SIDES.get(classes, sides)
    crop = re.search(r"segformer-b\d-finetuned-\w+-(\d{3,4})-(\d{3,4})$", name)
    return (min(map(int, crop.groups())), None) if crop and sides == (512, None) else sides


def _sides(settings: dict[str, Any]) -> _Sides:
    """A square stands for the crops of training, which were cut from frames of that height."""
    size = (settings.get("do_center_crop") and settings.get("crop_size")) or settings["size"]
    if isinstance(size, dict) and size.get("shortest_edge"):
        shorter, longest = size["shortest_edge"], size.get("longest_edge")
    elif isinstance(size, dict):
        shorter, longest = min(size["height"], size["width"]), None
    else:
        shorter, longest = min(size) if isinstance(size, list) else size, settings.get("max_size")
    return int(shorter), int(longest) if longest else None
