from types import SimpleNamespace as Fields

import pytest

from rt_seg_ros.ros.segmentation.health import StuckWatch


def message(stamp, content):
    """Only its second byte differs, which no quick look at a frame would find."""
    data = bytes([0, content]) + bytes(5000)
    return Fields(header=Fields(stamp=Fields(sec=stamp, nanosec=0)), data=data)


@pytest.mark.parametrize(
    ("make", "last"),
    [
        (lambda n: message(n, n), None),
        (lambda n: message(n, 7), "the same picture for 5 s"),
        (lambda n: message(7, n), "the same stamp for 5 s"),
    ],
)
def test_only_a_camera_that_repeats_itself_for_seconds_is_stuck(make, last):
    watch = StuckWatch()
    causes = [watch(make(n), 100 + n / 10) for n in range(51)]
    assert causes[:20] == [None] * 20
    assert causes[-1] == last
    assert all(causes[21:]) if last else not any(causes)


def test_a_frame_that_is_sent_again_after_a_pause_is_not_a_stuck_camera():
    watch = StuckWatch()
    assert [watch(message(1, 1), now) for now in (100, 105)] == [None, None]
