import av
import numpy as np
import pytest

from rt_seg_ros.core.errors import InputError
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.sources.video.decoding import StreamDecoder
from video_support import GROUP, number_shown, picture, write_video

KINDS = {
    "h264.mp4": {"b_frames": 2, "muxing": {"movflags": "faststart"}},
    "open.mp4": {"b_frames": 2, "open_groups": True, "muxing": {"movflags": "faststart"}},
    "fragments.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "hevc.mp4": {"encoder": "libx265", "b_frames": 2, "muxing": {"movflags": "faststart"}},
    "mpeg4.mp4": {"encoder": "mpeg4", "muxing": {"movflags": "faststart"}},
    "h264.mkv": {"b_frames": 2},
    "mjpeg.avi": {"encoder": "mjpeg"},
    "mpeg4.avi": {"encoder": "mpeg4"},
    "h264.avi": {"b_frames": 2},
    "h264.ts": {"b_frames": 2},
    "bare.h264": {"b_frames": 2},
    "mpeg2.mpg": {"encoder": "mpeg2video", "b_frames": 2},
    "h264.flv": {"b_frames": 2},
    "vp9.webm": {"encoder": "libvpx-vp9"},
}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return {name: write_video(folder / name, **settings) for name, settings in KINDS.items()}


def read_damaged(whole, data, folder):
    """The numbers of the frames that are left, each of which must be exactly as it was."""
    true = {frame.name: frame for frame in open_footage(whole)}
    (folder / whole.name).write_bytes(data)
    footage = open_footage(folder / whole.name)
    frames = list(footage)
    for frame in frames:
        np.testing.assert_array_equal(frame.rgb, true[frame.name].rgb)
        assert frame.stamp == true[frame.name].stamp
    with pytest.raises(InputError, match="unreadable and skipped"):
        footage.check_all_was_read()
    return [int(frame.name) for frame in frames], footage


def places(path):
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux() if packet.size]


@pytest.mark.parametrize("name", KINDS)
def test_a_whole_video_gives_every_frame_in_order(videos, name):
    footage = open_footage(videos[name])
    frames = list(footage)
    assert [(int(f.name), number_shown(f.rgb)) for f in frames] == [(n, n) for n in range(36)]
    assert frames[0].stamp == 10**9
    np.testing.assert_allclose(np.diff([f.stamp for f in frames]), 1e9 / footage.rate, rtol=1e-3)
    assert footage.count == 36
    assert footage.rate == pytest.approx(10) or name == "bare.h264"
    footage.check_all_was_read()


@pytest.mark.parametrize("name", [name for name in KINDS if name.endswith(("mp4", "mkv", "avi"))])
def test_a_bad_spot_costs_only_the_frames_that_need_it(videos, name, tmp_path):
    whole, rng = videos[name].read_bytes(), np.random.default_rng(0)
    for position, size in places(videos[name])[GROUP : GROUP + 7]:
        start = position + rng.integers(size - 10)
        data = whole[:start] + bytes(200) + whole[start + 200 :]
        numbers, footage = read_damaged(videos[name], data, tmp_path)
        assert set(numbers) >= {*range(GROUP - 2), *range(2 * GROUP, 36)}
        assert footage.skipped == 36 - len(numbers)


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mp4", "h264.mkv", "mjpeg.avi", "vp9.webm"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_off_video_gives_its_whole_frames_and_counts_the_rest(videos, name, share, tmp_path):
    position, size = places(videos[name])[2 * GROUP]
    data = videos[name].read_bytes()[: position + int(share * size)]
    numbers, footage = read_damaged(videos[name], data, tmp_path)
    assert (numbers, footage.skipped) == (list(range(2 * GROUP)), GROUP)
    assert "cut off" in footage.damage[0]


