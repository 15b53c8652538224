import pytest

from rt_seg_ros.ros.segmentation.health import Health, Level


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
