"""Every model that can be named in a parameter, an option or a recipe."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rt_seg_ros.errors import SettingError
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.models.stdc import STDC

MODELS: dict[str, Callable[..., Network]] = {
    "stdc1": partial(STDC, depths=(2, 2, 2)),
    "stdc2": partial(STDC, depths=(4, 5, 3)),
}


def build_network(model: str, classes: int, variant: Mapping[str, Any] | None = None) -> Network:
    """An untrained network. `variant` holds the keyword options of the model's class."""
    SettingError.unless_one_of("model", model, MODELS)
    try:
        return MODELS[model](classes, **(variant or {}))
    except TypeError as error:
        raise SettingError(f"variant {variant} does not fit {model}: {error}") from error
