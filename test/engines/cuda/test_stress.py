"""Many distinct frames in flight on two lanes, each mask compared with its own frame's."""

import copy
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from cuda_stand_in import HAS_CARD
from cuda_support import GPU, blotches, tiny_weights
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.weights.card import Weights

SIZE, COUNT = (Size(640, 384), 4000) if HAS_CARD else (Size(45, 33), 60)


def test_no_frame_gets_anothers_mask(gpu):
    weights = tiny_weights()
    engine = CudaEngine(weights, GPU, "fp16", [] if HAS_CARD else ["triton"])
    reference = Weights(copy.deepcopy(weights.network).to(GPU if HAS_CARD else "cpu"), weights.card)

    def through_a_lane(numbers):
        with closing(Lane(engine, lambda _: SIZE)) as lane:
            futures = deque(lane.submit(blotches(n, SIZE), confidence=n % 3 == 0) for n in numbers)
        return {n: futures.popleft().result().mask for n in numbers}

    with ThreadPoolExecutor(2) as threads:
        even, odd = threads.map(through_a_lane, (range(0, COUNT, 2), range(1, COUNT, 2)))
    masks = even | odd
    for n in range(COUNT):
        expected = reference_mask(reference, blotches(n, SIZE), SIZE)
        assert (masks[n] == expected).mean() > 0.97, n
        assert (masks[(n + 2) % COUNT] == expected).mean() < 0.97, "the test could not see a mix-up"
