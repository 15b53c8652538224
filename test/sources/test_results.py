import errno
import resource
from contextlib import contextmanager

import numpy as np
import pytest

from rt_seg_ros.sources.footage import Frame
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.sources.rendered import RenderedFootage
from rt_seg_ros.sources.results import ResultFolder
from video_support import picture


def write(out, times, overlay=picture):
    with ResultFolder(out, RenderedFootage(), overwrite=True, as_video=True) as results:
        for number, time in enumerate(times):
            rgb = overlay(number)
            results.add(Frame(f"{number:06d}", rgb, 0, time * 10**6), rgb[..., 0] * 0, rgb)


@contextmanager
def files_up_to(size):
    """As a full disk, a write past it fails."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_the_video_keeps_each_frames_time_and_colours(tmp_path):
    """A clock that stands, jumps back or jumps by years counts as one usual period."""
    times, red = [500, 540, 900, 900, 100, 10**12], np.full((33, 47, 3), (200, 30, 60), np.uint8)
    write(tmp_path, times, lambda number: red[: 33 - number])
    frames = list(open_footage(tmp_path / "overlay.mp4"))
    gaps = np.diff([frame.time for frame in frames]) / 1e6
    np.testing.assert_allclose(gaps, [40, 360, *[1000 / RenderedFootage.rate] * 3], atol=0.1)
    np.testing.assert_allclose([f.rgb[:33, :47] for f in frames], [red.astype(int)] * 6, atol=5)


@pytest.mark.parametrize("room", [0.01, 0.5, 0.999])
def test_a_full_disk_is_an_error_and_costs_no_earlier_video(tmp_path, room):
    write(tmp_path, range(0, 4000, 100))
    earlier = (tmp_path / "overlay.mp4").read_bytes()
    with pytest.raises(OSError) as raised, files_up_to(int(room * len(earlier))):
        write(tmp_path, range(0, 4000, 100))
    assert raised.value.errno == errno.EFBIG
    assert raised.value.filename.startswith(str(tmp_path))
    assert (tmp_path / "overlay.mp4").read_bytes() == earlier
    assert list(tmp_path.rglob(".*")) == []
