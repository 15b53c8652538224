import json
import resource
import signal
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
import yaml

from rt_seg_ros import Segmenter
from rt_seg_ros.cli.main import main
from rt_seg_ros.core.errors import InputError, SettingError
from rt_seg_ros.core.safe_files import write_file
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.datasets.layouts import open_dataset
from rt_seg_ros.training.checkpoints import claiming, read_state
from rt_seg_ros.training.data.batches import Batches
from rt_seg_ros.training.data.reading import read_sets
from rt_seg_ros.training.processes import Processes
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.training.trainer import Trainer
from support import ROAD, SKY, needs_cuda, run_verb
from training_support import frame_set, start_training

SMALL = {
    "variant": {"width": 16, "auxiliary_heads": True, "detail_channels": 1},
    "steps": 40,
    "warmup_steps": 2,
    "batch_size": 4,
    "crop_width": 64,
    "crop_height": 64,
    "other_camera_share": 0.2,
}
FIRST_KEYS = """model variant seed steps checkpoint_every validate_every learning_rate weight_decay
warmup_steps decay_share class_balance label_stride batch_size crop_width crop_height min_scale
max_scale rare_class_share other_camera_share"""
LATER_KEYS = """data classes teacher teacher_confidence feature_weight frame_pixels night_share
settling_share score_size"""
KEYS_OF_4 = """favoured_classes obstacle_share blocked_share false_alarm_share mine_every cutouts
cutouts_credit"""


def as_png(mask):
    """Our own encoder needs a library that scripts/gpu does without."""
    return cv2.imencode(".png", mask)[1].tobytes()


@pytest.fixture
def data(tmp_path):
    """Bright sky (CamVid's 0) over dark road (3), with the horizon at several heights."""
    for split, horizons in (("train", (24, 32, 40)), ("val", (28,))):
        for horizon in horizons:
            label = np.full((64, 96), 3, np.uint8)
            label[:horizon] = 0
            image = cv2.cvtColor(220 - 50 * label, cv2.COLOR_GRAY2RGB)
            write_image(tmp_path / "data" / split / f"{horizon}.png", image)
            write_file(tmp_path / "data" / f"{split}annot" / f"{horizon}.png", as_png(label))
    return tmp_path / "data"


def test_training_learns_and_its_output_runs(data, tmp_path):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(SMALL))
    out = tmp_path / "out"
    assert main(["train", str(tmp_path / "recipe.yaml"), f"--data={data}", f"--out={out}"]) == 0

    frames = open_dataset(data, "val").load()
    mask = Segmenter(weights=out / "weights_int8.safetensors")(frames.images[0]).mask
    assert (mask == frames.labels[0]).mean() > 0.85
    assert json.loads((out / "scores.json").read_text())["runs"][0]["iou"]["sky"] > 70


def test_settling_takes_fewer_larger_crops_and_keeps_the_statistics(data):
    recipe = Recipe(**SMALL | {"steps": 4, "settling_share": 0.5})
    trainer, _ = start_training(recipe, open_dataset(data, "train").load())
    shapes, means = [], []
    trainer.network.stem.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    for _ in range(4):
        trainer.advance()
        means.append(trainer.network.stem[0].bn.running_mean.tolist())
    assert shapes == [(4, 3, 64, 64)] * 2 + [(2, 3, 96, 80)] * 2
    assert means[0] != means[1] == means[2] == means[3]


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_resuming_gives_the_uninterrupted_result(version, data, tmp_path):
    recipe, frames = Recipe(**SMALL), open_dataset(data, "train").load()
    straight, resumed = (start_training(recipe, frames)[0] for _ in range(2))
    straight.advance()
    straight.save(path := tmp_path / "checkpoint.pt")
    state = torch.load(path)
    if version == 1:
        state["optimisers"][0]["param_groups"][0].pop("factor")
        state["optimisers"][1]["param_groups"][0].pop("factor")
        first_recipe = {key: state["recipe"][key] for key in FIRST_KEYS.split()}
        kept = {key: state[key] for key in ("network", "optimisers")}
        torch.save(kept | {"format_version": 1, "step": 1, "recipe": first_recipe}, path)
    if version == 3:
        del state["false_alarms"]
        earlier = {
            key: each for key, each in state["recipe"].items() if key not in KEYS_OF_4.split()
        }
        torch.save(state | {"format_version": 3, "recipe": earlier}, path)
    if version == 2:
        del state["aids"]
        earlier = {
            key: value for key, value in state["recipe"].items() if key not in LATER_KEYS.split()
        }
        torch.save(state | {"format_version": 2, "recipe": earlier}, path)
    resumed.resume(read_state(path), path)
    assert [resumed.advance() for _ in range(2)] == [straight.advance() for _ in range(2)]

    with pytest.raises(SettingError, match="trained with seed 0, not 1"):
        start_training(replace(recipe, seed=1), frames)[0].resume(read_state(path), path)


