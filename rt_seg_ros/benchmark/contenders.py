"""The ways from a frame to a camera-size mask. Each imports only what a node of its kind would."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from rt_seg_ros.core.arrays import Mask, Rgb
from rt_seg_ros.core.process import importing_quickly, reuse_large_buffers
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.core.stopwatch import Stopwatch

Stages = dict[str, float]  # milliseconds to prepare the frame, in the network, and for the mask


class Contender(ABC):
    name: str
    does: str

    def describe(self) -> dict[str, str]:
        return {"name": self.name, "does": self.does}

    @abstractmethod
    def segment(self, rgb: Rgb) -> tuple[Mask, Stages]: ...

    def stream(self, frames: Iterable[Rgb]) -> Iterator[object]:
        """As fast as it can."""
        return map(self.segment, frames)


class Ours(Contender):
    def __init__(self, settings: ModelSettings) -> None:
        with importing_quickly():  # like the node, here and below
            from rt_seg_ros.segmenter import Segmenter

        reuse_large_buffers()
        self._segmenter = Segmenter(*settings)

    def describe(self) -> dict[str, str]:
        """The engine can change at a new size, so this says what runs now."""
        engine = self._segmenter.engine
        return {
            "name": f"rt_seg_ros ({engine})",
            "does": "Segmenter, as the node runs it",
            "engine": engine.name,
            "precision": engine.precision,
            "device": str(engine.device),
        }

    def segment(self, rgb: Rgb) -> tuple[Mask, Stages]:
        result = self._segmenter(rgb)
        return result.mask, result.stages

    def stream(self, frames: Iterable[Rgb]) -> Iterator[object]:
        return self._segmenter.stream(frames)


class Baseline(NamedTuple):
    """What the others need to run the same network."""

    file: Path
    input_size: Size
    mean: tuple[float, ...]
    std: tuple[float, ...]
    device: str
    threads: int

    def normalised(self, image: Rgb) -> Any:
        planes = image.transpose(2, 0, 1).astype(np.float32, order="C")
        mean, std = np.array([self.mean, self.std], np.float32)[..., None, None]
        planes -= mean
        planes *= 1 / std
        return planes[None]


class PlainPyTorch(Contender):
    name = "plain PyTorch (eager fp32)"
    does = "resizes the frame with OpenCV, resizes all logits to the camera, and takes the argmax"

    def __init__(self, baseline: Baseline) -> None:
        import torch

        from rt_seg_ros.weights.loading import load_model

        if baseline.threads:
            torch.set_num_threads(baseline.threads)
        self._baseline = baseline
        self._network = load_model(baseline.file).to(baseline.device).requires_grad_(False)
        statistics = torch.tensor([baseline.mean, baseline.std], device=baseline.device)
        self._mean, self._std = statistics[..., None, None]
        if baseline.device != "cpu":
            self.does += "; convolutions use TF32, as by default"

    def segment(self, rgb: Rgb) -> tuple[Mask, Stages]:
        import torch

        watch, device = Stopwatch(), self._baseline.device
        image = torch.from_numpy(cv2.resize(rgb, self._baseline.input_size)).to(device)
        image = (image.permute(2, 0, 1).contiguous()[None] - self._mean) / self._std
        watch.lap("prepare")
        logits = self._network(image)
        if logits.is_cuda:
            torch.cuda.synchronize(device)
        watch.lap("network")
        logits = torch.nn.functional.interpolate(logits, rgb.shape[:2], mode="bilinear")
        mask = logits.argmax(1)[0].byte().cpu().numpy()
        watch.lap("mask")
        return mask, watch.laps


class CompiledPyTorch(PlainPyTorch):
    name = "torch.compile (CUDA graphs, fp16)"

    def __init__(self, baseline: Baseline) -> None:
        import torch
        from torch.nn import functional as F

        from rt_seg_ros.models.blocks import fold_batch_norm

        super().__init__(baseline)
        self.does = (
            "compiles all from the frame's bytes to the mask's in mode reduce-overhead, with "
            "batch norm folded, channels last and cuDNN tuned; one frame at a time"
        )
        torch.backends.cudnn.benchmark = True
        network = fold_batch_norm(self._network).half()
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        mean, std, shape = self._mean, self._std, baseline.input_size.shape

        def mask_of(frame: torch.Tensor) -> torch.Tensor:
            image = F.interpolate(frame[None].permute(0, 3, 1, 2).float(), shape, mode="bilinear")
            logits = network(((image - mean) / std).half())
            return F.interpolate(logits, frame.shape[:2], mode="bilinear").argmax(1)[0].byte()

        self._mask_of = torch.no_grad()(torch.compile(mask_of, mode="reduce-overhead"))

    def segment(self, rgb: Rgb) -> tuple[Mask, Stages]:
        import torch

        watch = Stopwatch()
        frame = torch.from_numpy(rgb).to(self._baseline.device)
        watch.lap("prepare")
        mask = self._mask_of(frame).cpu()
        watch.lap("network")  # with both ends
        return mask.numpy(), watch.laps | {"mask": 0.0}


class _DeployedGraph(Contender):
    does = "takes the argmax at the input's size, as mmsegmentation deploys, and repeats labels"

    def __init__(self, baseline: Baseline) -> None:
        reuse_large_buffers()  # as we do
        self._baseline = baseline

    @abstractmethod
    def _prepared(self, image: Rgb) -> Any: ...

    @abstractmethod
    def _infer(self, image: Any) -> Any: ...

    def segment(self, rgb: Rgb) -> tuple[Mask, Stages]:
        watch = Stopwatch()
        image = self._prepared(cv2.resize(rgb, self._baseline.input_size))
        watch.lap("prepare")
        labels = self._infer(image)[0]
        watch.lap("network")
        mask = cv2.resize(labels.astype(np.uint8), Size.of(rgb), interpolation=cv2.INTER_NEAREST)
        watch.lap("mask")
        return mask, watch.laps


class OnnxRuntimeGraph(_DeployedGraph):
    name = "deployed graph (ONNX Runtime, fp32)"

    def __init__(self, baseline: Baseline) -> None:
        from rt_seg_ros.weights.onnx.runtime import open_session

        super().__init__(baseline)
        self._session = open_session(baseline.file, threads=baseline.threads)

    def _prepared(self, image: Rgb) -> Any:
        return self._baseline.normalised(image)  # faster than within its graph

    def _infer(self, image: Any) -> Any:
        return self._session.run(None, {"image": image})[0]


class OnnxRuntimeInt8(OnnxRuntimeGraph):
    name = "deployed graph (ONNX Runtime, its own int8)"


class OpenVinoGraph(_DeployedGraph):
    """With its defaults, which take bf16 where the processor has it."""

    name = "deployed graph (OpenVINO, its defaults)"

    def __init__(self, baseline: Baseline) -> None:
        from rt_seg_ros.engines.openvino.runtime import CORE

        super().__init__(baseline)
        config = {"INFERENCE_NUM_THREADS": baseline.threads}
        self._model = CORE.compile_model(self.read(baseline), "CPU", config)

    @staticmethod
    def read(baseline: Baseline) -> Any:
        """Taking bytes, which OpenVINO normalises faster than numpy."""
        from rt_seg_ros.engines.openvino.runtime import CORE, ov

        steps = ov.preprocess.PrePostProcessor(CORE.read_model(baseline.file))
        image = steps.input()
        image.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
        image.model().set_layout(ov.Layout("NCHW"))
        image.preprocess().convert_element_type().mean([*baseline.mean]).scale([*baseline.std])
        return steps.build()

    def _prepared(self, image: Rgb) -> Any:
        return image[None]

    def _infer(self, image: Any) -> Any:
        return self._model(image, share_inputs=True, share_outputs=True)[0]


class OpenVinoInt8(OpenVinoGraph):
    name = "deployed graph (OpenVINO, int8 by NNCF)"

    @staticmethod
    def read(baseline: Baseline) -> Any:
        return baseline.file
