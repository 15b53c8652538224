"""The DUC-HDC authors' ResNet-101, under its MXNet names."""

from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Card, Preprocessing
from rt_seg_ros.weights.published.renaming import Renames, rename
from rt_seg_ros.weights.tensors import State, TensorFile

# The paper's "bigger" scheme, but for the very first rate.
_RATES = [[2, 2, 5, 9, *[1, 2, 5, 9] * 4, 1, 2, 5], [5, 9, 17]]
_AUTHORS: Renames = [
    (r"^fc1_cityscapes_c(\d)_", r"aspp.\1."),
    (r"^conv1_(\d)_3x3(_s2)?", lambda unit: f"backbone.stem.{int(unit[1]) - 1}"),
    (r"^conv(\d)_(\d+)", lambda unit: f"backbone.stage{int(unit[1]) - 1}.{int(unit[2]) - 1}"),
    ("_1x1_reduce", ".path.0"),
    ("_3x3", ".path.1"),
    ("_1x1_increase", ".path.2"),
    ("_1x1_proj", ".shortcut"),
    ("_weight$", ".conv.weight"),
    ("/bn_gamma", ".bn.weight"),
    ("/bn_beta", ".bn.bias"),
    ("/bn_moving_", ".bn.running_"),
]


def from_authors(file: TensorFile) -> tuple[Card, State]:
    card = Card(
        model="duc_hdc",
        classes=CITYSCAPES,
        scored_size=Size(2048, 1024),
        align_corners=False,
        variant={"dilation": _RATES},
        preprocessing=Preprocessing(mean=(122.675, 116.669, 104.008), std=(1, 1, 1)),
        resized="probabilities",
    )
    return card, rename(file.state, _AUTHORS)
