"""MXNet's `.params` files, in which the DUC authors publish. MXNet itself is retired."""

import math
import struct
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rt_seg_ros.core.errors import WeightsError

MAGIC = struct.pack("<QQ", 0x112, 0)
_VERSION_1, _VERSION_2 = 0xF993FAC8, 0xF993FAC9
_FLOAT32 = 0


def read_params(path: Path) -> dict[str, Tensor]:
    file = BytesIO(path.read_bytes()[len(MAGIC) :])

    def read(layout: str) -> Any:
        return struct.unpack(f"<{layout}", file.read(struct.calcsize(f"<{layout}")))

    def tensor() -> Tensor:
        (first,) = read("I")
        if first == _VERSION_2:
            read("i")  # dense or sparse
        # The oldest files have no version: they begin with the rank.
        shape = read(f"{read('I')[0]}q" if first in (_VERSION_1, _VERSION_2) else f"{first}I")
        _device_type, _device, dtype = read("3i")
        if dtype != _FLOAT32:
            raise ValueError(dtype)
        return torch.tensor(np.frombuffer(file.read(4 * math.prod(shape)), "<f4").reshape(shape))

    try:
        tensors = [tensor() for _ in range(*read("Q"))]
        names = [read(f"{read('Q')[0]}s")[0].decode() for _ in range(*read("Q"))]
        return dict(zip(names, tensors, strict=True))
    except (struct.error, ValueError, OverflowError) as error:
        raise WeightsError(f"{path} is cut off or not in float32; download it again") from error
