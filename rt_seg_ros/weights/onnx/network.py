"""Somebody else's network in an ONNX file, with its output turned into ours."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.weights.onnx.runtime import open_session
from rt_seg_ros.weights.onnx.tensors import OnnxInput, OnnxOutput, are_probabilities


class OnnxGraph:
    """A file that is open in ONNX Runtime, on the CPU. In another process it opens again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.session = open_session(path, threads=torch.get_num_threads())

    def __reduce__(self) -> Any:
        return OnnxGraph, (self.path,)

    def run(self, takes: OnnxInput, output: str, pixels: Any, session: Any = None) -> Any:
        size = Size.of(pixels)
        if takes.fixed_size not in (None, size):
            raise EngineError(
                f"{self.path} takes {takes.fixed_size}, not {size}; unset the input size"
            )
        try:
            return (session or self.session).run([output], {takes.name: takes.batch(pixels)})[0]
        except Exception as error:  # its exceptions share no base
            raise EngineError(f"{self.path} cannot run at {size}: {one_line(error)}") from error


class OnnxNetwork(Network):
    """`forward` runs on the CPU, and is the reference for every engine."""

    def __init__(
        self, graph: OnnxGraph, takes: OnnxInput, gives: OnnxOutput, class_list: ClassList
    ) -> None:
        super().__init__()
        self.graph, self.path, self.input, self.output = graph, graph.path, takes, gives
        self.takes_bytes = takes.dtype == "uint8"
        self.label_set = class_list.label_set
        self.channel_ids = class_list.ids + (UNLABELLED,) * (gives.gives == "labels")

    def forward(self, image: Tensor) -> Tensor:
        pixels = (image.round() if self.takes_bytes else image)[0].permute(1, 2, 0).numpy()
        output = torch.from_numpy(self.run(self.graph.session, pixels))
        if self.output.gives == "labels":
            output = (output[..., None] == torch.tensor(self.channel_ids)).float()
        elif self.output.gives == "probabilities":
            output = output.clamp(min=1e-30).log()
        return output.permute(2, 0, 1)[None]

    def run(self, session: Any, pixels: Any) -> Any:
        """From normalised HxWx3 RGB to what `decode` gives."""
        return self.decode(self.graph.run(self.input, self.output.name, pixels, session))

    def decode(self, output: Any) -> Any:
        """From the graph's own output to height x width x channels scores, or to class ids."""
        if self.output.gives == "labels":
            return self._class_ids(output.squeeze())
        scores = output.astype(np.float32, copy=False)
        if (axis := self.output.class_axis) is not None:
            scores = np.moveaxis(scores, axis, -1)
            return scores.reshape(scores.shape[-3:])
        second = scores.squeeze()
        if self.output.gives == "logits":
            return np.stack([np.zeros_like(second), second], 2)
        if not are_probabilities(second, None):
            raise EngineError(
                f"{self.path} gives scores outside 0 to 1; "
                f"add `gives: logits` to {self.label_set.name}"
            )
        return np.stack([1 - second, second], 2)

    def _class_ids(self, output: Any) -> Any:
        labels = output.astype(np.uint8)
        if not np.array_equal(labels, output):
            raise EngineError(f"{self.path} gives labels other than 0 to 255; export its scores")
        if unknown := self.label_set.unexplained(labels):
            raise EngineError(
                f"{self.path} gives the label {unknown[0]}; add it to {self.label_set.name}"
            )
        return self.label_set.class_ids(labels)
