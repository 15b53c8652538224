"""Translates other code bases' tensor names into ours."""

import re
from collections.abc import Callable

from rt_seg_ros.weights.tensors import State

Replacement = str | Callable[[re.Match[str]], str]
Renames = list[tuple[str, Replacement]]  # regular expressions, applied in order

# torchvision's, timm's and mmsegmentation's ResNets, under the prefix `backbone.`
RESNET: Renames = [
    (r"^backbone\.(conv|bn)1\.", r"backbone.stem.0.\1."),
    *(
        (rf"^backbone\.stem\.{3 * n + offset}\.(?=\w+$)", f"backbone.stem.{n}.{layer}.")
        for n in range(3)
        for offset, layer in enumerate(("conv", "bn"))
    ),
    (r"^backbone\.layer(\d)\.", r"backbone.stage\1."),
    *((rf"(stage\d\.\d+)\.(conv|bn){n + 1}\.", rf"\1.path.{n}.\2.") for n in range(3)),
    (r"\.downsample\.0\.", ".shortcut.conv."),
    (r"\.downsample\.1\.", ".shortcut.bn."),
]


def rename(state: State, renames: Renames, unused: str = "$^") -> State:
    def ours(key: str) -> str:
        for pattern, replacement in renames:
            key = re.sub(pattern, replacement, key)
        return key

    return {ours(key): tensor for key, tensor in state.items() if not re.match(unused, key)}
