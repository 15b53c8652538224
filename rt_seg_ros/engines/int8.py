"""Which tensors of a network are rounded to 8 bits, and over which range."""

from collections import defaultdict
from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor, fx, nn
from torch.nn import functional as F

from rt_seg_ros.arrays import Rgb, Size
from rt_seg_ros.engines.reference import network_input
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.weights.card import Int8Ranges, Weights

_CLIPPED_SHARE = 1e-5  # a few outliers would otherwise take most of the 256 levels


def calibrate(weights: Weights, frames: Iterable[Rgb]) -> Int8Ranges:
    """The range of each convolution's input, on frames of the network's input size."""
    seen: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def observe(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        if inputs[0].shape[2:] != (1, 1):  # attention on global averages is cheap: keep it float
            values = inputs[0].flatten()
            outliers = 1 + int(len(values) * _CLIPPED_SHARE)
            low, high = (values.topk(outliers, largest=end).values[-1] for end in (False, True))
            seen[name].append((float(low), float(high)))

    network = fold_batch_norm(weights.network)
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Conv2d):
            layer.register_forward_pre_hook(partial(observe, name))
    for frame in frames:
        network(network_input(torch.from_numpy(frame), weights.card, Size.of(frame)))
    return {
        name: (float(np.quantile(spans, 0.1, 0)[0]), float(np.quantile(spans, 0.9, 0)[1]))
        for name, spans in seen.items()
    }


def rounding_points(graph: fx.Graph, ranges: Int8Ranges) -> dict[fx.Node, tuple[float, float]]:
    """The nodes whose outputs are rounded, with their ranges.

    Rounding right where a tensor is made lets OpenVINO fuse it into that convolution, and keeps
    concatenations in bytes. For that, all tensors that meet in a concatenation share a range.
    """
    groups: list[tuple[set[fx.Node], float, float]] = []
    for node in graph.nodes:
        if node.op == "call_module" and node.target in ranges:
            members, (low, high) = _producers(node.all_input_nodes[0]), ranges[node.target]
            for group in [group for group in groups if group[0] & members]:
                groups.remove(group)
                members, low, high = members | group[0], min(low, group[1]), max(high, group[2])
            groups.append((members, low, high))
    return {node: (low, high) for members, low, high in groups for node in members}


def _producers(node: fx.Node) -> set[fx.Node]:
    """Looks through the operations that only move values."""
    if node.target is torch.cat:
        return set().union(*map(_producers, node.all_input_nodes))
    resizes = node.target is F.interpolate and node.kwargs["mode"] == "nearest"
    passes = node.op == "call_module" and isinstance(
        node.graph.owning_module.get_submodule(str(node.target)),  # type: ignore[union-attr]
        nn.Identity,
    )
    return _producers(node.all_input_nodes[0]) if resizes or passes else {node}
