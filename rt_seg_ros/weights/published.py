"""Translates the STDC checkpoints of mmsegmentation and of the paper's authors."""

import re
from pathlib import Path
from typing import Any

from torch import Tensor

from rt_seg_ros.arrays import Size
from rt_seg_ros.classes import CITYSCAPES, UNLABELLED, Classes, SegmentClass
from rt_seg_ros.errors import WeightsError
from rt_seg_ros.weights.card import Card
from rt_seg_ros.weights.pickles import read_checkpoint

State = dict[str, Tensor]
Renames = list[tuple[str, str]]  # regular expressions, applied in order

_MMSEG_UNUSED = r"auxiliary_head\.2\.\w+_kernel"
_MMSEG: Renames = [
    (r"^backbone\.backbone\.stages\.([01])\.", r"stem.\1."),
    (r"^backbone\.backbone\.stages\.2\.", "stage8."),
    (r"^backbone\.backbone\.stages\.3\.", "stage16."),
    (r"^backbone\.backbone\.stages\.4\.", "stage32."),
    (r"^backbone\.conv_avg\.", "scene."),
    (r"^backbone\.arms\.0\.", "refine32."),
    (r"^backbone\.arms\.1\.", "refine16."),
    (r"^backbone\.convs\.0\.", "smooth16."),
    (r"^backbone\.convs\.1\.", "smooth8."),
    (r"^backbone\.ffm\.conv0\.", "fusion.block."),
    (r"^backbone\.ffm\.attention\.1\.conv\.", "fusion.squeeze."),
    (r"^backbone\.ffm\.attention\.2\.conv\.", "fusion.excite."),
    (r"^decode_head\.", "head."),
    (r"^auxiliary_head\.0\.", "auxiliary8."),
    (r"^auxiliary_head\.1\.", "auxiliary16."),
    (r"^auxiliary_head\.2\.", "detail."),
    (r"\.layers\.", ".blocks."),
    (r"\.(conv_layer|convs\.0)\.", ".block."),
    (r"\.atten_conv_layer\.1\.", ".attention."),
    (r"\.conv_seg\.", ".classifier."),
]

_AUTHORS_UNUSED = r"conv_out_sp(2|4|16)\.|cp\.backbone\.(x\d+|conv_last|fc|bn|linear)\."
_AUTHORS: Renames = [
    (r"^cp\.conv_avg\.", "scene."),
    (r"^cp\.arm(\d+)\.conv\.", r"refine\1.block."),
    (r"^cp\.arm(\d+)\.(conv|bn)_atten\.", r"refine\1.attention.\2."),
    (r"^cp\.conv_head32\.", "smooth16."),
    (r"^cp\.conv_head16\.", "smooth8."),
    (r"^ffm\.convblk\.", "fusion.block."),
    (r"^ffm\.conv1\.", "fusion.squeeze."),
    (r"^ffm\.conv2\.", "fusion.excite."),
    (r"^(conv_out\w*)\.conv\.", r"\1.block."),
    (r"^(conv_out\w*)\.conv_out\.", r"\1.classifier."),
    (r"^conv_out\.", "head."),
    (r"^conv_out16\.", "auxiliary8."),
    (r"^conv_out32\.", "auxiliary16."),
    (r"^conv_out_sp8\.", "detail."),
    (r"\.conv_list\.", ".blocks."),
    (r"\.avd_layer\.0\.", ".downsample.conv."),
    (r"\.avd_layer\.1\.", ".downsample.bn."),
]


def read_published(path: Path) -> tuple[Card, State]:
    content = read_checkpoint(path)
    content = content if isinstance(content, dict) else {}
    state = {
        str(key).removeprefix("module."): value
        for key, value in content.get("state_dict", content).items()
        if isinstance(value, Tensor)
    }
    if any(key.startswith("backbone.ffm.") for key in state):
        state, scored_size = _rename(state, _MMSEG, _MMSEG_UNUSED), Size(2048, 1024)
    elif any(key.startswith("cp.backbone.") for key in state):
        # Only the name tells the authors' two test scales apart: model_maxmIOU75.pth.
        scored_size = Size(1536, 768) if path.stem.endswith("75") else Size(1024, 512)
        state = _from_authors(state)
    else:
        raise WeightsError(
            f"{path} holds no STDC segmentation network; use a checkpoint of mmsegmentation, "
            "of the STDC authors or of `rt-seg train`"
        )
    channels = {key.split(".")[0]: len(state[key]) for key in state if ".classifier." in key}
    if "head" not in channels:
        raise WeightsError(f"{path} lacks the main classifier; use a complete checkpoint")
    card = Card(
        model="stdc2" if any(key.startswith("stage8.2.") for key in state) else "stdc1",
        classes=_classes(channels["head"], content.get("meta") or {}, path),
        scored_size=scored_size,
        align_corners=True,
        variant={
            "auxiliary_heads": "auxiliary8" in channels,
            "detail_channels": channels.get("detail", 0),
        },
    )
    return card, state


def _from_authors(state: State) -> State:
    for key in [key for key in state if not key.startswith("cp.backbone.")]:
        if re.search(r"\.bn(_atten)?\.weight$", key):
            state[key] = state[key].abs() + 1e-5  # what their in-place batch norm applies
        if key.endswith(".conv_out.weight"):
            state[key.replace("weight", "bias")] = state[key].new_zeros(len(state[key]))
    # They number the backbone's modules straight through.
    is_stdc2 = any(key.startswith("cp.backbone.features.8.") for key in state)
    depths = {"stem": 2, "stage8": 4, "stage16": 5, "stage32": 3}
    modules = [f"{part}.{n}." for part in depths for n in range(depths[part] if is_stdc2 else 2)]
    backbone = [(rf"^cp\.backbone\.features\.{n}\.", name) for n, name in enumerate(modules)]
    return _rename(state, backbone + _AUTHORS, _AUTHORS_UNUSED)


def _rename(state: State, renames: Renames, unused: str) -> State:
    def ours(key: str) -> str:
        for pattern, replacement in renames:
            key = re.sub(pattern, replacement, key)
        return key

    return {ours(key): tensor for key, tensor in state.items() if not re.match(unused, key)}


def _classes(count: int, meta: dict[str, Any], path: Path) -> Classes:
    """Cityscapes', unless mmsegmentation recorded others."""
    recorded = meta.get("dataset_meta") or {key.lower(): value for key, value in meta.items()}
    cityscapes = [each.name for each in CITYSCAPES]
    names, palette = recorded.get("classes") or cityscapes, recorded.get("palette")
    if count == len(names) and [name.replace(" ", "_") for name in names] == cityscapes:
        return CITYSCAPES
    if not (isinstance(palette, list | tuple) and len(names) == len(palette) == count < UNLABELLED):
        raise WeightsError(
            f"{path} has {count} classes but not their names and colours; "
            "train it with `classes` and `palette` in the data set's metainfo"
        )
    return tuple(SegmentClass(n, names[n], tuple(palette[n])) for n in range(count))
