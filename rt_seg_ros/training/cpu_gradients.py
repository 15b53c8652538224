"""The gradients that torch is slow at on a CPU, from operations that it is fast at."""

from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def speed_up_gradients(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.PReLU) and layer.num_parameters > 1:
            layer.forward = partial(_run, _PReLU, layer)  # type: ignore[method-assign]
        elif isinstance(layer, nn.Conv2d) and _is_centred_depthwise(layer):
            layer.forward = partial(_run, _Depthwise, layer)  # type: ignore[method-assign]


def _is_centred_depthwise(layer: nn.Conv2d) -> bool:
    reach = tuple((k - 1) * d / 2 for k, d in zip(layer.kernel_size, layer.dilation, strict=True))
    is_depthwise = 1 < layer.groups == layer.in_channels == layer.out_channels
    return is_depthwise and layer.bias is None and layer.padding == reach


def _run(function: Any, layer: Any, features: Tensor) -> Tensor:
    return function.apply(features, layer.weight.to(features.dtype), layer)


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, slopes: Tensor, _: nn.PReLU) -> Tensor:
        ctx.save_for_backward(features, slopes)
        return F.prelu(features, slopes)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        features, slopes = ctx.saved_tensors
        above = torch.ops.aten.threshold_backward(gradient, features, 0)
        below = gradient - above
        return above.addcmul_(below, slopes[:, None, None]), _dot(below, features), None


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor, kernel: Tensor, layer: nn.Conv2d) -> Tensor:
        ctx.save_for_backward(features, kernel)
        ctx.stride, ctx.rest = layer.stride, (layer.padding, layer.dilation, layer.groups)
        return F.conv2d(features, kernel, None, ctx.stride, *ctx.rest)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        features, kernel = ctx.saved_tensors
        (down, across), ((top, left), dilation, _) = ctx.stride, ctx.rest
        spread = gradient
        if ctx.stride != (1, 1):
            spread = torch.zeros_like(features)
            spread[..., ::down, ::across] = gradient
        of_features = F.conv2d(spread, kernel.flip(2, 3), None, 1, *ctx.rest)

        padded, of_kernel = F.pad(features, (left, left, top, top)), torch.empty_like(kernel)
        for row, column in product(*map(range, kernel.shape[2:])):
            under = padded[..., row * dilation[0] :: down, column * dilation[1] :: across]
            under = under[..., : gradient.shape[2], : gradient.shape[3]]
            of_kernel[:, 0, row, column] = _dot(gradient, under)
        return of_features, of_kernel, None


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """For each channel."""
    return (first * second).permute(0, 2, 3, 1).flatten(0, 2).sum(0)
