"""Rewrites a traced network so that it needs fewer and better kernels on a GPU."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn import functional as F

from rt_seg_ros.models.blocks import bin_shares

Outputs = dict[fx.Node, Any]  # of each node, for a small image

_PROBE = (1, 3, 64, 96)  # large enough that only a pooled map is 1x1


class ConvReLU(nn.Module):
    """Convolution, bias, an optional shortcut and ReLU as one cuDNN kernel."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv

    def forward(self, features: Tensor, shortcut: Tensor | None = None) -> Tensor:
        conv: Any = self.conv
        rest = conv.bias, conv.stride, conv.padding, conv.dilation, conv.groups
        if shortcut is None:
            return torch.cudnn_convolution_relu(features, conv.weight, *rest)
        return torch.cudnn_convolution_add_relu(features, conv.weight, shortcut, 1, *rest)


class PyramidProduct(nn.Module):
    """A map's averages over the bins of all levels, as one matrix product.

    PyTorch's own pooling to one bin or a few keeps only a few of a GPU's cores busy.
    """

    def __init__(self, levels: Sequence[int]) -> None:
        super().__init__()
        self._levels = levels
        self._shares: dict[tuple[int, int], Tensor] = {}  # kept, as CUDA graphs read them

    def forward(self, features: Tensor) -> list[Tensor]:
        _, channels, rows, columns = features.shape
        if (rows, columns) not in self._shares:
            shares = [torch.kron(bin_shares(rows, n), bin_shares(columns, n)) for n in self._levels]
            self._shares[rows, columns] = torch.cat(shares).to(features.device, features.dtype)
        averages = self._shares[rows, columns] @ features.permute(0, 2, 3, 1).reshape(-1, channels)
        return [
            level.view(1, n, n, channels).permute(0, 3, 1, 2)
            for n, level in zip(
                self._levels, averages.split([n * n for n in self._levels]), strict=True
            )
        ]


def fuse_convolutions(traced: fx.GraphModule, outputs: Outputs) -> None:
    sums = _sums_of_equal_shapes(traced, outputs)
    for relu in [node for node in traced.graph.nodes if _is_relu(traced, node)]:
        source = relu.all_input_nodes[0]
        options: list[tuple[fx.Node, ...]] = [(source,)]
        if source in sums and len(source.users) == 1:
            options = [tuple(source.all_input_nodes), tuple(source.all_input_nodes[::-1])]
        for conv, *shortcut in options:
            layer = layer_of(traced, conv)
            # PyTorch's own kernels serve depthwise convolutions better than cuDNN's fused ones.
            if isinstance(layer, nn.Conv2d) and layer.groups == 1 and len(conv.users) == 1:
                traced.add_submodule(name := f"fused_{conv.name}", ConvReLU(layer))
                with traced.graph.inserting_before(relu):
                    fused = traced.graph.call_module(name, (*conv.args, *shortcut))
                relu.replace_all_uses_with(fused)
                for node in dict.fromkeys((relu, source, conv)):
                    traced.graph.erase_node(node)
                break
    traced.recompile()


def pool_by_product(traced: fx.GraphModule) -> None:
    for source in list(traced.graph.nodes):
        pools: list[Any] = [user for user in source.users if user.target is F.adaptive_avg_pool2d]
        levels = [pool.args[1] for pool in pools]
        if levels:
            traced.add_submodule(name := f"pyramid_{source.name}", PyramidProduct(levels))
            with traced.graph.inserting_after(source):
                pyramid = traced.graph.call_module(name, (source,))
            for index, pool in enumerate(pools):
                pool.target, pool.args, pool.kwargs = operator.getitem, (pyramid, index), {}
    traced.recompile()


def probed(traced: fx.GraphModule) -> Outputs:
    """`traced` must be on the CPU, with batch norm folded, and not yet rewritten."""
    probe = fx.Interpreter(traced, garbage_collect_values=False)
    probe.run(torch.zeros(_PROBE))
    return probe.env


def layer_of(traced: fx.GraphModule, node: fx.Node) -> nn.Module | None:
    return traced.get_submodule(str(node.target)) if node.op == "call_module" else None


def _is_relu(traced: fx.GraphModule, node: fx.Node) -> bool:
    return node.target in (torch.relu, F.relu) or isinstance(layer_of(traced, node), nn.ReLU)


def _sums_of_equal_shapes(traced: fx.GraphModule, outputs: Outputs) -> set[fx.Node]:
    """cuDNN cannot broadcast a shortcut."""
    sums = [node for node in traced.graph.nodes if node.target is operator.add]
    shapes = {
        node: [getattr(outputs[each], "shape", None) for each in node.all_input_nodes]
        for node in sums
    }
    return {node for node, pair in shapes.items() if len(pair) == 2 and pair[0] == pair[1]}
