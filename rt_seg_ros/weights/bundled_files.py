"""The weights that come with the package."""

import logging
from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.weights.catalogue import entries_of

FOLDER = Path(__file__).parent / "bundled"
DINO = "dino"  # as a value of `weights`, it also chooses that model

log = logging.getLogger(__name__)


class Bundled(NamedTuple):
    model: str
    name: str  # the value of `weights`
    recipe: str
    miou: tuple[float, float, float]  # as in docs/model-card.md; a test holds the file to these

    @property
    def path(self) -> Path:
        return FOLDER / f"{self.recipe}.safetensors"


BUNDLED = (
    Bundled("stdc1", "bundled", "stdc1", (70.1, 58.4, 51.2)),
    Bundled("stdc1", "fast", "stdc1_fast", (65.7, 57.4, 49.9)),
    Bundled("icnet", "bundled", "icnet", (69.6, 54.8, 49.5)),
    Bundled("duc_hdc", "bundled", "duc_hdc", (73.2, 62.8, 51.9)),
    Bundled("gff", "bundled", "gff", (74.1, 61.6, 49.0)),
    Bundled("fcenet", "bundled", "fcenet", (67.6, 53.8, 47.7)),
    Bundled("dino", "bundled", "dino", (71.9, 63.9, 51.9)),
)


def is_bundled(choice: str | Path | None) -> bool:
    """Whether this value of `weights` names a bundled file."""
    return not choice or str(choice) in {DINO, *(each.name for each in BUNDLED)}


def find(model: str, choice: str | Path | None) -> Path:
    """The file for a `choice` that `is_bundled`."""
    name = str(choice or "bundled")
    named = [each for each in BUNDLED if name == each.name or name == each.model == DINO]
    paths = {each.model: each.path for each in named}
    if model in paths:
        return paths[model]
    if name != "bundled":
        held = " or ".join(paths)
        raise WeightsError(f"weights {name} hold {held}, not {model}; set model to {held}")
    download = "cityscapes, which downloads once, or to " if entries_of(model) else ""
    raise WeightsError(
        f"{model} has no bundled weights; set `weights` to {download}the result of "
        "`rt-seg train` (docs/weights.md)"
    )


def announce() -> None:
    log.warning(
        "Using bundled weights, which are for non-commercial use. "
        "`rt-seg adapt` fits weights to your camera (docs/adapt.md)"
    )
