"""Runs each `rt-seg` command in the docs' code blocks, on tiny inputs, and follows every link."""

import re
import shlex
import shutil
import subprocess
import sys
from functools import partial

import cv2
import pytest

from bag_support import CAMERA, LABELS, recording, stamp
from onnx_support import network
from rt_seg_ros.images.files import write_image
from rt_seg_ros.weights.catalogue import CATALOGUE
from support import BUNDLED, ROOT, run_verb, sky_over_road

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BRIEF = {  # options that are added last, and so win
    "bench": "--rounds=1 --seconds=0.05 --camera-size=96x64 --weights=segformer.onnx",
    "soak": "--frames=200 --weights=segformer.onnx",
    "timing": "--seconds=0.3 --camera-size=96x64 --case=rgb8 --weights=segformer.onnx",
    "tune": "--budget-ms=9000",
    "train": "--steps=1",
}
NEEDS_ROS = {"play", "demo", "soak", "timing", "--ros", "--live"}


def commands(*, ros):
    found = set()
    for page in PAGES:
        for block in re.findall(r"```\w*\n(.*?)```", page.read_text(), re.DOTALL):
            lines = re.findall(
                r"(?:^(?:\$ )?|&& )rt-seg (.*)", block.replace("\\\n", ""), re.MULTILINE
            )
            found |= {shlex.join(shlex.split(line, comments=True)) for line in lines}
    return sorted(each for each in found if ros != NEEDS_ROS.isdisjoint(each.split()))


def needs_more_than_this_machine(words):
    downloads = words[0] == "adapt" or (words[0] == "models" and "--weights" in words)
    return (
        downloads
        or "--attach" in words
        or any(re.search("cuda|tensorrt|--optimisations", x) for x in words)
    )


def made_small(words):
    """Sizes shrink, and the bundled weights stand in for those that download."""
    downloaded = {entry.name for entry in CATALOGUE}
    for before, word in zip(["", *words], words, strict=False):
        if before == "--input-size":
            yield "x".join(str(max(32, int(side) // 16)) for side in word.split("x"))
        else:
            yield "bundled" if before == "--weights" and word in downloaded else word
    yield from BRIEF.get(words[0], "").split()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Every file that the docs' commands read."""
    folder = tmp_path_factory.mktemp("inputs")
    frames = [sky_over_road(horizon) for horizon in (24, 32, 40)]
    video = cv2.VideoWriter(
        str(folder / "drive.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 10, (96, 64)
    )
    with recording(folder / "my_bag") as bag:
        for n, (rgb, is_sky) in enumerate(frames):
            mask = is_sky.astype("uint8")
            video.write(rgb)
            bag.image(CAMERA, stamp(n), rgb)
            bag.image(LABELS, stamp(n), 10 * mask)
            write_image(folder / f"my_data/images/{n}.png", rgb)
            write_image(folder / f"my_data/masks/{n}.png", mask)
            write_image(folder / f"camvid/val/{n}.png", rgb)
            write_image(folder / f"camvid/valannot/{n}.png", 3 - 3 * mask)
    video.release()
    (folder / "my_data/classes.yaml").write_text("classes: [road, sky]")
    about = {
        "classes": ["road", "car", "sky"],
        "mean": [0] * 3,
        "std": [1] * 3,
        "input_size": "96x64",
    }
    network(folder, "(float[N,3,H,W] x) => (float[N,3,H,W] y) { y = Identity(x) }", about)
    for suffix in ("onnx", "yaml"):
        (folder / f"net.{suffix}").rename(folder / f"segformer.{suffix}")
    links = {"highway.mp4": "drive.mp4", "camvid_val": "my_bag", "config": ROOT / "config"}
    links |= {"my_dataset": "my_data", "fast.safetensors": BUNDLED}
    links |= {"adapted/weights.safetensors": BUNDLED}
    (folder / "adapted").mkdir()
    for name, target in links.items():
        (folder / name).symlink_to(target)
    return folder


@pytest.fixture
def words(command, inputs, tmp_path, monkeypatch):
    """To be run in a copy of the inputs, less what the command itself writes."""
    words = shlex.split(command)
    if needs_more_than_this_machine(words):
        pytest.skip("needs a network, a GPU or the user's own node")
    out = words[words.index("--out") + 1] if "--out" in words else ""
    shutil.copytree(inputs, tmp_path, symlinks=True, dirs_exist_ok=True, ignore=lambda *_: [out])
    monkeypatch.chdir(tmp_path)
    return list(made_small(words))


@pytest.mark.parametrize("command", commands(ros=False))
def test_a_documented_command_runs(words):
    assert run_verb(*words) == 0


@pytest.mark.parametrize("command", commands(ros=True))
def test_a_documented_command_runs_with_ros(words):
    pytest.importorskip("rclpy")
    assert subprocess.run([sys.executable, "-m", "rt_seg_ros", *words], timeout=300).returncode == 0


def test_commands_in_running_text_name_real_verbs_and_options(capsys):
    text = " ".join(page.read_text() for page in PAGES)
    for verb, rest in set(re.findall(r"`rt-seg ([a-z]+)([^`]*)`", text)):
        with pytest.raises(SystemExit, match="0"):
            run_verb(verb, "--help")
        options = partial(re.findall, r"--[a-z-]+")
        assert set(options(rest)) <= set(options(capsys.readouterr().out)), verb + rest


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
