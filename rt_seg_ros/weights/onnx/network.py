"""Somebody else's network in an ONNX file, with its output turned into ours."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from rt_seg_ros.core.class_lists import ClassList
from rt_seg_ros.core.classes import UNLABELLED
from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.weights.onnx.runtime import open_session
from rt_seg_ros.weights.onnx.tensors import OnnxInput, OnnxOutput, are_probabilities


class OnnxGraph:
    """A file that opens in ONNX Runtime, on the CPU, when it is first needed."""

    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self._threads = path, threads

    def __reduce__(self) -> Any:
        return OnnxGraph, (self.path, self._threads)

    @cached_property
    def session(self) -> Any:
        cores = len(os.sched_getaffinity(0))
        return open_session(self.path, threads=min(self._threads or cores, cores))

    def close(self) -> None:
        """Frees the session's memory, until it is needed again."""
        vars(self).pop("session", None)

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


class OnnxNetwork:
    """`logits` runs on the CPU, and is the reference for every engine."""

    def __init__(
        self, graph: OnnxGraph, takes: OnnxInput, gives: OnnxOutput, class_list: ClassList
    ) -> None:
        self.graph, self.path, self.input, self.output = graph, graph.path, takes, gives
        self.takes_bytes = takes.dtype == "uint8"
        self.label_set = class_list.label_set
        self.channel_ids = class_list.ids + (UNLABELLED,) * (gives.gives == "labels")

    def logits(self, pixels: Any) -> Any:
        """From normalised HxWx3 RGB to height x width x channels in float32."""
        output = self.run(self.graph.session, pixels.round() if self.takes_bytes else pixels)
        if self.output.gives == "labels":
            return (output[..., None] == self.channel_ids).astype(np.float32)
        return np.log(output.clip(1e-30)) if self.output.gives == "probabilities" else output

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
