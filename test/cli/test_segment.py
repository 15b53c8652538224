import cv2
import numpy as np
import pytest

from rt_seg_ros.cli.main import main
from rt_seg_ros.images.files import write_image
from support import assert_road_and_sky


def segment(source, out, *options):
    return main(["segment", str(source), "--out", str(out), *options])


def files_in(folder):
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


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


def test_video_replaces_earlier_results_only_when_asked(tmp_path, street, capsys):
    clip, out = tmp_path / "clip.avi", tmp_path / "out"
    writer = cv2.VideoWriter(str(clip), cv2.VideoWriter.fourcc(*"MJPG"), 25, (640, 360))
    for _ in range(3):
        writer.write(cv2.cvtColor(street, cv2.COLOR_RGB2BGR))
    writer.release()
    write_image(out / "mask/000007.png", street)
    (out / "notes.txt").write_text("mine")

    assert segment(clip, out) == 1
    assert "add --overwrite" in capsys.readouterr().err
    assert segment(clip, out, "--overwrite", "--device", "gpu") == 1
    assert files_in(out) == ["mask/000007.png", "notes.txt"]

    assert segment(clip, out, "--overwrite") == 0
    assert files_in(out) == [*(f"mask/00000{n}.png" for n in range(3)), "notes.txt", "overlay.mp4"]
    assert_road_and_sky(read_mask(out / "mask/000002.png"))
    assert cv2.VideoCapture(str(out / "overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 3


@pytest.mark.parametrize("source", ["mask/a.png", "mask", "."])
def test_an_input_is_never_overwritten(tmp_path, street, source, capsys):
    write_image(tmp_path / "mask/a.png", street)
    assert segment(tmp_path / source, tmp_path, "--overwrite") == 1
    assert "among the inputs" in capsys.readouterr().err
    assert read_mask(tmp_path / "mask/a.png").shape == street.shape


def test_the_crf_changes_only_a_little(tmp_path, street):
    write_image(tmp_path / "a.png", cv2.resize(street, (240, 136)))
    masks = []
    for name, extra in (("plain", []), ("crf", ["--crf"])):
        assert segment(tmp_path / "a.png", tmp_path / name, *extra) == 0
        masks.append(cv2.imread(str(tmp_path / name / "mask/a.png"), cv2.IMREAD_UNCHANGED))
    assert 0.9 < (masks[0] == masks[1]).mean() < 0.995
