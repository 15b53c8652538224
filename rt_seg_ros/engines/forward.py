"""Any module's raw output, as fast as this machine gives it. Nothing here is self-checked."""

import copy
import logging
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import torch
from torch import nn

from rt_seg_ros.core.arrays import Floats, Rgb
from rt_seg_ros.core.errors import EngineError, one_line
from rt_seg_ros.core.optional import importing_optional
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.devices import has_bf16
from rt_seg_ros.weights.card import Preprocessing

Forward = Callable[[Rgb], Floats]

_SIZES_KEPT = 4

log = logging.getLogger(__name__)


def fast_forward(module: nn.Module, preprocessing: Preprocessing, device: torch.device) -> Forward:
    """From a resized frame to rows x columns x channels, for a module from NCHW to NCHW.

    It runs a copy of the module as it is now, and serves one thread at a time.
    """
    module = copy.deepcopy(module).eval().to(device)
    in_torch = partial(_in_torch, module, preprocessing, device)

    @lru_cache(_SIZES_KEPT)
    def compiled(size: Size) -> Forward:
        try:
            return _in_openvino(module, preprocessing, size)
        except (ImportError, EngineError, RuntimeError) as error:
            log.warning("Using PyTorch, which is slower than OpenVINO: %s", one_line(error))
            return in_torch

    return (lambda rgb: compiled(Size.of(rgb))(rgb)) if device.type == "cpu" else in_torch


@torch.no_grad()
def _in_torch(
    module: nn.Module, preprocessing: Preprocessing, device: torch.device, rgb: Rgb
) -> Floats:
    image = torch.from_numpy(rgb.copy()).to(device)[None].permute(0, 3, 1, 2)
    output: torch.Tensor = module(preprocessing.normalise(image).contiguous())
    return output[0].permute(1, 2, 0).float().contiguous().cpu().numpy()


def _in_openvino(module: nn.Module, preprocessing: Preprocessing, size: Size) -> Forward:
    with importing_optional():
        from rt_seg_ros.engines.openvino.compiled import settings
        from rt_seg_ros.engines.openvino.converted import convert
        from rt_seg_ros.engines.openvino.runtime import CORE

    config = settings("bf16" if has_bf16() else "fp32", torch.get_num_threads())
    compiled = CORE.compile_model(convert(module, preprocessing, size), "CPU", config)
    return lambda rgb: np.asarray(compiled(np.ascontiguousarray(rgb)[None])[0][0], np.float32)
