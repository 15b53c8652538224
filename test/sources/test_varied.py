import numpy as np
import pytest

from color_support import color_frame
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.sources.varied import varied_frames

BLACK = np.zeros((48, 64, 3), np.uint8)


def chosen(folder, frames, count):
    for n, rgb in enumerate(frames):
        write_image(folder / f"{n}.png", rgb)
    return [int(frame.name) for frame in varied_frames(open_footage(folder), count)]


def test_a_long_wait_at_a_light_gives_one_frame(tmp_path):
    waiting = [color_frame(0)[0] + np.uint8(n % 7) for n in range(30)]
    frames = [*waiting, color_frame(1)[0], BLACK, color_frame(2)[0]]
    assert chosen(tmp_path, frames, 3) == [0, 30, 32]


def test_copies_and_blind_frames_are_never_chosen(tmp_path):
    assert chosen(tmp_path / "a", [BLACK, color_frame(0)[0], color_frame(0)[0]], 3) == [1]
    with pytest.raises(InputError, match="no frame shows a usable picture"):
        chosen(tmp_path / "b", [BLACK], 3)
