"""Faults that only one slot, graph or output has."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from cuda_stand_in import simulated_gpu
from cuda_support import GPU, blotches, tiny_weights
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.interpolation import resample
from rt_seg_ros.engines.pytorch import TorchEngine
from rt_seg_ros.engines.self_check import DisagreementError, check_engine

FRAME, INPUT = blotches(1, (45, 27)), Size(35, 33)


def check_spoilt(engine, number, spoil):
    open_slots = engine.open_slots

    def spoilt(job):
        slots = open_slots(job)
        spoil(slots[number])
        return slots

    engine.open_slots = spoilt
    check_engine(engine, tiny_weights(), FRAME, INPUT)


@pytest.mark.parametrize("number", [0, 1])
@pytest.mark.parametrize("precision", ["fp32", "int8"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda result: {"mask": result.mask[::-1]}, r"on [\d.]+% of the pixels"),
        (lambda result: {"_confidence": lambda: 0 * result.mask}, "the confidence of"),
        (lambda result: {"unsure_share": result.unsure_share + 0.1}, "share of unsure cells"),
    ],
)
def test_each_output_of_each_slot_is_checked(number, precision, change, message):
    def spoil(slot):
        collect = slot.collect
        slot.collect = lambda: replace(result := collect(), **change(result))

    engine = TorchEngine(tiny_weights())
    engine.precision = precision
    with pytest.raises(DisagreementError, match=message):
        check_spoilt(engine, number, spoil)


@pytest.mark.parametrize("number", [0, 1, 2])
@pytest.mark.parametrize("confidence", [False, True])
def test_each_graph_of_a_gpu_is_checked(number, confidence):
    with simulated_gpu(), pytest.raises(DisagreementError):
        engine = CudaEngine(tiny_weights(), GPU, "fp32", ["triton"])
        check_spoilt(engine, number, lambda slot: slot._graphs.update({confidence: lambda: None}))


@pytest.mark.parametrize("corners", [False, True])
def test_resampling_is_pytorchs(corners):
    rng = np.random.default_rng(0)
    cases = rng.integers(1, [20, 20, 50, 50, 4], (30, 5)).tolist()
    for rows, columns, height, width, step in cases:
        planes = rng.random((2, rows, columns), np.float32)
        exact = F.interpolate(
            torch.from_numpy(planes)[None], (height, width), mode="bilinear", align_corners=corners
        )
        found = resample(planes, Size(width, height), align_corners=corners, step=step)
        np.testing.assert_allclose(found, exact[0, :, ::step, ::step], atol=1e-5)
