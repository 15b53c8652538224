"""An ONNX file where a torch network is expected."""

import torch
from torch import Tensor

from rt_seg_ros.models.blocks import Network
from rt_seg_ros.weights.onnx.network import OnnxNetwork


class OnnxModule(Network):
    """Runs on the CPU."""

    def __init__(self, onnx: OnnxNetwork) -> None:
        super().__init__()
        self.onnx = onnx

    def forward(self, image: Tensor) -> Tensor:
        logits = self.onnx.logits(image[0].permute(1, 2, 0).numpy())
        return torch.from_numpy(logits).permute(2, 0, 1)[None]
