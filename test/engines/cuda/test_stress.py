"""Many distinct frames in flight on two lanes, each mask compared with its own frame's."""

import copy
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import cv2
import numpy as np
import pytest
import torch

from engine_support import SlotsOnCpu
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.weights.card import Weights
from support import needs_cuda


@pytest.mark.parametrize(
    ("device", "size", "count"),
    [("cpu", Size(96, 64), 24), pytest.param("cuda:0", Size(640, 384), 4000, marks=needs_cuda)],
)
def test_no_frame_gets_anothers_mask(device, size, count, weights, street):
    on_gpu, base = device != "cpu", cv2.resize(street, size)
    engine = CudaEngine(weights, torch.device(device), "fp16") if on_gpu else SlotsOnCpu(weights)
    reference = Weights(copy.deepcopy(weights.network).to(device), weights.card)

    def frame(n):  # far from its neighbours, and never the same twice
        return np.roll(base, (n * (size.height // 5 + 1), 37 * n + n // size.height), (0, 1))

    def through_a_lane(numbers):
        with closing(Lane(engine, lambda _: size)) as lane:
            futures = deque(lane.submit(frame(n)) for n in numbers)
        return {n: futures.popleft().result().mask for n in numbers}

    with ThreadPoolExecutor(2) as threads:
        even, odd = threads.map(through_a_lane, (range(0, count, 2), range(1, count, 2)))
    masks = even | odd
    for n in range(count):
        expected = reference_mask(reference, frame(n), size)
        assert (masks[n] == expected).mean() > 0.97, n
        assert (masks[(n + 2) % count] == expected).mean() < 0.97, "the test could not see a mix-up"
