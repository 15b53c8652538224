"""Where the CPU engine's network spends its time, by OpenVINO's own counters."""

import math
from typing import Any

import cv2

from rt_seg_ros.core.arrays import Rgb
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.openvino.engine import OpenVinoEngine
from rt_seg_ros.engines.openvino.runtime import CORE

_RUNS = 50  # so that the first, which touches fresh memory, counts for little


class ProfilingEngine(OpenVinoEngine):
    def layers(self, rgb: Rgb, size: Size) -> list[dict[str, Any]]:
        """In the order in which they run, after fusing. Times are means."""
        compiled = CORE.compile_model(self._model(size), "CPU", self._config | {"PERF_COUNT": True})
        request, image = compiled.create_infer_request(), cv2.resize(rgb, size)[None]
        for _ in range(_RUNS):
            request.infer(image)
        layers = []
        for node in compiled.get_runtime_model().get_ordered_ops():
            about = {key: value.astype(str) for key, value in node.get_rt_info().items()}
            if about["execTimeMcs"].isdecimal() and node.get_output_size():
                output = list(node.get_output_shape(0))
                layers += [
                    {
                        "kind": about["layerType"],
                        "kernel": about["primitiveType"],
                        "output": "x".join(map(str, output[1:])),
                        "operations": _operations(about["layerType"], node, output),
                        "ms": int(about["execTimeMcs"]) / 1000,
                    }
                ]
        return layers


def _operations(kind: str, node: Any, output: list[int]) -> int:
    """Multiplications and additions, in the layers that consist of little else."""
    if kind == "Convolution":
        terms = math.prod(node.get_input_shape(1)) // output[1]
    elif kind in ("FullyConnected", "MatMul"):
        terms = list(node.get_input_shape(0))[-1]
    else:
        return 0
    return 2 * terms * math.prod(output)
