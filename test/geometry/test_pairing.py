from types import SimpleNamespace as Fields

from rt_seg_ros.geometry.pairing import Pairing


def at(milliseconds):
    return Fields(header=Fields(stamp=Fields(sec=1, nanosec=milliseconds * 10**6)))


def test_a_cloud_waits_for_the_nearer_mask():
    pairing = Pairing(max_skew=0.1, max_wait=0.5)
    pairing.add_mask(at(30))
    pairing.add_cloud(at(100), now=0)
    assert pairing.take_ready(now=0.1) == []
    pairing.add_mask(at(110))
    assert pairing.take_ready(now=0.2) == [(at(100), at(110))]


def test_without_a_fresh_mask_it_goes_on_alone():
    pairing = Pairing(max_skew=0.1, max_wait=0.5)
    pairing.add_mask(at(30))
    pairing.add_cloud(at(100), now=0)
    pairing.add_cloud(at(200), now=0)
    assert pairing.take_ready(now=0.5) == [(at(100), at(30)), (at(200), None)]
