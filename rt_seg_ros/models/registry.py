"""Every model that can be named in a parameter, an option or a recipe.

The networks are imported as they are built, so that a program without torch can list them.
"""

from collections.abc import Mapping
from functools import partial
from inspect import signature
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from rt_seg_ros.core.errors import SettingError, one_line

if TYPE_CHECKING:
    from rt_seg_ros.models.blocks import Network

MODELS: dict[str, tuple[str, dict[str, Any]]] = {  # what builds it, and with which options
    "stdc1": ("stdc:build_stdc", {"depths": (2, 2, 2)}),
    "stdc2": ("stdc:build_stdc", {"depths": (4, 5, 3)}),
    "icnet": ("icnet:ICNet", {}),
    "duc_hdc": ("duc_hdc:DUCHDC", {}),
    "gff": ("gff:GFF", {}),
    "fcenet": ("fcenet:FCENet", {}),
    "dino": ("dino:Dino", {}),
}
_TRAINING_OPTIONS = ("auxiliary_heads", "detail_channels")


def build_network(model: str, classes: int, variant: Mapping[str, Any] | None = None) -> "Network":
    """An untrained network. `variant` holds the keyword options of the model's class."""
    SettingError.unless_one_of("model", model, MODELS)
    builder, fixed = MODELS[model]
    build = partial(resolve_name(f"rt_seg_ros.models.{builder}"), **fixed)
    try:
        network: Network = build(classes, **(variant or {}))
    except SettingError:
        raise
    except (TypeError, ValueError, RuntimeError) as error:
        options = ", ".join(list(signature(build).parameters)[1:])
        raise SettingError(
            f"variant {variant} does not fit {model} ({one_line(error)}); its options: {options}"
        ) from error
    return network


def inference_variant(variant: Mapping[str, Any]) -> dict[str, Any]:
    """Without the heads that only serve training."""
    return {key: variant[key] for key in variant if key not in _TRAINING_OPTIONS}
