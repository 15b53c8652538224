"""Recognises other code bases' checkpoints, and translates them."""

from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.published import duc_hdc, icnet, stdc
from rt_seg_ros.weights.tensors import State, TensorFile

_BY_KEY_PREFIX = {
    "backbone.ffm.": stdc.from_mmseg,
    "cp.backbone.": stdc.from_authors,
    "neck.cff_": icnet.from_mmseg,
    "conv1_1_3x3_s2": duc_hdc.from_authors,
}


def translate(file: TensorFile) -> tuple[Card, State]:
    for prefix, importer in _BY_KEY_PREFIX.items():
        if any(key.startswith(prefix) for key in file.state):
            return importer(file)
    raise WeightsError(
        f"{file.path} holds no network that rt_seg_ros knows; use a checkpoint of `rt-seg train`, "
        "mmsegmentation's STDC or ICNet, the STDC or DUC authors', or an ONNX file"
    )
