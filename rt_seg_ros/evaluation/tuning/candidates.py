"""The weights to choose among, and the input sizes at which each can run."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.limits import INPUT_SIDES
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Card, OnnxWeights
from rt_seg_ros.weights.dino_backbone import is_on_disk
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights, weights_file

_DINO, _BUNDLED = Path("dino"), (Path("bundled"), Path("fast"))
_STEPS = range(-10, 4)  # from the default size; each has 1.41 times the pixels of the last
_LEAST_CELL = 8  # a model that takes any size still steps by this

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    settings: ModelSettings  # without an input size
    card: Card
    sizes: list[Size]  # rising
    default_size: Size

    def up_to_default(self) -> "Candidate":
        """No stand-in for labels can show that a larger size is better."""
        limit = max(math.prod(self.default_size), math.prod(self.sizes[0]))
        return self._replace(sizes=[each for each in self.sizes if math.prod(each) <= limit])


def find_candidates(
    common: ModelSettings, given: Sequence[Path], frame_size: Size, *, with_bundled: bool
) -> list[Candidate]:
    """The given weights first. Bundled ones join only if they publish all the same classes.

    The most accurate of those leads, as the first candidate judges the rest where no labels do.
    """
    found = {
        weights_file(common.model, each).resolve(): _candidate(common, each, frame_size)
        for each in given
    }
    needed = {(each.id, each.name) for one in found.values() for each in one.card.classes}
    bundled = (_DINO, *_BUNDLED) if common.model is None and is_on_disk() else _BUNDLED
    for name in bundled if with_bundled else ():
        try:
            file = weights_file(common.model, name).resolve()
        except WeightsError:  # not every model has both
            if not found:
                raise
            continue
        if file not in found:
            candidate = _candidate(common, name, frame_size)
            if needed <= {(each.id, each.name) for each in candidate.card.classes}:
                found[file] = candidate
            else:
                log.info("Leaving out the weights %s, which lack classes that yours have", name)
    return list(found.values())


def _candidate(common: ModelSettings, choice: Path, frame_size: Size) -> Candidate:
    weights = choose_weights(common.model, choice)
    input_sizes = InputSizes(weights.card, None)
    default = input_sizes(frame_size)
    is_fixed = isinstance(weights, OnnxWeights) and weights.onnx.input.fixed_size
    cell = max(input_sizes.cell, _LEAST_CELL)
    sizes = [default] if is_fixed else _sizes(default, frame_size, cell)
    return Candidate(common._replace(weights=choice), weights.card, sizes, default)


def _sizes(default: Size, frame_size: Size, cell: int) -> list[Size]:
    """In the frame's shape, and no larger. The shorter side leads, as rounding bends it more."""
    start = min(frame_size) * math.sqrt(math.prod(default) / math.prod(frame_size))
    sizes = set()
    for step in _STEPS:
        scale = round(start * 2 ** (step / 4) / cell) * cell / min(frame_size)
        cells = (min(round(side * scale / cell), side // cell) for side in frame_size)
        size = Size(*(cell * each for each in cells))
        sizes.add(default if math.dist(size, default) <= cell else size)
    return sorted(each for each in sizes if all(side in INPUT_SIDES for side in each)) or [default]
