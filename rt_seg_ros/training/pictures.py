"""What a user looks at while a run goes on."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from matplotlib.figure import Figure

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.classes import Classes
from rt_seg_ros.images.files import write_image
from rt_seg_ros.images.overlays import colorize

_SAMPLE_WIDTH = 480


def draw_curves(losses: Sequence[float], validations: Mapping[int, float], path: Path) -> None:
    figure = Figure(figsize=(9, 3.2), constrained_layout=True)
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(range(1, len(losses) + 1), losses, linewidth=0.7)
    left.set(xlabel="Step", ylabel="Training loss", ylim=(0, None))
    right.plot(list(validations), list(validations.values()), marker="o")
    right.set(xlabel="Step", ylabel="Validation mIoU, %")
    figure.savefig(path)


def draw_samples(samples: Sequence[tuple[Rgb, Mask, Mask]], classes: Classes, path: Path) -> None:
    """A row for each sample: its frame, its label and its prediction."""
    rows = []
    for rgb, label, mask in samples:
        row = np.hstack([rgb, colorize(label, classes), colorize(mask, classes)])
        height = max(1, _SAMPLE_WIDTH * rgb.shape[0] // rgb.shape[1])
        rows.append(cv2.resize(row, (3 * _SAMPLE_WIDTH, height), interpolation=cv2.INTER_AREA))
    write_image(path, np.vstack(rows))
