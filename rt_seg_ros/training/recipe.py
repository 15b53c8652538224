"""A training recipe, as read from YAML. docs/training.md explains each key."""

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.yaml_files import read_mapping
from rt_seg_ros.models.registry import MODELS


def _between(low: float, high: float, *, default: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


def _one_of(*choices: str) -> Any:
    return field(default=choices[0], metadata={"choices": choices})


@dataclass(frozen=True)
class Recipe:
    """A new key's default must give what older checkpoints, which lack it, were trained with."""

    model: str = "stdc1"
    variant: dict[str, Any] = field(default_factory=dict)
    backbone: str = ""
    weights: str = ""
    frozen_stages: int = _between(0, 5, default=0)
    frozen_statistics: bool = False
    mixed_precision: bool = True
    compile: bool = False

    seed: int = _between(0, 2**32 - 1, default=0)
    steps: int = _between(1, 10**8, default=5000)
    checkpoint_every: int = _between(1, 10**8, default=100)
    validate_every: int = _between(1, 10**8, default=500)

    optimiser: str = _one_of("muon", "sgd")
    schedule: str = _one_of("linear", "poly")
    learning_rate: float = _between(1e-8, 1, default=3e-3)
    backbone_rate_factor: float = _between(1e-3, 10, default=1)
    weight_decay: float = _between(0, 10, default=0.1)
    warmup_steps: int = _between(1, 10**8, default=50)
    decay_share: float = _between(0.01, 1, default=0.6)

    loss: str = _one_of("ohem", "cross_entropy")
    auxiliary_weight: float = _between(0, 10, default=1)
    shrink_labels: bool = False
    class_balance: float = _between(0, 1, default=0.3)
    label_stride: int = _between(1, 8, default=1)

    # Batch norm after a global average needs two samples.
    batch_size: int = _between(2, 1024, default=8)
    crop_width: int = _between(32, 4096, default=256)
    crop_height: int = _between(32, 4096, default=256)
    min_scale: float = _between(0.05, 8, default=0.7)
    max_scale: float = _between(0.05, 8, default=1.6)
    rare_class_share: float = _between(0, 1, default=0.4)
    other_camera_share: float = _between(0, 1, default=0.6)

    score_scales: list[float] = field(default_factory=lambda: [1], metadata={"range": (0.1, 4)})
    score_window: int = _between(0, 4096, default=0)
    score_mirrored: bool = False


def read_recipe(path: Path, changes: Mapping[str, Any] | None = None) -> Recipe:
    values = read_mapping(path) | dict(changes or {})
    known = {each.name: each for each in fields(Recipe)}
    for key, value in values.items():
        SettingError.unless_one_of(f"a key in {path}", key, known)
        values[key] = _checked(known[key], value, path)
    if values.get("weights"):
        values.setdefault("model", "")  # the one in the file
    recipe = Recipe(**values)
    if recipe.model or not recipe.weights:
        SettingError.unless_one_of(f"model in {path}", recipe.model, MODELS)
    if (recipe.frozen_stages or recipe.frozen_statistics) and not (
        recipe.backbone or recipe.weights
    ):
        raise SettingError(f"{path} freezes layers that are untrained; add backbone or weights")
    if 0 < recipe.score_window < INPUT_SIDES[0]:
        raise SettingError(
            f"score_window in {path} is too small; use 0, or {INPUT_SIDES[0]} and up"
        )
    if recipe.min_scale > recipe.max_scale:
        raise SettingError(f"min_scale in {path} is above max_scale; swap them")
    if recipe.backbone and recipe.weights:
        raise SettingError(f"{path} has both backbone and weights to start from; keep one")
    return recipe


def _checked(key: "Field[Any]", value: object, path: Path) -> object:
    if key.type == list[float]:
        listed = value if value and isinstance(value, list) else [value]
        return [_number(key, each, path) for each in listed]
    if "range" in key.metadata:
        return _number(key, value, path)
    if "choices" in key.metadata:
        SettingError.unless_one_of(f"{key.name} in {path}", value, key.metadata["choices"])
    default = getattr(Recipe(), key.name)
    if value is not None and not isinstance(value, type(default)):
        kind = {bool: "true or false", str: "text", dict: "keys with values"}[type(default)]
        raise SettingError(f"{key.name} in {path} is {value!r}; valid: {kind}")
    return default if value is None else value


def _number(key: "Field[Any]", value: object, path: Path) -> float:
    low, high = key.metadata["range"]
    try:
        number = float(str(value))  # YAML reads 3e-3 as text
    except ValueError:
        number = math.nan
    whole = key.type is int
    if not low <= number <= high or (whole and not number.is_integer()):
        kind = "whole numbers" if whole else "numbers"
        raise SettingError(f"{key.name} in {path} is {value!r}; valid: {kind} {low} to {high}")
    return int(number) if whole else number
