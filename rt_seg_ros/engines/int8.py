"""Which tensors of a network are rounded to 8 bits."""

import torch
from torch import fx, nn
from torch.nn import functional as F

from rt_seg_ros.models.fcenet import shuffle_channels
from rt_seg_ros.weights.card import Int8Ranges


def byte_limits(low: float, high: float) -> tuple[float, float]:
    """The values of the lowest and the highest byte. Zero is always one of the 256."""
    low, high = min(low, 0), max(high, 1e-6)
    step = (high - low) / 255
    zero = round(-low / step)
    return -zero * step, (255 - zero) * step


def rounding_points(graph: fx.Graph, ranges: Int8Ranges) -> dict[fx.Node, tuple[float, float]]:
    """The nodes whose outputs are rounded, with their ranges.

    Rounding right where a tensor is made lets OpenVINO fuse it into that convolution, and keeps
    concatenations in bytes. For that, all tensors that meet in a concatenation share a range.
    """
    groups: list[tuple[set[fx.Node], float, float]] = []
    for node in graph.nodes:
        if node.op == "call_module" and node.target in ranges:
            members, (low, high) = producers(node.all_input_nodes[0]), ranges[node.target]
            for group in [group for group in groups if group[0] & members]:
                groups.remove(group)
                members, low, high = members | group[0], min(low, group[1]), max(high, group[2])
            groups.append((members, low, high))
    return {node: (low, high) for members, low, high in groups for node in members}


def producers(node: fx.Node) -> set[fx.Node]:
    """Looks through the operations that only move values."""
    if node.target is torch.cat:
        return set().union(*map(producers, node.all_input_nodes))
    resizes = node.target is F.interpolate and node.kwargs["mode"] == "nearest"
    passes = node.op == "call_module" and isinstance(
        node.graph.owning_module.get_submodule(str(node.target)),  # type: ignore[union-attr]
        nn.Identity | nn.MaxPool2d,
    )
    moves = resizes or passes or node.target is shuffle_channels
    return producers(node.all_input_nodes[0]) if moves else {node}
