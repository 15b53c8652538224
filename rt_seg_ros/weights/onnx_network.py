"""Somebody else's network in an ONNX file. Its tensors' layout and meaning are found by a trial."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.errors import EngineError, WeightsError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.models.blocks import Network
from rt_seg_ros.weights.onnx_runtime import open_session

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(uint8)": np.uint8,
}


class OnnxNetwork(Network):
    """`forward` runs on the CPU, and is the reference for the other providers."""

    def __init__(self, path: Path, class_list: ClassList, *, bgr: bool, output: str | None) -> None:
        super().__init__()
        self.path, self._class_list, self._bgr = path, class_list, bgr
        try:
            self._session = open_session(path)
        except EngineError as error:
            raise WeightsError(f"{error}; copy or export it again") from error
        self._input, *others = self._session.get_inputs() or [None]
        shape = self._input.shape if self._input else []
        if (
            others
            or len(shape) != 4
            or self._input.type not in _INPUT_TYPES
            or 3 not in shape[1::2]
        ):
            raise WeightsError(
                f"{path} does not take one RGB image; export it with a single input, "
                "1x3xHxW or 1xHxWx3, in float or uint8"
            )
        self._channels_first = shape[1] == 3
        self.takes_bytes = self._input.type == "tensor(uint8)"
        height, width = shape[2:] if self._channels_first else shape[1:3]
        is_fixed = isinstance(width, int) and isinstance(height, int)
        self.fixed_size = Size(width, height) if is_fixed else None
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = output or outputs[0]
        if self._output not in outputs or (len(outputs) > 1 and not output):
            raise WeightsError(
                f"{path} has the outputs {', '.join(outputs)}; name one as `output` in "
                f"{class_list.path}"
            )
        self.gives: Literal["logits", "probabilities", "labels"] = "logits"

    def try_out(self, size: Size) -> None:
        """Sets `gives`."""
        output = self.run(self._session, np.zeros((*size.shape, 3), np.float32))
        if output.ndim == 2:
            self.gives = "labels"
        elif output.min() >= 0 and np.allclose(output.sum(2), 1, atol=0.01):
            self.gives = "probabilities"

    def forward(self, image: Tensor) -> Tensor:
        pixels = (image.round() if self.takes_bytes else image)[0].permute(1, 2, 0).numpy()
        output = torch.from_numpy(self.run(self._session, pixels))
        if self.gives == "labels":
            ids = torch.tensor([each.id for each in self._class_list.classes])
            output = (output[..., None] == ids).float()
        elif self.gives == "probabilities":
            output = output.clamp(min=1e-30).log()
        return output.permute(2, 0, 1)[None]

    def run(self, session: Any, pixels: Any) -> Any:
        """From normalised HxWx3 RGB to height x width x classes scores, or to class ids."""
        size, image = Size.of(pixels), pixels[..., ::-1] if self._bgr else pixels
        if self.fixed_size not in (None, size):
            raise EngineError(
                f"{self.path} takes {self.fixed_size}, not {size}; unset the input size"
            )
        image = image.transpose(2, 0, 1) if self._channels_first else image
        batch = np.ascontiguousarray(image[None], _INPUT_TYPES[self._input.type])
        try:
            (output,) = session.run([self._output], {self._input.name: batch})
        except Exception as error:  # its exceptions share no base
            raise EngineError(f"{self.path} cannot run at {size}: {one_line(error)}") from error
        return self._labels(output) if output.dtype.kind in "iu" else self._scores(output)

    def _labels(self, output: Any) -> Any:
        labels, label_set = output.squeeze(), self._class_list.label_set
        if labels.ndim != 2 or labels.min() < 0 or labels.max() > 255:
            raise self._misfit(output)
        if unknown := label_set.unexplained(labels := labels.astype(np.uint8)):
            raise EngineError(
                f"{self.path} gives the label {unknown[0]}; add it to {label_set.name}"
            )
        return label_set.class_ids(labels)

    def _scores(self, output: Any) -> Any:
        axes = (1, 3) if self._channels_first else (3, 1)
        for axis in axes if output.ndim == 4 else ():
            if output.shape[axis] == len(self._class_list.classes):
                return np.moveaxis(output[0], axis - 1, 2).astype(np.float32, copy=False)
        raise self._misfit(output)

    def _misfit(self, output: Any) -> EngineError:
        count = len(self._class_list.classes)
        return EngineError(
            f"{self.path} gives {output.dtype} {list(output.shape)}: neither labels of 0 to 255 "
            f"nor scores for the {count} classes of {self._class_list.path}; "
            "correct that list, or export the network with one channel per class"
        )
