import time
from contextlib import closing

import numpy as np
import pytest

from cuda_support import blotches, tiny_weights
from rt_seg_ros.core.errors import EngineError, InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.choice import Candidate, EngineChoice
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.pytorch import TorchEngine
from rt_seg_ros.engines.reference import reference_mask

GOOD, BAD = Size(128, 72), Size(160, 96)


class UpsideDownAtOneSize(TorchEngine):
    name = "flawed"

    def open_slots(self, job):
        slots = super().open_slots(job)
        for slot in slots if job.input_size == BAD else ():
            slot.load = lambda rgb, load=slot.load: load(rgb[::-1])
        return slots


@pytest.fixture
def crowded():
    class Crowded(TorchEngine):
        name, is_full, tries = "crowded", True, 0

        def open_slots(self, job):
            Crowded.tries += job.input_size == BAD
            if job.input_size == BAD and self.is_full:
                raise RuntimeError("CUDA out of memory")
            return super().open_slots(job)

    return Crowded


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    return now


def choose(*kinds, first=GOOD):
    weights = tiny_weights()
    allowed = [Candidate(kind.name, lambda kind=kind: kind(weights)) for kind in kinds]
    return EngineChoice(weights, allowed, Job(first, first))


def lane_of(choice):
    return closing(Lane(choice, lambda size: size))


def serve_until(lane, condition):
    for _ in range(3000):
        assert Size.of(lane.segment(blotches(0, BAD)).mask) == BAD
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never came about")


def test_an_engine_that_is_wrong_at_one_size_gives_way_only_there(caplog, clock):
    choice, frame = choose(UpsideDownAtOneSize, TorchEngine), blotches(0, BAD)
    with lane_of(choice) as one, lane_of(choice) as other:
        assert np.mean(one.segment(frame).mask == reference_mask(tiny_weights(), frame, BAD)) > 0.99
        assert one.engine.name == choice.engine.name == TorchEngine.name
        assert "serves frames of 160x96 instead of flawed: it disagrees" in one.fallback
        other.prepare(GOOD)
        assert (other.engine.name, other.fallback) == ("flawed", None)
    clock[0] += 1e6
    assert not choice.is_outdated(choice.open_slots(Job(BAD, BAD))[0])
    assert caplog.text.count("Not using flawed: it disagrees") == 1


@pytest.mark.parametrize("first", [GOOD, BAD], ids=["later", "at the start"])
def test_a_lack_of_memory_is_shown_and_ends(first, crowded):
    with lane_of(choose(crowded, TorchEngine, first=first)) as lane:
        serve_until(lane, lambda: True)
        assert "instead of crowded: CUDA out of memory" in lane.fallback
        crowded.is_full = False
        serve_until(lane, lambda: lane.engine.name == "crowded")
        assert lane.fallback is None


def test_what_this_machine_cannot_run_is_no_standing_warning():
    with lane_of(choose(UpsideDownAtOneSize, TorchEngine, first=BAD)) as lane:
        lane.prepare(GOOD)
        assert (lane.engine.name, lane.fallback) == (TorchEngine.name, None)


def test_with_no_other_engine_that_size_is_refused_and_the_others_go_on():
    with lane_of(choose(UpsideDownAtOneSize)) as lane:
        with pytest.raises(EngineError, match=r"flawed: it disagrees .*input 160x96"):
            lane.prepare(BAD)
        assert Size.of(lane.segment(blotches(0, GOOD)).mask) == GOOD


def test_a_refused_size_is_tried_ever_less_often_until_it_runs(crowded, clock):
    with lane_of(choose(crowded)) as lane:
        for _ in range(600):
            with pytest.raises(InputError, match=r"frames of 160x96; .*out of memory"):
                lane.prepare(BAD)
            clock[0] += 0.1
        assert crowded.tries == 7  # after 0, 0, 1, 4, 11, 26 and 57 seconds
        crowded.is_full, clock[0] = False, clock[0] + 600
        lane.prepare(BAD)


def test_a_second_lanes_slots_are_checked_too():
    class WrongTheSecondTime(UpsideDownAtOneSize):
        opened = 0

        def open_slots(self, job):
            self.opened += job.input_size == BAD
            return super().open_slots(job) if self.opened > 1 else TorchEngine.open_slots(self, job)

    choice = choose(WrongTheSecondTime, TorchEngine)
    with lane_of(choice) as one, lane_of(choice) as other:
        for lane in (one, other, one):
            lane.prepare(BAD)
        assert (one.engine.name, other.engine.name) == ("flawed", TorchEngine.name)
