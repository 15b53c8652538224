import numpy as np
import pytest

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.opening import open_footage


def folder_of(root, names):
    for name in names:
        write_image(root / name, np.zeros((4, 4, 3), np.uint8))
    return root


def test_frames_come_in_natural_order_without_hidden_files(tmp_path):
    folder = folder_of(tmp_path, ["f10.png", "f2.JPG", "._f2.jpg", ".cache/a.png", "left/f1.png"])
    assert [frame.name for frame in open_footage(folder)] == ["f2", "f10", "left/f1"]


def test_no_two_files_share_a_name(tmp_path):
    rng = np.random.default_rng(0)
    pool = [
        f"{stem}{middle}{suffix}"
        for stem in ("a", "A")
        for middle in ("", ".jpg", ".png", ".jpg_")
        for suffix in (".jpg", ".png")
    ]
    for trial in range(30):
        files = rng.choice(pool, rng.integers(2, 9), replace=False)
        footage = open_footage(folder_of(tmp_path / str(trial), files))
        assert len({frame.name.casefold() for frame in footage}) == len(files)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "holds no images"),
        ("a.mp4", "damaged"),
        ("a.txt", "no image or video"),
        ("b", "not exist"),
    ],
)
def test_what_is_no_footage_is_refused(tmp_path, name, cause):
    for each in ("a.mp4", "a.txt"):
        (tmp_path / each).write_text("not a video\n" * 200)
    with pytest.raises(InputError, match=cause):
        open_footage(tmp_path / name)
