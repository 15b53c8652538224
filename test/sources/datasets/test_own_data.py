import numpy as np
import pytest
from PIL import Image

from rt_seg_ros.core.errors import RtSegError
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.datasets.layouts import open_dataset

VALUES = np.array([[0, 1, 2, 1]] * 3, np.uint8)
COLORS = np.array([[0, 0, 0], [255, 128, 0], [0, 0, 255]], np.uint8)
NAMES = "classes: [soil, no, 010]"
COLORED = """classes:
  - {name: soil, color: [0, 0, 0]}
  - {name: no, color: [255, 128, 0]}
  - {name: 010, color: [0, 0, 255]}
"""


def paletted(indices, colors):
    image = Image.fromarray(indices)
    image.putpalette(np.asarray(colors, np.uint8).tobytes())
    return image


def folder(root, mask, listing, count=3, encoding="utf-8"):
    (root / "masks").mkdir()
    (root / "classes.yaml").write_text(listing, encoding=encoding)
    for n in range(count):
        write_image(root / f"images/f{n}.jpg", np.zeros((3, 4, 3), np.uint8))
        mask.save(root / f"masks/f{n}.png")
    return root


@pytest.mark.parametrize(
    ("mask", "listing"),
    [
        (Image.fromarray(VALUES), NAMES),
        (Image.fromarray(VALUES), COLORED),
        (Image.fromarray(VALUES.astype(np.uint16)), NAMES),
        (Image.fromarray(VALUES).convert("RGB"), NAMES),
        (Image.fromarray(VALUES).convert("LA"), COLORED),
        (paletted(VALUES, COLORS), NAMES),
        (paletted(2 - VALUES, COLORS[::-1]), COLORED),
        (Image.fromarray(COLORS[VALUES]), COLORED),
        (Image.fromarray(COLORS[VALUES]).convert("RGBA"), COLORED),
    ],
)
def test_every_kind_of_png_gives_the_same_labels(mask, listing, tmp_path):
    frames = open_dataset(folder(tmp_path, mask, listing), "train").load()
    assert [each.name for each in frames.classes] == ["soil", "no", "010"]
    np.testing.assert_array_equal(frames.labels[0], VALUES)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_values_can_be_moved_or_ignored(encoding, tmp_path):
    listing = "classes:\r\n- Böden\r\n- {name: crop, value: 255}\r\n- ignore\r\n"
    mask = Image.fromarray(np.array([0, 255, 2], np.uint8)[VALUES])
    frames = open_dataset(folder(tmp_path, mask, listing, encoding=encoding), "val").load()
    assert frames.labels[0][0].tolist() == [0, 1, 255, 1]


def test_the_last_tenth_is_held_out_and_frames_beyond_memory_are_read_again(tmp_path):
    folder(tmp_path, Image.fromarray(VALUES), NAMES, count=20)
    assert sorted(open_dataset(tmp_path, "val").labels) == ["f18", "f19"]
    frames = open_dataset(tmp_path, "train").load(bytes_in_memory=100)
    np.testing.assert_array_equal(list(frames.labels), [VALUES] * 18)


def test_all_faulty_files_are_named_at_once(tmp_path):
    folder(tmp_path, Image.fromarray(VALUES), NAMES, count=6)
    (tmp_path / "images/f0.jpg").unlink()
    write_image(tmp_path / "masks/f1.png", VALUES[:2])
    write_image(tmp_path / "masks/f2.png", VALUES + 5)
    (tmp_path / "masks/f3.png").write_text("")
    with pytest.raises(RtSegError) as caught:
        open_dataset(tmp_path, "train").load()
    causes = [
        "f0.png has no partner",
        "f1.png is 4x2",
        "f2.png has the values 5, 6",
        "f3.png is dam",
    ]
    for cause, line in zip(causes, str(caught.value).splitlines(), strict=True):
        assert cause in line


@pytest.mark.parametrize(
    ("mask", "listing", "message"),
    [
        (Image.fromarray(COLORS[VALUES]), NAMES, "is in colour; give each class its color"),
        (Image.fromarray(COLORS[VALUES] // 2), COLORED, r"colour \[127, 64, 0\] at x 1, y 0"),
        (paletted(VALUES, [[2] * 3, [1] * 3, [0] * 3]), NAMES, "palette of greys"),
        (Image.fromarray(VALUES), "classes: [a, b, a]", "the name a twice"),
        (Image.fromarray(VALUES), "classes: [a]", "has the values 1, 2"),
        (Image.fromarray(VALUES), "names: [a, b]", "lists no classes"),
        (
            Image.fromarray(VALUES),
            "classes: [a, {name: b, colour: [1, 2, 3]}]",
            "valid values: name, color",
        ),
    ],
)
def test_what_is_ambiguous_is_refused(mask, listing, message, tmp_path):
    with pytest.raises(RtSegError, match=message):
        open_dataset(folder(tmp_path, mask, listing), "train").load()


@pytest.mark.parametrize(
    ("folders", "scored", "trained", "validated"),
    [
        ({"": 20}, 20, 18, 2),
        ({"val": 20}, 20, 18, 2),
        ({"train": 20}, 20, 18, 2),
        ({"train": 20, "test": 3}, 3, 18, 2),
        ({"Train": 5, "Validation": 4, "test": 3}, 4, 5, 4),
        ({"monday": 10, "tuesday": 10}, 20, 18, 2),
    ],
)
def test_scoring_holds_nothing_out(folders, scored, trained, validated, tmp_path):
    (tmp_path / "classes.yaml").write_text(NAMES)
    for name, count in folders.items():
        for n in range(count):
            for part in ("images", "masks"):
                write_image(tmp_path / part / name / f"{n}.png", VALUES)
    assert open_dataset(tmp_path, "val", whole=True).count == scored
    assert [open_dataset(tmp_path, each).count for each in ("train", "val")] == [trained, validated]
    with pytest.raises(RtSegError, match="no labelled split 'night'"):
        open_dataset(tmp_path, "night", whole=True)
