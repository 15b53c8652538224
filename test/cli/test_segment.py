import signal

import cv2
import numpy as np
import pytest

from bag_support import CAMERA, recording, stamp
from camera_support import image_fields
from rt_seg_ros import Segmenter
from rt_seg_ros.cli.main import main
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.core.settings import ModelSettings
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.sources.results import ResultFolder
from support import assert_road_and_sky


def segment(source, out, *options):
    return main(["segment", str(source), "--out", str(out), *options])


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


def read_mask(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_folder_is_mirrored_and_a_bad_file_costs_only_itself(tmp_path, street, segmenter, caplog):
    for name in ("a.png", "a.jpg", "left/a.png"):
        write_image(tmp_path / name, street)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:9000])
    out = tmp_path / "results"

    assert segment(tmp_path, out) == 1

    assert "cut.jpg is damaged" in caplog.text
    assert files_in(out / "mask") == ["a.jpg.png", "a.png.png", "left/a.png"]
    assert files_in(out / "overlay") == ["a.jpg.jpg", "a.png.jpg", "left/a.jpg"]
    np.testing.assert_array_equal(read_mask(out / "mask/left/a.png"), segmenter(street).mask)


@pytest.fixture(autouse=True)
def one_start(monkeypatch, segmenter):
    """Runs with the default settings share one model, which takes longer to start than they do."""

    def start(*settings, **options):
        return segmenter if settings == ModelSettings() else Segmenter(*settings, **options)

    monkeypatch.setattr("rt_seg_ros.segmenter.Segmenter", start)
    monkeypatch.setattr(segmenter, "close", lambda: None)


@pytest.fixture
def clip(tmp_path, street):
    path = tmp_path / "clip.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (640, 360))
    for _ in range(3):
        writer.write(cv2.cvtColor(street, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def test_overwrite_replaces_what_the_run_writes_and_nothing_else(tmp_path, clip, capsys, segmenter):
    out, mine = tmp_path / "out", ["mask/000007.png", "mask/mine.png", "overlay/a.jpg", "z.txt"]
    for name in [*mine, "mask/000001.png", "overlay.mp4"]:
        write_file(out / name, "mine")
    before = contents(out)

    assert segment(clip, out) == 1
    assert "add --overwrite" in capsys.readouterr().err
    assert segment(clip, out, "--overwrite", "--device", "gpu") == 1
    assert contents(out) == before

    assert segment(clip, out, "--overwrite") == 0
    assert f"with {segmenter.engine}" in capsys.readouterr().out
    written = [*(f"mask/00000{n}.png" for n in range(3)), "overlay.mp4"]
    assert files_in(out) == sorted(mine + written)
    assert [contents(out)[name] for name in mine] == [b"mine"] * 4
    assert_road_and_sky(read_mask(out / "mask/000001.png"))
    video = cv2.VideoCapture(str(out / "overlay.mp4"))
    assert [video.get(each) for each in (cv2.CAP_PROP_FRAME_COUNT, cv2.CAP_PROP_FPS)] == [3, 25]


@pytest.mark.parametrize(
    ("source", "out", "options", "cause"),
    [
        ("out/mask/a.png", "out", [], "among the inputs"),
        ("out/mask", "out", [], "among the inputs"),
        ("out", "out", [], "among the inputs"),
        ("linked", "out", [], "among the inputs"),
        ("out/overlay.mp4", "out", [], "among the inputs"),
        ("out/a.png", "out/a.png", [], "is a file"),
        ("out/a.png", "new", ["--bag-out", "new"], "two outputs"),
        ("out/a.png", "new", ["--bag-out", "new/mask"], "two outputs"),
        ("out/a.png", "new", ["--bag-out", "linked"], "exists"),
        ("out/overlay.mp4", "new", ["--bag-out", "new/overlay.mp4"], "two outputs"),
    ],
)
def test_a_clash_is_refused_before_any_work(
    tmp_path, monkeypatch, capsys, clip, street, source, out, options, cause
):
    monkeypatch.chdir(tmp_path)
    for name in ("out/a.png", "out/mask/a.png"):
        write_image(tmp_path / name, street[:32, :32])
    clip.rename("out/overlay.mp4")
    (tmp_path / "linked").symlink_to("out/mask")
    before = contents(tmp_path)
    assert segment(source, out, "--overwrite", *options) == 1
    assert cause in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_photos_under_the_output_are_inputs_and_earlier_results_are_not(tmp_path, street):
    for name in ("a.png", "out/overlay/b.png"):
        write_image(tmp_path / name, street)
    for _ in range(2):
        assert segment(tmp_path, tmp_path / "out", "--overwrite") == 0
        assert files_in(tmp_path / "out/mask") == ["a.png", "out/overlay/b.png"]
    np.testing.assert_array_equal(read_mask(tmp_path / "out/overlay/b.png")[..., ::-1], street)


def test_masks_are_those_of_the_node(tmp_path, street, segmenter, caplog):
    taller = np.vstack([street, np.full((90, 640, 3), 200, np.uint8)])
    covered = np.vstack([street * 0, street[:90]])  # only the bonnet has detail
    with recording(tmp_path / "bag") as bag:
        for n, rgb in enumerate([covered, taller, covered]):
            fields = image_fields(rgb, "rgb16", depth=13)
            data = np.frombuffer(fields.data, np.uint8)
            bag.image(CAMERA, stamp(n), rgb, encoding="rgb16", step=fields.step, data=data)

    options = "--crop-bottom", "0.2", "--bit-depth", "13"
    assert segment(tmp_path / "bag", tmp_path / "out", *options) == 0

    masks = [read_mask(tmp_path / f"out/mask/00000{n}.png") for n in range(3)]
    np.testing.assert_array_equal(masks[1][:360], segmenter(street).mask)
    assert (np.vstack([masks[0], masks[1][360:], masks[2]]) == 255).all()
    assert "2 frames have a mask of 255, as the picture is black" in caplog.text


def test_sigterm_leaves_a_playable_video_and_nothing_hidden(tmp_path, clip, monkeypatch):
    add, out = ResultFolder.add, tmp_path / "out"

    def add_until_stopped(results, *result):
        add(results, *result)
        if results.count == 2:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(ResultFolder, "add", add_until_stopped)
    assert segment(clip, out, "--bag-out", str(out / "bag")) > 128
    expected = ["000000.png", "000001.png", "mask", "overlay.mp4"]
    assert sorted(path.name for path in out.rglob("*")) == expected
    assert len(list(open_footage(out / "overlay.mp4"))) == 2


def test_the_crf_changes_only_a_little(tmp_path, street):
    write_image(tmp_path / "a.png", cv2.resize(street, (240, 136)))
    masks = []
    for name, extra in (("plain", []), ("crf", ["--crf"])):
        assert segment(tmp_path / "a.png", tmp_path / name, *extra) == 0
        masks.append(cv2.imread(str(tmp_path / name / "mask/a.png"), cv2.IMREAD_UNCHANGED))
    assert 0.9 < (masks[0] == masks[1]).mean() < 0.995
