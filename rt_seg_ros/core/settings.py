"""What the node and the commands share: a choice of model, and the usual topics."""

from pathlib import Path
from typing import NamedTuple

from rt_seg_ros.core.sizes import Sides

CAMERA_TOPIC = "/camera/image_raw"
LABEL_TOPIC = "/camera/labels"
MASK_TOPIC = "/segmentation/mask"
LABEL_SET_SUFFIX = "/label_set"  # of the String topic beside labels or masks that names their set


class ModelSettings(NamedTuple):
    """In the order in which `Segmenter` takes them."""

    model: str | None = None
    weights: Path | None = None
    input_size: Sides | None = None
    device: str = "auto"
    precision: str = "auto"
    threads: int = 0
    engine: str = "auto"
