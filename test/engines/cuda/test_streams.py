"""The engine's own stream code on a simulated GPU, in many orders."""

import ast
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import torch

from cuda_stand_in import simulated_gpu
from cuda_support import GPU, assert_like_reference, blotches, tiny_weights
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines import cuda
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.cuda.engine import CudaEngine
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.reference import head_logits

WEIGHTS, JOB = tiny_weights(), Job(Size(45, 27), Size(32, 32))
SEEDS = range(4)
WAITS = [
    (str(path), node.lineno)
    for path in Path(*cuda.__path__).rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
    if isinstance(node, ast.Attribute) and node.attr in ("wait_event", "wait_stream", "synchronize")
]


def new_engine(device=GPU, *without):
    return CudaEngine(WEIGHTS, device, "fp32", ("triton", *without))


def drive_lanes(card, *without):
    """Three lanes launch and collect in a seeded order, each with up to three frames in flight."""
    engine, lanes = new_engine(GPU, *without), {}
    for number in range(36):
        lane = card.random.randrange(3)
        if lane not in lanes:  # while the others are busy
            lanes[lane] = deque(engine.open_slots(JOB)), deque()
        free, in_flight = lanes[lane]
        while in_flight and (not free or card.random.random() < 0.3):
            slot, rgb, confidence = in_flight.popleft()
            result = slot.collect()
            assert (result.confidence is not None) == confidence
            assert_like_reference(result, WEIGHTS, rgb, JOB.input_size)
            free.append(slot)
        slot, rgb, confidence = free.popleft(), blotches(number, JOB.frame_size), number % 5 == 0
        slot.load(rgb)
        slot.launch(confidence)
        if number == 20:  # as a teacher asks
            logits = head_logits(WEIGHTS, rgb, JOB.input_size)[0].permute(1, 2, 0)
            np.testing.assert_allclose(slot.scores(), logits, atol=0.01)
            free.appendleft(slot)
        else:
            in_flight.append((slot, rgb, confidence))


@pytest.mark.parametrize("seed", SEEDS)
def test_every_frame_gets_its_own_mask_in_any_order_that_the_events_allow(seed):
    with simulated_gpu(seed) as card:
        drive_lanes(card)


@pytest.mark.parametrize("wait", WAITS, ids=lambda wait: f"{Path(wait[0]).name}:{wait[1]}")
def test_without_any_one_wait_those_orders_give_a_wrong_result(wait):
    with pytest.raises(AssertionError):
        for seed in SEEDS:
            with simulated_gpu(seed, ignored_wait=wait) as card:
                drive_lanes(card)


def test_it_holds_without_graphs_overlap_and_pinning():
    with simulated_gpu() as card:
        drive_lanes(card, "graphs", "streams", "pinning")


def test_no_graph_replays_while_another_thread_records():
    """Up to torch 2.6 that raises."""
    with simulated_gpu() as card, ThreadPoolExecutor(1) as other:
        engine, rgb, runs = new_engine(), blotches(0, JOB.frame_size), []
        slot, *_ = engine.open_slots(JOB)

        def let_another_camera_try():
            card.while_recording = lambda: None
            runs.append(other.submit(slot.run, rgb))
            ended = threading.Event()
            runs[0].add_done_callback(lambda _: ended.set())
            ended.wait(0.3)

        card.while_recording = let_another_camera_try
        engine.open_slots(JOB)
        assert_like_reference(runs[0].result(), WEIGHTS, rgb, JOB.input_size)


def test_cameras_on_the_second_gpu_share_their_tuning_and_leave_the_first_alone():
    with simulated_gpu() as card, ThreadPoolExecutor(3) as cameras:
        engine, all_started = new_engine(torch.device("cuda:1")), threading.Barrier(3)

        def camera(seed):
            all_started.wait()
            with closing(Lane(engine, lambda _: JOB.input_size)) as lane:
                rgb = blotches(seed, JOB.frame_size)
                assert_like_reference(lane.submit(rgb).result(), WEIGHTS, rgb, JOB.input_size)

        list(cameras.map(camera, range(3)))
    assert len(card.tuning_threads) == 1
    assert card.contexts == {1}


def test_tuning_is_no_hang_and_confidence_in_mid_run_records_nothing():
    with simulated_gpu() as card, closing(Lane(new_engine(), lambda _: JOB.input_size)) as lane:
        rgb, stalled = blotches(0, JOB.frame_size), []
        card.while_recording = lambda: stalled.append(lane.stalled_seconds)
        assert lane.segment(rgb).confidence is None
        assert set(stalled) == {0}
        stalled.clear()
        assert lane.segment(rgb, confidence=True).confidence.any()
        assert not stalled
