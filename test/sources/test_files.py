import numpy as np
import pytest

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.images.files import read_mask, write_image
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


@pytest.mark.parametrize("suffix", [".png", ".tif", ".ppm"])
def test_each_folder_shows_its_depth_and_a_tunnel_stays_dark(tmp_path, street, suffix):
    pictures = [street[::4, ::4], street[::4, ::4] // 16]
    for folder, bits in enumerate((16, 12, 10)):
        for number, rgb in enumerate(pictures):
            scaled = np.ceil(rgb * ((2**bits - 1) / 255)).astype(np.uint16)
            write_image(tmp_path / f"{folder}/{number}{suffix}", scaled)
    read = np.array([frame.rgb for frame in open_footage(tmp_path)], int)
    np.testing.assert_allclose(read, pictures * 3, atol=1)
    (tunnel,) = open_footage(tmp_path / f"1/1{suffix}", bit_depth=12)
    np.testing.assert_array_equal(tunnel.rgb, pictures[1])


def test_linked_folders_are_read_and_loops_are_not(tmp_path, caplog):
    folder_of(tmp_path, ["drive/a.png", "disk/left/b.png"])
    for link, target in {"left": "../disk/left", "up": "..", "gone": "../none"}.items():
        (tmp_path / "drive" / link).symlink_to(target)
    (tmp_path / "disk/left/back").symlink_to("../../drive")
    assert [frame.name for frame in open_footage(tmp_path / "drive")] == ["a", "left/b"]
    assert "gone is a link to nothing" in caplog.text


def test_a_sample_is_spread_and_reads_no_other_file(tmp_path):
    folder_of(tmp_path, [f"{n}.png" for n in range(12)])
    (tmp_path / "1.png").write_text("damaged")
    footage = open_footage(tmp_path)
    assert [frame.name for frame in footage.sample(3)] == ["0", "4", "8"]
    assert footage.skipped == 0
    assert len(list(footage.sample(99))) == 11


def test_a_mask_comes_back_as_it_was_written(tmp_path):
    rng = np.random.default_rng(0)
    for shape in [(1, 1), *rng.integers(1, 300, (20, 2))]:
        mask = rng.integers(0, 256, shape, np.uint8)[:, ::-1]
        write_image(tmp_path / "a.png", mask)
        np.testing.assert_array_equal(read_mask(tmp_path / "a.png"), mask)