def test_a_full_disk_costs_no_checkpoint_and_gives_no_traceback(data, tmp_path, capsys, caplog):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(SMALL))
    out = tmp_path / "out"
    trainer, _ = start_training(Recipe(**SMALL), open_dataset(data, "train").load())
    trainer.save(out / "checkpoint.pt")
    before, limits = (out / "checkpoint.pt").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        status = run_verb(
            "train", tmp_path / "recipe.yaml", "--data", data, "--out", out, "--steps=1"
        )
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert "checkpoint.pt" in (capsys.readouterr().err + caplog.text).splitlines()[-1]
    assert [each.name for each in out.iterdir()] == ["checkpoint.pt"]
    assert (out / "checkpoint.pt").read_bytes() == before


def train(data, out, *options):
    (data.parent / "recipe.yaml").write_text(yaml.safe_dump(SMALL | {"steps": 4}))
    return run_verb("train", data.parent / "recipe.yaml", "--data", data, "--out", out, *options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_loses_no_step_and_only_the_same_data_resume(
    number, data, tmp_path, monkeypatch, capsys
):
    def advance(trainer, advance=Trainer.advance):
        if trainer.step == 2:
            signal.raise_signal(number)
        return advance(trainer)

    monkeypatch.setattr(Trainer, "advance", advance)
    (tmp_path / "out/.unfinished_of_a_killed_run").mkdir(parents=True)
    assert train(data, out := tmp_path / "out") == 130
    assert "The same command resumes" in capsys.readouterr().err
    assert len(read_state(out / "checkpoint.pt")["losses"]) == 3
    assert sorted(each.name for each in out.iterdir()) == ["checkpoint.pt", "curves.png"]

    write_file(data / "trainannot/24.png", (data / "trainannot/32.png").read_bytes())
    assert train(data, out) == 1
    assert "was trained on other data" in capsys.readouterr().err


def test_a_folder_serves_one_run_at_a_time(data, tmp_path, capsys):
    with claiming(tmp_path / "out"):
        assert train(data, tmp_path / "out") == 1
        assert train(data, tmp_path / "out") == 1  # the first refusal has not freed the lock
    assert "another run is using" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_nothing_is_written_into_the_data(data, tmp_path, capsys):
    assert train(data, data / "train/out") == 1
    assert train(data, tmp_path / "out", "--cache", data / "cache") == 1
    assert capsys.readouterr().err.count("lies inside the input") == 2


def test_crops_keep_image_and_label_together(data):
    frames = open_dataset(data, "train").load()
    batches = Batches(
        [frame_set(frames)], frames.classes, Recipe(**SMALL | {"other_camera_share": 0})
    )
    ids = np.array([each.id for each in frames.classes])
    for step in range(10):
        images, channels, _ = batches[step]
        assert (np.where(images[:, 1] > 130, SKY, ROAD) == ids[channels]).mean() > 0.98


def test_each_process_gets_its_own_share(data):
    frames, recipe = open_dataset(data, "train").load(), Recipe(**SMALL)
    first, second = (
        Batches([frame_set(frames)], frames.classes, recipe, Processes(rank, 2))[0][0]
        for rank in (0, 1)
    )
    assert len(first) == len(second) == 2
    assert not torch.equal(first, second)
    with pytest.raises(SettingError, match="cannot be shared by 3 processes"):
        Batches([frame_set(frames)], frames.classes, recipe, Processes(0, 3))


def test_frames_that_the_recipe_leaves_out_are_not_even_read(data, caplog):
    (data / "trainannot/24.png").write_text("no image")
    recipe = Recipe(leave_out=["24", "28", "of another set"])
    (frames,) = read_sets(recipe, data, None)
    assert [(label == SKY).sum() // 96 for label in frames.training.labels] == [32, 40]
    assert len(frames.validation.labels) == 1
    assert "2 names in leave_out match no training frame, such as 28" in caplog.text


@needs_cuda
def test_a_gpu_trains_in_mixed_precision(data):
    frames = open_dataset(data, "train").load()
    trainer, _ = start_training(Recipe(**SMALL), frames, torch.device("cuda:0"))
    losses = [trainer.advance() for _ in range(SMALL["steps"])]
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize(
    ("label", "cause"),
    [
        (None, r"24\.png has no partner"),
        (np.zeros((8, 8), np.uint8), r"24\.png is 8x8 but its image is 96x64"),
        (
            np.full((64, 96), 12, np.uint8),
            r"24\.png has the values 12, which camvid cannot explain",
        ),
    ],
)
def test_faulty_labels_are_named(data, label, cause):
    path = data / "trainannot/24.png"
    path.unlink() if label is None else write_image(path, label)
    with pytest.raises(InputError, match=cause):
        open_dataset(data, "train").load()
