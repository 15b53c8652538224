"""What a user looks at while a run goes on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.safe_files import replacing
from rt_seg_ros.images.files import write_image

_SAMPLE_WIDTH = 480


def draw_curves(losses: Sequence[float], validations: Mapping[int, float], path: Path) -> None:
    figure = Figure(figsize=(9, 3.2), constrained_layout=True)
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(range(1, len(losses) + 1), losses, linewidth=0.7)
    left.set(xlabel="Step", ylabel="Training loss", ylim=(0, None))
    right.plot(list(validations), list(validations.values()), marker="o")
    right.set(xlabel="Step", ylabel="Validation mIoU, %")
    with replacing(path) as unfinished:
        figure.savefig(unfinished)


def draw_samples(rows: Sequence[Mapping[str, Rgb]], path: Path) -> None:
    """A row holds pictures of one size, by their captions."""
    drawn = []
    for row in rows:
        tiles = []
        for caption, picture in row.items():
            height = max(1, _SAMPLE_WIDTH * picture.shape[0] // picture.shape[1])
            tile = cv2.resize(picture, (_SAMPLE_WIDTH, height), interpolation=cv2.INTER_AREA)
            for color, thickness in (((0, 0, 0), 3), ((255, 255, 255), 1)):
                cv2.putText(tile, caption, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, color, thickness)
            tiles.append(tile)
        drawn.append(np.hstack(tiles))
    write_image(path, np.vstack(drawn))
