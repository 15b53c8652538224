from contextlib import closing

import numpy as np
import pytest

from rt_seg_ros.core.errors import EngineError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.choice import Candidate, EngineChoice
from rt_seg_ros.engines.cpu import TorchEngine
from rt_seg_ros.engines.lane import Lane
from rt_seg_ros.engines.reference import reference_mask

GOOD, BAD = Size(128, 72), Size(160, 96)


class UpsideDownAtOneSize(TorchEngine):
    name = "flawed"

    def open_slots(self, job):
        slots = super().open_slots(job)
        for slot in slots if job.input_size == BAD else ():
            slot.load = lambda rgb, load=slot.load: load(rgb[::-1])
        return slots


def choose(weights, *kinds):
    allowed = [Candidate(kind.name, lambda kind=kind: kind(weights)) for kind in kinds]
    return EngineChoice(weights, allowed, Job(GOOD, GOOD))


def test_an_engine_that_is_wrong_at_the_cameras_size_gives_way(weights, street, caplog):
    choice, frame = choose(weights, UpsideDownAtOneSize, TorchEngine), street[::4, ::4]
    earlier = choice.open_slots(Job(GOOD, GOOD))
    assert (choice.engine.name, choice.is_outdated(earlier[0])) == ("flawed", False)
    with closing(Lane(choice, lambda _: BAD)) as lane:
        assert np.mean(lane.segment(frame).mask == reference_mask(weights, frame, BAD)) > 0.99
    assert (choice.engine.name, choice.is_outdated(earlier[0])) == (TorchEngine.name, True)
    assert "Not using flawed: it disagrees" in caplog.text


def test_with_no_other_engine_that_size_is_refused_and_the_others_go_on(weights, street):
    with closing(Lane(choose(weights, UpsideDownAtOneSize), lambda size: size)) as lane:
        with pytest.raises(EngineError, match=r"flawed: it disagrees .*input 160x96"):
            lane.prepare(BAD)
        assert lane.segment(street[::5, ::5]).mask.shape == GOOD.shape
