"""DINOv2 (Oquab et al., 2023), frozen, with a small head of ours.

Its features carry over from one camera to another, so the head learns from few frames.
"""

import math
import re
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rt_seg_ros.models.blocks import ConvBN, Head, Network, resize

PATCH = 14
_HEAD_WIDTH = 64  # channels of one attention head


def whole_patches(sides: Sequence[int]) -> list[int]:
    return [max(1, round(int(side) / PATCH)) for side in sides]


class Block(nn.Module):
    """Only the giant form is `gated`, with SwiGLU in place of GELU."""

    def __init__(self, width: int, heads: int, hidden_width: int, gated: bool = False) -> None:
        super().__init__()
        self.heads, self.gated = heads, gated
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1 = nn.Linear(width, 2 * hidden_width if gated else hidden_width)
        self.fc2 = nn.Linear(hidden_width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        qkv = self.qkv(self.norm1(tokens)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2])
        tokens = tokens + self.mix(attended.transpose(1, 2).flatten(2))
        hidden = self.fc1(self.norm2(tokens))
        if self.gated:
            gate, values = hidden.chunk(2, -1)
            return tokens + self.fc2(F.silu(gate) * values)
        return tokens + self.fc2(F.gelu(hidden))


class DinoV2(nn.Module):
    """Gives one cell per patch: the layer at three quarters of the depth, then the last."""

    def __init__(
        self,
        width: int,
        depth: int,
        heads: int,
        hidden_width: int,
        grid: int,
        registers: int,
        gated: bool = False,
    ) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, width, PATCH, PATCH)
        self.positions = nn.Parameter(torch.zeros(1, width, grid, grid))
        self.extra_tokens = nn.Parameter(torch.zeros(1, 1 + registers, width))
        self.blocks = nn.ModuleList(Block(width, heads, hidden_width, gated) for _ in range(depth))
        self.norm = nn.LayerNorm(width, 1e-6)
        self.chosen_layers = (depth * 3 // 4, depth)

    def forward(self, image: Tensor) -> Tensor:
        rows, columns = whole_patches(image.shape[2:])
        if tuple(map(int, image.shape[2:])) != (rows * PATCH, columns * PATCH):
            image = F.interpolate(image, (rows * PATCH, columns * PATCH), mode="bilinear")
        cells = self.patches(image) + self.positions_for(rows, columns).to(image.dtype)
        extra = self.extra_tokens.expand(image.shape[0], -1, -1)
        layers = [torch.cat([extra, cells.flatten(2).transpose(1, 2)], 1)]
        for block in self.blocks:
            layers.append(block(layers[-1]))
        chosen = [self.norm(layers[n]) for n in self.chosen_layers]
        features = torch.cat(chosen, 2)[:, extra.shape[1] :]
        return features.unflatten(1, (rows, columns)).permute(0, 3, 1, 2)

    def positions_for(self, rows: int, columns: int) -> Tensor:
        if tuple(map(int, self.positions.shape[2:])) == (rows, columns):
            return self.positions
        has_registers = self.extra_tokens.shape[1] > 1  # those forms were trained so
        return F.interpolate(
            self.positions.float(), (rows, columns), mode="bicubic", antialias=has_registers
        )


class DinoHead(nn.Module):
    """The features say what is there, at 14 pixels a patch; the image says where it ends."""

    def __init__(self, feature_channels: int, classes: int) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(feature_channels, 128, 1, bias=False)
        self.context = nn.Sequential(
            nn.BatchNorm2d(128), nn.ReLU(), ConvBN(128, 96, 3), ConvBN(96, 48, 1, relu=False)
        )
        self.edges = nn.Sequential(ConvBN(3, 16, 3, stride=2), ConvBN(16, 48, 3, stride=2))
        self.head = Head(48, 48, classes)

    def forward(self, image: Tensor, features: Tensor) -> Tensor:
        edges = self.edges(image)
        context = self.context(resize(self.reduce(features), like=edges[:, :, ::2, ::2]))
        return self.head(edges + resize(context, like=edges))


class Dino(Network):
    """The defaults are DINOv2-small's. `heads` and `hidden_width` follow `width` unless given."""

    BACKBONE = ("backbone",)

    def __init__(
        self,
        classes: int,
        width: int = 384,
        depth: int = 12,
        heads: int = 0,
        hidden_width: int = 0,
        grid: int = 37,
        registers: int = 0,
        gated: bool = False,
    ) -> None:
        super().__init__()
        heads, hidden_width = heads or max(1, width // _HEAD_WIDTH), hidden_width or 4 * width
        self.backbone = DinoV2(width, depth, heads, hidden_width, grid, registers, gated)
        self.backbone.requires_grad_(False)
        self.head = DinoHead(2 * width, classes)

    def forward(self, image: Tensor) -> Tensor:
        return self.head(image, self.backbone(image))


def backbone_state(hub: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """From the tensors of the hub's file to those of `DinoV2`, with the layer scales folded in."""
    hub = {key.removeprefix("dinov2."): each.float() for key, each in hub.items()}
    positions = hub["embeddings.position_embeddings"]
    grid = math.isqrt(positions.shape[1] - 1)
    extra = [hub["embeddings.cls_token"] + positions[:, :1]]
    extra += [each for key, each in hub.items() if key == "embeddings.register_tokens"]
    state = {
        "positions": positions[:, 1:].unflatten(1, (grid, grid)).permute(0, 3, 1, 2).contiguous(),
        "extra_tokens": torch.cat(extra, 1),
    }
    layers = {found[1] for key in hub if (found := re.match(r"encoder\.layer\.(\d+)\.", key))}
    for kind in ("weight", "bias"):
        state[f"patches.{kind}"] = hub[f"embeddings.patch_embeddings.projection.{kind}"]
        state[f"norm.{kind}"] = hub[f"layernorm.{kind}"]
        for n in layers:
            prefix = f"encoder.layer.{n}."
            block = {key.removeprefix(prefix): hub[key] for key in hub if key.startswith(prefix)}
            state |= {f"blocks.{n}.{name}.{kind}": x for name, x in _block(block, kind).items()}
    return state


def _block(hub: Mapping[str, Tensor], kind: str) -> dict[str, Tensor]:
    def scaled(name: str, number: int) -> Tensor:
        scale = hub[f"layer_scale{number}.lambda1"]
        return hub[f"{name}.{kind}"] * (scale[:, None] if kind == "weight" else scale)

    parts = [hub[f"attention.attention.{name}.{kind}"] for name in ("query", "key", "value")]
    fc1, fc2 = ("weights_in", "weights_out") if "mlp.weights_in.weight" in hub else ("fc1", "fc2")
    return {
        "norm1": hub[f"norm1.{kind}"],
        "qkv": torch.cat(parts),
        "mix": scaled("attention.output.dense", 1),
        "norm2": hub[f"norm2.{kind}"],
        "fc1": hub[f"mlp.{fc1}.{kind}"],
        "fc2": scaled(f"mlp.{fc2}", 2),
    }
