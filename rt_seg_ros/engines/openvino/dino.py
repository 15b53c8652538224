"""DINOv2 as an OpenVINO graph, with its matrix products in int8 if that is asked for.

A few of its channels are tens of times larger than the rest, so each channel gets a step of its
own, which the next weights undo (Xiao et al., "SmoothQuant", ICML 2023). The steps are measured on
a rendered street: they depend on the frozen backbone alone, so no weights file stores them.
"""

import copy
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.devices import has_vnni
from rt_seg_ros.engines.openvino.compiled import Node
from rt_seg_ros.engines.openvino.ops import FUNCTIONS, apply_layer
from rt_seg_ros.engines.openvino.runtime import ops
from rt_seg_ros.engines.self_check import street
from rt_seg_ros.models.dino import PATCH, Block, DinoV2, whole_patches
from rt_seg_ros.weights.card import Preprocessing
from rt_seg_ros.weights.rounding import LARGEST_KERNEL_VALUE

_PICTURE = Size(32 * PATCH, 18 * PATCH)
_MARGIN = 1.4  # for what cameras show and the rendered street does not
_LOWEST_GELU = -0.17


class DinoGraph:
    def __init__(self, backbone: DinoV2, preprocessing: Preprocessing, *, int8: bool) -> None:
        self._backbone, self._preprocessing, self._int8 = backbone, preprocessing, int8
        self._blocks = cast(Sequence[Block], backbone.blocks)

    def features(self, image: Node) -> Node:
        """As `DinoV2.forward`."""
        backbone = self._backbone
        rows, columns = whole_patches(tuple(image.shape)[2:])
        image = FUNCTIONS[F.interpolate](
            image, size=(rows * PATCH, columns * PATCH), mode="bilinear"
        )
        cells = ops.transpose(apply_layer(backbone.patches, image, int8=False), [0, 2, 3, 1])
        positions = backbone.positions_for(rows, columns)[0].flatten(1).T
        tokens = ops.add(ops.reshape(cells, [1, rows * columns, -1], False), _row(positions))
        layers = [ops.concat([ops.constant(_array(backbone.extra_tokens)), tokens], 1)]
        for block in self._blocks:
            layers.append(self._block(block, layers[-1]))
        norm = backbone.norm
        chosen = [
            ops.add(ops.multiply(_standard(layers[n], norm), _row(norm.weight)), _row(norm.bias))
            for n in backbone.chosen_layers
        ]
        features = ops.slice(ops.concat(chosen, 2), [-rows * columns], [2**31 - 1], [1], [1])
        return ops.transpose(ops.reshape(features, [1, rows, columns, -1], False), [0, 3, 1, 2])

    def _block(self, block: Block, tokens: Node) -> Node:
        tokens = ops.add(tokens, self._linear(block.mix, self._attention(block, tokens))[0])
        hidden = ops.gelu(self._linear(block.fc1, tokens, block.norm2)[0], "erf")
        return ops.add(tokens, self._after_gelu(block.fc2, hidden))

    def _attention(self, block: Block, tokens: Node) -> Node:
        """Queries meet keys in bytes. The weights that result are too small for bytes."""
        (_, count, width), in_bytes = tokens.shape, self._int8 and has_vnni()
        layer, scale = block.qkv, torch.full([block.heads], (width / block.heads) ** -0.5)
        if in_bytes:
            layer, steps = _giving_levels(block, self._ranges[layer])
            scale *= steps
        parts = self._linear(layer, tokens, block.norm1, parts=3)
        if in_bytes:
            parts[:2] = (_rounded(part, -128) for part in parts[:2])
        query, key, value = (
            ops.transpose(ops.reshape(part, [1, count, block.heads, -1], False), [0, 2, 1, 3])
            for part in parts
        )
        scores = ops.multiply(ops.matmul(query, key, False, True), _array(scale.view(1, -1, 1, 1)))
        attended = ops.matmul(ops.softmax(scores, 3), value, False, False)
        return ops.reshape(ops.transpose(attended, [0, 2, 1, 3]), [1, count, width], False)

    def _linear(
        self, layer: nn.Linear, tokens: Node, norm: nn.LayerNorm | None = None, parts: int = 1
    ) -> list[Node]:
        """`layer` after `norm`, in parts, so that each can be rounded as it is made."""
        weight, bias = layer.weight.data, layer.bias.data
        if norm:
            tokens = _standard(tokens, norm)
            weight, bias = weight * norm.weight, bias + weight @ norm.bias
        if self._int8:
            low, high = self._ranges[norm or layer]
            middle, step = (low + high) / 2, _steps(high - low, weight)
            levels = ops.add(ops.multiply(tokens, _row(1 / step)), _row(128 - middle / step))
            whole, scale = _whole(weight * step)
            bias = bias + weight @ middle - 128 * (whole * scale).sum(1)
            tokens = _rounded(levels, 0)
            weights = map(_int8_constant, whole.chunk(parts), scale.chunk(parts))
        else:
            weights = map(_array, weight.chunk(parts))
        return [
            ops.add(ops.matmul(tokens, each, False, True), _row(offset))
            for each, offset in zip(weights, bias.chunk(parts), strict=True)
        ]

    def _after_gelu(self, layer: nn.Linear, hidden: Node) -> Node:
        """Most of these channels are rarely active, so no picture shows their range.

        Each token is therefore stretched until its highest level fills a byte.
        """
        if not self._int8:
            return self._linear(layer, hidden)[0]
        step = _steps(self._ranges[layer][1] - _LOWEST_GELU, layer.weight)
        zero = -_LOWEST_GELU / step
        levels = ops.add(ops.multiply(hidden, _row(1 / step)), _row(zero))
        highest = ops.reduce_max(levels, np.array([2]), keep_dims=True)
        stretch = ops.divide(np.float32(255), ops.maximum(highest, np.float32(1)))
        whole, scale = _whole(layer.weight * step)
        tokens = _rounded(ops.multiply(levels, stretch), 0)
        product = ops.matmul(tokens, _int8_constant(whole, scale), False, True)
        return ops.add(ops.divide(product, stretch), _row(layer.bias - (whole * scale) @ zero))

    @cached_property
    def _ranges(self) -> dict[nn.Module, Tensor]:
        """Each channel's lowest and highest value, where a layer rounds it."""
        ranges: dict[nn.Module, Tensor] = {}

        def observe(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
            values = output[0] if layer in gives_bytes else inputs[0][0]
            if isinstance(layer, nn.LayerNorm):
                values = F.layer_norm(values, values.shape[1:], eps=layer.eps)
            ranges[layer] = torch.stack(values.aminmax(dim=0))

        backbone, image = self._backbone, torch.from_numpy(street(_PICTURE))[None]
        gives_bytes = {block.qkv for block in self._blocks}
        layers = [x for b in self._blocks for x in (b.norm1, b.qkv, b.norm2, b.fc2)]
        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_hook(observe))
            backbone(self._preprocessing.normalise(image.permute(0, 3, 1, 2)))
        for block in self._blocks:  # an average of values, which one picture may keep narrow
            ranges[block.mix] = ranges[block.qkv].chunk(3, 1)[2]
        return ranges


