"""A simulated GPU, on which the engine's own code runs unchanged.

Tensors stay on the CPU. Work on a stream is deferred, and runs in a seeded order that only the
streams and events constrain. It shows that the ordering is sound, and nothing about a real card.
"""

import sys
from contextlib import contextmanager
from importlib.util import find_spec

import pytest
import torch

from cuda_stand_in import tensorrt
from cuda_stand_in.card import Card
from cuda_stand_in.operations import DeferredKernel
from rt_seg_ros.engines.cuda.tensorrt.orders import Builder

HAS_CARD = torch.cuda.is_available()
_LARGE_TILES = {"BLOCK": 1 << 15, "CELLS": 1024, "ROWS": 64, "COLUMNS": 1024}


@contextmanager
def simulated_gpu(seed=0, *, large_tiles=True, **options):
    """The interpreter's time goes by the number of tiles, hence `large_tiles`."""
    if HAS_CARD:
        pytest.skip("the real GPU is tested instead")
    card = Card(seed, **options)
    with pytest.MonkeyPatch.context() as patch:
        for name, stand_in in card.torch_cuda().items():
            patch.setattr(torch.cuda, name, stand_in)
        patch.setattr(torch.Tensor, "record_stream", lambda tensor, stream: None)
        patch.setitem(sys.modules, "tensorrt", tensorrt.module())
        patch.setattr(Builder, "command", (sys.executable, *__path__, Builder.command[-1]))
        if find_spec("triton"):
            from rt_seg_ros.engines.cuda import depthwise, fused_ends, kernels

            for name in ("normalise_frame", "finish_scores", "depthwise"):
                patch.setattr(kernels, name, DeferredKernel(card, name, getattr(kernels, name)))
            for name, size in _LARGE_TILES.items() if large_tiles else ():
                patch.setattr(fused_ends, name, size)
            for name in ("PIXELS", "LANES") if large_tiles else ():
                patch.setattr(depthwise, name, 512)
        yield card
