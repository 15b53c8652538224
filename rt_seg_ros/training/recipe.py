"""A training recipe, as read from YAML. docs/training.md explains each key."""

import math
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any

from rt_seg_ros.errors import SettingError
from rt_seg_ros.models.registry import MODELS
from rt_seg_ros.yaml_files import read_mapping


def _between(low: float, high: float, *, default: float) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class Recipe:
    model: str = "stdc1"
    variant: dict[str, Any] = field(default_factory=dict)
    seed: int = _between(0, 2**32 - 1, default=0)
    steps: int = _between(1, 10**8, default=5000)
    checkpoint_every: int = _between(1, 10**8, default=100)
    validate_every: int = _between(1, 10**8, default=500)

    learning_rate: float = _between(1e-8, 1, default=3e-3)
    weight_decay: float = _between(0, 10, default=0.1)
    warmup_steps: int = _between(1, 10**8, default=50)
    decay_share: float = _between(0.01, 1, default=0.6)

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


def read_recipe(path: Path) -> Recipe:
    values = read_mapping(path)
    known = {each.name: each for each in fields(Recipe)}
    for key, value in values.items():
        SettingError.unless_one_of(f"a key in {path}", key, known)
        if known[key].metadata:
            values[key] = _number(known[key], value, path)
    recipe = Recipe(**values)
    SettingError.unless_one_of(f"model in {path}", recipe.model, MODELS)
    if recipe.min_scale > recipe.max_scale:
        raise SettingError(f"min_scale in {path} is above max_scale; swap them")
    return recipe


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