def _giving_levels(block: Block, ranges: Tensor) -> tuple[nn.Linear, Tensor]:
    """`block.qkv` with queries and keys on -128 to 127, and each head's step of their product.

    The keys are centred, which changes no softmax.
    """
    low, high = ranges.view(2, 3, block.heads, -1)
    query = torch.maximum(-low[0], high[0]).clamp(min=1e-6)
    key = ((high[1] - low[1]) / 2).clamp(min=1e-6)
    step = (query * key).sqrt().amax(1, keepdim=True) * _MARGIN / 127
    balance = (query / key).sqrt()
    factors = torch.cat([1 / (step * balance), balance / step, torch.ones_like(key)]).flatten()
    centres = torch.cat([0 * key, (low[1] + high[1]) / 2, 0 * key]).flatten()
    layer = copy.deepcopy(block.qkv)
    layer.weight.data *= factors[:, None]
    layer.bias.data = (layer.bias - centres) * factors
    return layer, step.flatten() ** 2


def _steps(spans: Tensor, weight: Tensor) -> Tensor:
    """Shares the spread of the channels' sizes evenly between the features and the weights."""
    spans = spans.clamp(min=spans.median().clamp(min=1e-6) / 2)
    shares = (spans / weight.norm(dim=0).clamp(min=1e-6)).sqrt()
    return shares * (spans / shares).max() * _MARGIN / 255


def _whole(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and the step of each row."""
    largest = 127 if has_vnni() else LARGEST_KERNEL_VALUE
    step = weight.abs().amax(1, keepdim=True).clamp(min=1e-12) / largest
    return (weight / step).round().to(torch.int8), step


def _int8_constant(whole: Tensor, step: Tensor) -> Node:
    return ops.multiply(ops.convert(ops.constant(_array(whole)), np.float32), _array(step))


def _rounded(levels: Node, lowest: int) -> Node:
    limits = np.float32(lowest), np.float32(lowest + 255)
    return ops.fake_quantize(levels, *limits, *limits, 256)


def _standard(tokens: Node, norm: nn.LayerNorm) -> Node:
    return ops.mvn(tokens, np.array([2]), True, norm.eps, "inside_sqrt")


def _array(values: Tensor) -> Any:
    return values.detach().contiguous().numpy()


def _row(values: Tensor) -> Any:
    return _array(values).reshape(1, -1, values.shape[-1])
