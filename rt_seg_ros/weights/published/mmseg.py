"""What mmsegmentation's checkpoints have in common."""

from rt_seg_ros.core.classes import CITYSCAPES, UNLABELLED, Classes, SegmentClass
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.renaming import Renames
from rt_seg_ros.weights.tensors import TensorFile

SCORED_SIZE = Size(2048, 1024)
HEADS: Renames = [
    (r"^decode_head\.", "head."),
    (r"\.convs\.0\.", ".block."),
    (r"\.conv_seg\.", ".classifier."),
]


def classes_of(file: TensorFile) -> Classes:
    """Cityscapes', unless the file records others."""
    classifier = file.state.get("decode_head.conv_seg.weight")
    if classifier is None or not classifier.ndim:
        raise WeightsError(f"{file.path} lacks the main classifier; use a complete checkpoint")
    count, meta = len(classifier), file.meta
    recorded = meta.get("dataset_meta") or {key.lower(): value for key, value in meta.items()}
    cityscapes = [each.name for each in CITYSCAPES]
    names, palette = recorded.get("classes") or cityscapes, recorded.get("palette")
    if count == len(names) and [name.replace(" ", "_") for name in names] == cityscapes:
        return CITYSCAPES
    if not (isinstance(palette, list | tuple) and len(names) == len(palette) == count < UNLABELLED):
        raise WeightsError(
            f"{file.path} has {count} classes but not their names and colours; "
            "train it with `classes` and `palette` in the data set's metainfo"
        )
    return tuple(SegmentClass(n, names[n], tuple(palette[n])) for n in range(count))
