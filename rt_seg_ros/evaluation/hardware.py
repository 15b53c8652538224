"""The machine that a figure was measured on."""

import os
import platform
import re
from importlib.util import find_spec
from typing import Any

from rt_seg_ros.engines.devices import about_processor


def describe_hardware() -> dict[str, Any]:
    described = re.search(r"model name\s*: (.*)", about_processor())
    gpu = version = None
    if find_spec("torch"):  # an ONNX file is scored without it
        import torch

        gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else None
        version = str(torch.__version__)
    return {
        "processor": described[1] if described else platform.machine(),
        "cores": os.cpu_count(),
        "gpu": gpu,
        "python": platform.python_version(),
        "torch": version,
    }
