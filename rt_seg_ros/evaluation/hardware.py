"""The machine that a figure was measured on."""

import os
import platform
import re
from pathlib import Path
from typing import Any

import torch


def describe_hardware() -> dict[str, Any]:
    described = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": described[1] if described else platform.machine(),
        "cores": os.cpu_count(),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "python": platform.python_version(),
        "torch": str(torch.__version__),
    }
