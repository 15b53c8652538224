"""Every model that can be named in a parameter, an option or a recipe."""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any

from rt_seg_ros.core.errors import SettingError, one_line
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.models.duc_hdc import DUCHDC
from rt_seg_ros.models.fcenet import FCENet
from rt_seg_ros.models.gff import GFF
from rt_seg_ros.models.icnet import ICNet
from rt_seg_ros.models.stdc import build_stdc

MODELS: dict[str, Callable[..., Network]] = {
    "stdc1": partial(build_stdc, depths=(2, 2, 2)),
    "stdc2": partial(build_stdc, depths=(4, 5, 3)),
    "icnet": ICNet,
    "duc_hdc": DUCHDC,
    "gff": GFF,
    "fcenet": FCENet,
}
_TRAINING_OPTIONS = ("auxiliary_heads", "detail_channels")


def build_network(model: str, classes: int, variant: Mapping[str, Any] | None = None) -> Network:
    """An untrained network. `variant` holds the keyword options of the model's class."""
    SettingError.unless_one_of("model", model, MODELS)
    try:
        return MODELS[model](classes, **(variant or {}))
    except SettingError:
        raise
    except (TypeError, ValueError, RuntimeError) as error:
        options = ", ".join(list(signature(MODELS[model]).parameters)[1:])
        raise SettingError(
            f"variant {variant} does not fit {model} ({one_line(error)}); its options: {options}"
        ) from error


def inference_variant(variant: Mapping[str, Any]) -> dict[str, Any]:
    """Without the heads that only serve training."""
    return {key: variant[key] for key in variant if key not in _TRAINING_OPTIONS}
