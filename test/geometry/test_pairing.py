from types import SimpleNamespace as Fields

import pytest

from lidar_support import header
from rt_seg_ros.geometry.pairing import Pairing


def at(seconds, name=""):
    return Fields(header=header(seconds, name))


def masks(pairing, now, camera=0):
    return [ready.matches[camera].mask for ready in pairing.take_ready(now)]


@pytest.fixture
def pairing():
    return Pairing(max_skew=0.1, max_wait=0.5)


def test_a_cloud_waits_for_the_nearer_mask(pairing):
    pairing.add_mask(0, at(1.03), now=0)
    pairing.add_cloud(at(1.1), now=0)
    assert masks(pairing, 0.1) == []
    pairing.add_mask(0, at(1.11), now=0.2)
    assert masks(pairing, 0.2) == [at(1.11)]


def test_without_a_fresh_mask_it_goes_on_alone(pairing):
    pairing.add_mask(0, at(1.03), now=0)
    pairing.add_cloud(at(1.1), now=0)
    pairing.add_cloud(at(1.2), now=0)
    assert masks(pairing, 0.5) == [at(1.03), None]


def test_it_waits_for_every_camera():
    pairing = Pairing(max_skew=0.1, max_wait=0.5, cameras=2)
    pairing.add_cloud(at(1), now=0)
    pairing.add_mask(0, at(1), now=0)
    assert masks(pairing, 0.1) == []
    pairing.add_mask(1, at(1.02), now=0.2)
    assert masks(pairing, 0.2, camera=1) == [at(1.02)]


@pytest.mark.parametrize("delay", [-0.03, 0.03, 0.25])
def test_each_pass_of_a_looping_bag_gets_its_own_masks(pairing, delay):
    frames = [at(10 + n / 10, f"pass {each}") for each in range(3) for n in range(12)]
    events = [(n / 10, False, frame) for n, frame in enumerate(frames)]
    events += [(now + delay, True, frame) for now, _, frame in events]
    paired = []
    for now, is_mask, frame in sorted(events, key=lambda event: event[0]):
        pairing.add_mask(0, frame, now) if is_mask else pairing.add_cloud(frame, now)
        paired += masks(pairing, now)
    assert paired == frames
