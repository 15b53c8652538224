"""The weights that come with the package."""

import logging
from pathlib import Path

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.catalogue import entries_of

# On CamVid's validation frames, in int8. A test holds the files to these.
BUNDLED_MIOU = {"stdc1": 71.7, "icnet": 69.0, "duc_hdc": 69.7, "gff": 71.1, "fcenet": 68.1}

log = logging.getLogger(__name__)


def is_bundled(choice: str | Path | None) -> bool:
    """Whether this value of `weights` names a bundled file."""
    return not choice or str(choice) == "bundled"


def find(model: str, choice: str | Path | None) -> Path:
    """The file for a `choice` that `is_bundled`."""
    if not bundled_file(model).exists():
        raise WeightsError(f"{model} has no bundled weights; {_how_to_get_weights(model)}")
    return bundled_file(model)


def bundled_file(model: str) -> Path:
    return Path(__file__).parent / "bundled" / f"{model}_camvid.safetensors"


def announce(card: Card) -> None:
    log.warning(
        "Using starter weights with eleven classes (CamVid, non-commercial). For better ones, %s",
        _how_to_get_weights(card.model),
    )


def _how_to_get_weights(model: str) -> str:
    download = "cityscapes, which downloads once, or to " if entries_of(model) else ""
    return f"set `weights` to {download}the result of `rt-seg train` (docs/weights.md)"
