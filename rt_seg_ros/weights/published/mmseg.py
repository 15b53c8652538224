"""What mmsegmentation's checkpoints have in common."""

from dataclasses import dataclass, replace
from typing import Any

from rt_seg_ros.core.class_lists import default_color
from rt_seg_ros.core.classes import CITYSCAPES, UNLABELLED, Classes, SegmentClass
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.fields import filled
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Card, Preprocessing
from rt_seg_ros.weights.published.config_text import read_config
from rt_seg_ros.weights.published.renaming import Renames
from rt_seg_ros.weights.tensors import State, TensorFile

SCORED_SIZE = Size(2048, 1024)
HEADS: Renames = [
    (r"^decode_head\.", "head."),
    (r"\.convs\.0\.", ".block."),
    (r"\.conv_seg\.", ".classifier."),
]


def classes_of(file: TensorFile) -> Classes:
    """Cityscapes', unless the file records others."""
    classifier = file.state.get("decode_head.conv_seg.weight")
    if classifier is None or not classifier.ndim:
        raise WeightsError(f"{file.path} lacks the main classifier; use a complete checkpoint")
    count, recorded = len(classifier), _at(file.meta, "dataset_meta")
    if not isinstance(recorded, dict):
        recorded = {str(key).lower(): value for key, value in file.meta.items()}
    cityscapes = [each.name for each in CITYSCAPES]
    names = recorded.get("classes") or cityscapes
    if not (_is_list(names, count, of=str) and count <= UNLABELLED):
        raise WeightsError(
            f"{file.path} has {count} classes but not their names; train it with `classes` in "
            f"the data set's metainfo: a plain list of up to {UNLABELLED} names"
        )
    if [name.replace(" ", "_") for name in names] == cityscapes:
        return CITYSCAPES
    palette = _palette(recorded.get("palette"), names)
    return tuple(SegmentClass(n, names[n], palette[n]) for n in range(count))


def as_configured(file: TensorFile, card: Card, state: State) -> tuple[Card, State]:
    """With the normalisation and resizing that the file's own config states, if it has one."""
    stored = file.meta.get("cfg") or file.meta.get("config")  # of versions 1 and 0
    try:
        config = read_config(stored) if isinstance(stored, str) else stored
        stated = _normalisation(config)
    except (ValueError, RecursionError) as error:
        raise WeightsError(
            f"the config in {file.path} does not tell its normalisation ({error}); "
            "write mean and std there as plain numbers, or export the network as ONNX"
        ) from error
    if isinstance(corners := _at(config, "model", "decode_head", "align_corners"), bool):
        card = replace(card, align_corners=corners)
    if stated is None:
        return card, state
    if stated.to_rgb:
        return replace(card, preprocessing=Preprocessing(stated.mean, stated.std)), state
    # Kernels that read the image in the other order make a BGR network an RGB one.
    turned = {key: each.flip(1) for key, each in state.items() if each.shape[1:] == (3, 3, 3)}
    preprocessing = Preprocessing(stated.mean[::-1], stated.std[::-1])
    return replace(card, preprocessing=preprocessing), state | turned


@dataclass(frozen=True)
class _Normalisation:
    """Of images that were read as BGR. `mean` and `std` apply after the conversion."""

    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[float, float, float] = (1, 1, 1)
    to_rgb: bool = True


def _normalisation(config: object) -> _Normalisation | None:
    """The pipelines come first: changing `img_norm_cfg` in a derived config changes nothing."""
    pipelines = [_at(config, "data", split) for split in ("test", "val", "train")]
    pipelines += [_at(config, name) for name in ("test_pipeline", "train_pipeline")]
    step = _at(config, "model", "data_preprocessor") or _at(config, "data_preprocessor")
    if step:
        to_rgb = _at(step, "bgr_to_rgb") or _at(step, "rgb_to_bgr") or False
    elif step := _normalize_step(pipelines, set()) or _at(config, "img_norm_cfg"):
        to_rgb = _at(step, "to_rgb")
    else:
        return None
    if not isinstance(step, dict):
        raise ValueError("it is computed")
    stated = {"mean": step.get("mean"), "std": step.get("std"), "to_rgb": to_rgb}
    return filled(_Normalisation, stated, "it")


def _normalize_step(within: object, seen: set[int]) -> Any:
    if id(within) in seen or not isinstance(within, dict | list | tuple):
        return None
    seen.add(id(within))
    if _at(within, "type") == "Normalize":
        return within
    parts = within.values() if isinstance(within, dict) else within
    return next(filter(None, (_normalize_step(each, seen) for each in parts)), None)


def _palette(recorded: Any, names: list[str]) -> list[Any]:
    """Colours only tint overlays, so ours stand in for missing ones, and for numpy's."""
    if _is_list(recorded, len(names), of=list | tuple) and all(
        _is_list(color, 3, of=int) and 0 <= min(color) <= max(color) <= 255 for color in recorded
    ):
        return [tuple(color) for color in recorded]
    return [default_color(name, position) for position, name in enumerate(names)]


def _is_list(value: object, length: int, *, of: Any) -> bool:
    is_list = isinstance(value, list | tuple) and len(value) == length
    return is_list and all(isinstance(each, of) for each in value)  # type: ignore[attr-defined]


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
