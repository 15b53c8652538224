"""The STDC checkpoints of mmsegmentation and of the paper's authors."""

import re
from typing import Any

from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.card import Card, Preprocessing
from rt_seg_ros.weights.published import mmseg
from rt_seg_ros.weights.published.renaming import Renames, rename
from rt_seg_ros.weights.tensors import State, TensorFile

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
    (r"^auxiliary_head\.0\.", "auxiliary8."),
    (r"^auxiliary_head\.1\.", "auxiliary16."),
    (r"^auxiliary_head\.2\.", "detail."),
    (r"\.layers\.", ".blocks."),
    (r"\.conv_layer\.", ".block."),
    (r"\.atten_conv_layer\.1\.", ".attention."),
    *mmseg.HEADS,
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


def from_mmseg(file: TensorFile) -> tuple[Card, State]:
    state = rename(file.state, _MMSEG, _MMSEG_UNUSED)
    card = _card(state, classes=mmseg.classes_of(file), scored_size=mmseg.SCORED_SIZE)
    return mmseg.as_configured(file, card, state)


def from_authors(file: TensorFile) -> tuple[Card, State]:
    state = _rename_authors(dict(file.state))
    # Only the name tells their two test scales apart: model_maxmIOU75.pth.
    size = Size(1536, 768) if file.path.stem.endswith("75") else Size(1024, 512)
    preprocessing = Preprocessing(align_corners=True)
    return _card(state, classes=CITYSCAPES, scored_size=size, preprocessing=preprocessing), state


def imagenet_backbone(state: State) -> State:
    """From the authors' classifier, or from mmsegmentation's copy of it."""
    if any(key.startswith("features.") for key in state):
        return _rename_authors({f"cp.backbone.{key}": tensor for key, tensor in state.items()})
    prefixed = {f"backbone.backbone.{key}": tensor for key, tensor in state.items()}
    return rename(prefixed, _MMSEG, unused=r"backbone\.backbone\.(?!stages\.)")


def _card(state: State, **about: Any) -> Card:
    model = "stdc2" if any(key.startswith("stage8.2.") for key in state) else "stdc1"
    variant = {
        "auxiliary_heads": "auxiliary8.classifier.weight" in state,
        "detail_channels": len(state.get("detail.classifier.weight", ())),
    }
    return Card(model, align_corners=True, variant=variant, **about)


def _rename_authors(state: State) -> State:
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
    return rename(state, [*backbone, *_AUTHORS], _AUTHORS_UNUSED)
