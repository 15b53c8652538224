"""The lane, on an engine whose mask is the frame's red channel."""

import threading
import time
import weakref
from contextlib import closing

import numpy as np
import pytest

from rt_seg_ros.core.errors import EngineError, InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Engine, Segmentation, Slot
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.slot_pools import SIZES_KEPT
from rt_seg_ros.images.pixels import Samples


class RedSlot(Slot):
    scores = None

    def __init__(self, engine, job):
        self.frame = np.zeros((*job.frame_size.shape, 3), np.uint8)
        self.engine, self.offset = engine, engine.offset

    @property
    def outdated(self):
        return self.offset != self.engine.offset

    def launch(self, confidence):
        if self.frame[0, 0, 0] == 255:
            raise RuntimeError("device fell off")

    def collect(self):
        assert self.engine.may_answer.wait(30)
        return Segmentation(self.frame[..., 0] + self.offset)


class Red(Engine):
    def __init__(self):
        self.offset, self.opened, self.slots = 0, 0, weakref.WeakSet()
        self.may_open, self.may_answer = threading.Event(), threading.Event()
        self.may_open.set()
        self.may_answer.set()

    def open_slots(self, job):
        self.opened += 1
        assert self.may_open.wait(30)
        if self.offset < 0:
            raise EngineError("the build crashed")
        slots = [RedSlot(self, job) for _ in range(2)]
        self.slots.update(slots)
        return slots


@pytest.fixture
def engine():
    return Red()


@pytest.fixture
def lane(engine):
    with closing(Lane(engine, lambda size: size)) as lane:
        yield lane


def flat(value, width=4):
    return np.full((3, width, 3), value, np.uint8)


def answer(lane, value):
    return lane.submit(flat(value)).result(30).mask[0, 0]


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_frame_is_converted_into_the_slots_own_buffer(lane, monkeypatch):
    def load(slot, rgb):
        assert rgb is slot.frame

    monkeypatch.setattr(RedSlot, "load", load)
    bgr = Samples(flat((1, 2, 7)), "bgr", Size(4, 3))
    assert lane.submit(bgr).result(30).mask.tolist() == 3 * [[7] * 4]


def test_a_shrunk_frame_gets_a_mask_of_its_true_size_on_any_engine(lane):
    assert lane.segment(Samples(flat(7), "rgb", Size(8, 6))).mask.tolist() == 6 * [[7] * 8]


def test_frames_that_cannot_be_converted_cost_no_slot(lane, engine):
    for _ in range(5):
        with pytest.raises(InputError, match="cannot convert"):
            lane.submit(Samples(flat(0), "yuyv", Size(4, 3)))
    assert (answer(lane, 1), engine.opened, lane.stalled_seconds) == (1, 1, 0)


@pytest.mark.parametrize("wait", ["wait_until_answered", "wait_for_gap", "wait_until_fewer_than"])
def test_a_wait_lasts_while_a_frame_is_in_flight(lane, engine, wait):
    engine.may_answer.clear()
    lane.submit(flat(1))
    arguments = [1] if wait == "wait_until_fewer_than" else []
    (waiting := threading.Thread(target=getattr(lane, wait), args=arguments)).start()
    waiting.join(0.05)
    assert waiting.is_alive()
    engine.may_answer.set()
    waiting.join(30)
    assert not waiting.is_alive()


def test_slots_that_failed_are_never_used_again(lane, engine):
    with pytest.raises(RuntimeError, match="fell off"):
        lane.submit(flat(255))
    assert (answer(lane, 1), engine.opened, lane.stalled_seconds) == (1, 2, 0)


def test_many_sizes_in_turn_are_prepared_once(lane, engine, caplog):
    for width in 3 * [*range(1, SIZES_KEPT + 1)]:
        assert lane.segment(flat(width, width)).mask.tolist() == 3 * [[width] * width]
    assert (engine.opened, caplog.text) == (SIZES_KEPT, "")


def test_too_many_sizes_are_named_once_and_take_no_more_memory(lane, engine, caplog):
    for width in 3 * [*range(1, SIZES_KEPT + 2)]:
        lane.segment(flat(0, width))
    assert caplog.text.count("more sizes than the 16 that stay prepared") == 1
    assert len(engine.slots) == 2 * SIZES_KEPT


def test_only_waiting_for_an_answer_is_a_stall(lane, engine):
    engine.may_open.clear()
    engine.may_answer.clear()
    (camera := threading.Thread(target=answer, args=(lane, 1))).start()
    wait_until(lambda: engine.opened)
    assert lane.stalled_seconds == 0
    engine.may_open.set()
    wait_until(lambda: lane.stalled_seconds > 0.01)
    engine.may_answer.set()
    camera.join()
    assert lane.stalled_seconds == 0


def test_outdated_slots_serve_until_the_new_ones_are_ready(lane, engine):
    lane.prepare(Size(4, 3))
    engine.may_open.clear()
    engine.offset = 100
    assert [answer(lane, n) for n in range(5)] == list(range(5))
    engine.may_open.set()
    wait_until(lambda: answer(lane, 1) == 101)
    wait_until(lambda: len(engine.slots) == 2)
    assert engine.opened == 2


def test_a_failed_change_over_leaves_the_old_slots_serving(lane, engine, caplog):
    lane.prepare(Size(4, 3))
    engine.offset = -1
    wait_until(lambda: answer(lane, 1) == 1 and caplog.text)
    assert [answer(lane, n) for n in range(5)] == list(range(5))
    assert caplog.text.count("the build crashed") == 1


def test_closing_answers_the_frames_in_flight_and_frees_the_slots(lane, engine):
    futures = [lane.submit(flat(n)) for n in range(6)]
    lane.close()
    assert [future.result(0).mask[0, 0] for future in futures] == list(range(6))
    assert not engine.slots
