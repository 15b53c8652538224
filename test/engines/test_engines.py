"""Every engine against the reference."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest

from engine_support import ENGINES, FLOAT_ENGINES
from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job, NotFiniteError
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.pytorch import TorchEngine
from rt_seg_ros.engines.reference import head_logits, reference_logits, reference_mask, unsure_share
from rt_seg_ros.engines.self_check import check_engine
from rt_seg_ros.weights.card import Preprocessing, Weights

INPUT = Size(320, 192)


CONFIDENCE_ERROR = {"fp32": 0.6, "fp16": 1.5, "int8": 5}
AGREEMENT = {"fp32": 0.997, "fp16": 0.99, "int8": 0.96}


def distinct_frames(street, count):
    small = cv2.resize(street, (160, 96))
    return [np.roll(small, (7 * n, 13 * n), (0, 1)) for n in range(count)]


@pytest.mark.parametrize("build", ENGINES)
@pytest.mark.parametrize(
    ("convention", "confidence"),
    [
        ({}, False),
        ({"align_corners": True, "preprocessing": Preprocessing(align_corners=True)}, True),
        ({"resized": "probabilities"}, True),
    ],
)
def test_results_match_the_reference_as_the_size_changes(
    build, convention, confidence, weights, street
):
    weights = Weights(weights.network, replace(weights.card, **convention))
    engine = build(weights)
    for frame_size, input_size in [((640, 360), INPUT), ((333, 201), Size(301, 163))]:
        frame = cv2.resize(street, frame_size)
        result = engine.open_slots(Job(Size.of(frame), input_size))[0].run(
            frame, confidence=confidence
        )
        unsure = unsure_share(head_logits(weights, frame, input_size)).item()
        assert result.unsure_share == pytest.approx(unsure, abs=0.03)
        mask = result.mask
        assert (mask.shape, mask.dtype) == (frame.shape[:2], np.uint8)
        agreement = (mask == reference_mask(weights, frame, input_size)).mean()
        assert agreement > AGREEMENT[engine.precision]
        if confidence:
            exact = 255 * reference_logits(weights, frame, input_size).softmax(0).amax(0).numpy()
            assert np.abs(result.confidence - exact).mean() < CONFIDENCE_ERROR[engine.precision]
        else:
            assert result.confidence is None


@pytest.mark.parametrize("build", ENGINES)
def test_frames_in_flight_keep_their_own_input_and_result(build, weights, street):
    engine, frames = build(weights), distinct_frames(street, 12)
    with closing(Lane(engine, lambda size: size)) as lane:
        one_by_one = [lane.submit(frame).result().mask.copy() for frame in frames]
        buffer, futures = np.empty_like(frames[0]), []
        for frame in frames:
            buffer[:] = frame
            futures.append(lane.submit(buffer))
    assert len({mask.tobytes() for mask in one_by_one}) == len(frames)
    np.testing.assert_array_equal([future.result().mask for future in futures], one_by_one)


@pytest.mark.parametrize("build", ENGINES)
def test_lanes_run_side_by_side_through_several_sizes(build, weights, street):
    engine = build(weights)
    frames = [cv2.resize(street, (64 + 16 * n, 64)) for n in (0, 1, 0)]

    def through_a_lane(_):
        with closing(Lane(engine, lambda size: size)) as lane:
            return [future.result().mask for future in [lane.submit(frame) for frame in frames]]

    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(through_a_lane, range(2))
    for frame, a, b in zip(frames, first, second, strict=True):
        assert a.shape == frame.shape[:2]
        assert (a == b).mean() > 0.99


@pytest.mark.parametrize("build", FLOAT_ENGINES)
def test_overflow_gives_no_mask_and_does_not_block_the_lane(build, weights, street):
    weights.network.head.classifier.weight.data.fill_(3e38)
    with closing(Lane(build(weights), lambda size: size)) as lane:
        for frame in distinct_frames(street, 5):
            with pytest.raises(NotFiniteError):
                lane.submit(frame).result(timeout=60)


FAULTS = {
    "mirrored": lambda rgb: rgb[:, ::-1],
    "shifted": lambda rgb: np.roll(rgb, 16, 0),
    "overflowing": lambda rgb: rgb * 2,
}


@pytest.mark.parametrize(
    ("precision", "spoil"),
    [
        # A network that hardly minds colour changes less by this than int8's rounding may.
        pytest.param("fp32", lambda rgb: rgb[..., ::-1], id="swapped channels"),
        *(
            pytest.param(p, f, id=f"{name} {p}")
            for name, f in FAULTS.items()
            for p in ("fp32", "int8")
        ),
    ],
)
def test_self_check_notices_a_broken_engine(spoil, precision, weights, street):
    class Spoilt(TorchEngine):
        def open_slots(self, job):
            slot = super().open_slots(job)[0]
            load = slot.load
            slot.load = lambda rgb: load(spoil(rgb))
            return [slot]

    engine = Spoilt(weights)
    engine.precision = precision
    with pytest.raises(EngineError, match="disagrees with the PyTorch reference"):
        check_engine(engine, weights, street, INPUT)
