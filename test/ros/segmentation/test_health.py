import pytest

from rt_seg_ros.ros.levels import Level
from rt_seg_ros.ros.segmentation.health import Health


def after_three_seconds_at_30_hz(answer_every, max_rate=0.0):
    health = Health(0, max_rate)
    for n in range(90):
        health.count("received", n / 30)
        health.count("dropped" if n % answer_every else "published", n / 30, latency=0.02)
    return health


def test_keeping_up_is_ok_until_a_second_of_silence():
    health = after_three_seconds_at_30_hz(answer_every=1)
    report = health.report(3)
    assert report.level == Level.OK
    assert (report.values["input_rate_hz"], report.values["latency_p99_ms"]) == ("30.0", "20.0")
    assert (health.report(3.9).level, health.report(4.1).level) == (Level.OK, Level.ERROR)


@pytest.mark.parametrize(("max_rate", "level"), [(0, Level.WARN), (10, Level.OK), (20, Level.WARN)])
def test_dropping_is_slow_unless_the_rate_limit_asks_for_it(max_rate, level):
    assert after_three_seconds_at_30_hz(3, max_rate).report(3).level == level


def test_rejecting_every_frame_is_an_error():
    health = Health(0)
    health.count("received", 1)
    health.count("rejected", 1)
    assert health.report(1).level == Level.ERROR
    health.count("published", 1)
    assert health.report(1).level == Level.WARN


@pytest.mark.parametrize(("max_rate", "is_error"), [(0, True), (10, True), (0.2, False)])
def test_frames_without_masks_reach_error_unless_the_rate_limit_asks_for_it(max_rate, is_error):
    health = after_three_seconds_at_30_hz(1, max_rate)
    for n in range(90, 180):
        health.count("received", n / 30)
    assert ("no mask for 3 s" in health.report(6).message) == is_error
    assert (health.report(6).level == Level.ERROR) == is_error
    health.count("published", 6)
    assert health.report(6).level == Level.OK


def test_one_doubt_does_not_hide_another():
    health = after_three_seconds_at_30_hz(1)
    health.rejection, health.stuck = "no data", "the same bytes"
    health.count("rejected", 3)
    assert health.report(3).message == (
        "rejecting frames: no data | stuck: the camera has sent the same bytes"
    )


def test_blindness_is_an_error_while_it_lasts():
    health = after_three_seconds_at_30_hz(1)
    health.was_blind(3, "black")
    assert (health.report(3).level, health.report(3).message) == (Level.ERROR, "blind: black")
    health.saw(3, None)
    assert (health.report(3).level, health.report(3).values["frames_blind"]) == (Level.WARN, "1")


@pytest.mark.parametrize(
    ("share", "usual", "level"),
    [
        (0.4, 0.08, Level.WARN),
        (0.15, 0.08, Level.OK),
        (0.18, 0.04, Level.OK),  # a real street of KITTI's
        (0.05, 0.01, Level.OK),
        (0.9, None, Level.OK),
    ],
)
def test_far_more_unsure_pixels_than_in_validation_warn(share, usual, level):
    health = after_three_seconds_at_30_hz(1)
    health.saw(3, share)
    report = health.report(3, usual)
    assert (report.level, float(report.values["unsure_share"])) == (level, share)


def test_a_sudden_rise_of_unsure_pixels_is_a_doubt_within_three_frames():
    health = Health(0)
    for n, share in enumerate([0.04] * 80 + [0.5] * 3):
        health.saw(n / 30, share)
    assert list(health.doubts(2.8, 0.04)) == ["unsure"]
