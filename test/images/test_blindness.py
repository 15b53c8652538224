import cv2
import numpy as np
import pytest

from rt_seg_ros.images.blindness import blindness
from support import shared, sky_over_road


def plain(colour, noise=0, vignette=0.0, size=(320, 180)):
    down, across = np.mgrid[-1 : 1 : size[1] * 1j, -1 : 1 : size[0] * 1j]
    light = (1 - vignette * (down**2 + across**2))[..., None] * np.broadcast_to(colour, 3)
    return np.random.default_rng(0).normal(light, noise).clip(0, 255).astype(np.uint8)


def captioned(rgb):
    return cv2.putText(rgb, "2025-03-01 12:00:00", (20, 700), 0, 0.8, (255, 255, 255), 2)


@pytest.mark.parametrize(
    ("rgb", "cause"),
    [
        (plain(0), "black"),
        (plain(0, size=(1, 1)), "black"),
        (plain(8, noise=3), "black"),
        (plain(20, noise=10), "black"),
        (captioned(plain(0, size=(1280, 720))), "black"),
        (plain(128), "covered"),
        (plain((0, 135, 0)), "covered"),  # an empty YUV buffer
        (plain((170, 50, 30), noise=4, vignette=0.4), "covered"),  # a finger
        (plain(255), "blown out"),
        (plain(253, noise=4), "blown out"),
    ],
)
def test_a_frame_without_a_picture_is_named(rgb, cause):
    assert cause in blindness(rgb)


@pytest.mark.parametrize("noise", range(1, 13))
def test_a_mono_cameras_noise_is_no_detail(noise):
    assert blindness(plain(60, noise)[..., [0, 0, 0]].copy())


def test_a_street_is_lost_only_at_extreme_exposures(street):
    def exposed(gain):
        return (street * float(gain)).clip(max=255).astype(np.uint8)

    assert [blindness(exposed(gain)) for gain in (0.2, 1, 2)] == [None] * 3
    assert "black" in blindness(exposed(0.01))
    assert "blown out" in blindness(exposed(30))


def test_fog_and_a_bare_horizon_are_pictures(street):
    assert blindness(street // 5 + 170) is None
    assert blindness(sky_over_road(20)[0]) is None


def test_no_real_frame_is_blind_by_day_or_night():
    paths = [*shared("data/bdd/images").glob("*/*"), *shared("data/bdd/unlabelled").iterdir()]
    frames = ((path.name, cv2.imread(str(path))) for path in paths)
    assert len(paths) > 1000
    assert [name for name, rgb in frames if blindness(rgb)] == []