@pytest.mark.parametrize(
    ("name", "fill"), [("h264.mp4", b"\xff"), ("hevc.mp4", b"\xff"), ("hevc.mp4", b"junk")]
)
def test_damage_that_runs_on_from_the_end_of_a_packet(videos, name, fill, tmp_path):
    whole, (seam, _) = videos[name].read_bytes(), places(videos[name])[GROUP + 1]
    data = whole[: seam - 100] + (fill * 200)[:200] + whole[seam + 100 :]
    assert read_damaged(videos[name], data, tmp_path)[0] == [*range(GROUP), *range(2 * GROUP, 36)]


@pytest.mark.parametrize("name", ["h264.mp4", "hevc.mp4"])
def test_a_damaged_frame_that_no_other_needs_costs_only_itself(videos, name, tmp_path):
    whole, (position, size) = videos[name].read_bytes(), places(videos[name])[GROUP + 3]
    data = whole[: position + 20] + bytes(size - 20) + whole[position + size :]
    assert len(read_damaged(videos[name], data, tmp_path)[0]) == 35


def test_a_stream_that_lost_a_picture_without_a_trace_of_damage(videos, tmp_path):
    whole = videos["h264.ts"].read_bytes()
    (position, _), (end, _) = places(videos["h264.ts"])[GROUP + 1 : GROUP + 3]
    (tmp_path / "a.ts").write_bytes(whole[:position] + whole[end:])
    footage = open_footage(tmp_path / "a.ts")
    shown = [number_shown(frame.rgb) for frame in footage]
    assert set(range(GROUP + 1, 2 * GROUP)).isdisjoint(shown)
    assert shown[-GROUP:] == list(range(2 * GROUP, 36))
    assert footage.skipped


def test_an_mp4_without_its_index_says_so(tmp_path):
    path = write_video(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="cut off before its index"):
        open_footage(path)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_rate_gives_each_frame_its_own_time(tmp_path, name):
    times = [0, 40, 80, 500, 520, 2000, 2100]
    footage = open_footage(write_video(tmp_path / name, times=times, b_frames=2))
    assert [frame.stamp for frame in footage] == [10**9 + time * 10**6 for time in times]
    footage.check_all_was_read()


def test_frames_that_an_edit_cut_away_are_no_loss(tmp_path):
    footage = open_footage(write_video(tmp_path / "a.mp4", times=range(-500, 1500, 100)))
    assert [(int(f.name), number_shown(f.rgb)) for f in footage] == [(n, n + 5) for n in range(15)]
    footage.check_all_was_read()


def test_a_phone_video_is_upright(tmp_path):
    data = bytearray(write_video(tmp_path / "a.mp4", times=[0]).read_bytes())
    matrix = data.index(b"tkhd") + 44
    data[matrix : matrix + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    (tmp_path / "a.mp4").write_bytes(data)
    (frame,) = open_footage(tmp_path / "a.mp4")
    assert np.abs(frame.rgb.astype(int) - np.rot90(picture(0), -1)).mean() < 12


@pytest.mark.parametrize("open_groups", [False, True])
def test_a_sample_is_true_and_spread_and_decodes_little(tmp_path, monkeypatch, open_groups):
    times = range(0, 40_000, 100)
    path = write_video(tmp_path / "a.mp4", times=times, b_frames=2, open_groups=open_groups)
    footage = open_footage(path)
    true = {frame.name: frame for frame in footage}
    sent, send = [], StreamDecoder._send
    monkeypatch.setattr(StreamDecoder, "_send", lambda *each: sent.append(send(*each)))
    for count in (999, 150, 25, 10):
        sent.clear()
        sample = list(footage.sample(count))
        for frame in sample:
            np.testing.assert_array_equal(frame.rgb, true[frame.name].rgb)
            assert frame.stamp == true[frame.name].stamp
        evenly = np.linspace(0, 400, min(count, 400), endpoint=False)
        np.testing.assert_allclose([int(frame.name) for frame in sample], evenly, atol=GROUP)
        assert footage.skipped == 0
    assert len(sent) == 10
