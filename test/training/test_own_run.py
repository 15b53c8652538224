"""Fine-tuning on a user's folder, as separate processes: killed, and under torchrun."""

import json
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import yaml

from rt_seg_ros import Segmenter
from rt_seg_ros.images.files import write_image
from rt_seg_ros.training.checkpoints import read_state
from support import evaluate, run_verb, sky_over_road

RECIPE = {
    "weights": "bundled",
    "optimiser": "sgd",
    "learning_rate": 0.02,
    "weight_decay": 0,
    "frozen_stages": 4,
    "steps": 12,
    "checkpoint_every": 2,
    "warmup_steps": 1,
    "batch_size": 4,
    "crop_width": 64,
    "crop_height": 64,
    "other_camera_share": 0,
}

# `rt-seg`, with each process leaving its last step's loss and parameters beside this script.
WATCHED = """
import os, pathlib, sys, torch
from rt_seg_ros.cli.main import main
from rt_seg_ros.training.trainer import Trainer

def advance(trainer, advance=Trainer.advance):
    loss, path = advance(trainer), pathlib.Path(__file__).with_name(f"rank{os.environ['RANK']}.pt")
    if trainer.step == trainer.recipe.steps:
        torch.save({"loss": loss, "parameters": dict(trainer.network.named_parameters())}, path)
    return loss

Trainer.advance = advance
sys.exit(main())
"""


@pytest.fixture
def arguments(tmp_path):
    for split, horizon in (("train", 24), ("train", 32), ("val", 40)):
        frame, is_sky = sky_over_road(horizon)
        write_image(tmp_path / f"data/images/{split}/{horizon}.png", frame)
        write_image(tmp_path / f"data/masks/{split}/{horizon}.png", is_sky.astype(np.uint8))
    (tmp_path / "data/classes.yaml").write_text("classes: [dark ground, air]")
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(RECIPE))
    where = ["--data", tmp_path / "data", "--out", tmp_path / "out"]
    return ["train", tmp_path / "recipe.yaml", *where, "--device=cpu"]


def assert_has_learnt(out):
    segmenter, (frame, is_sky) = Segmenter(weights=out / "weights.safetensors"), sky_over_road(32)
    assert [each.name for each in segmenter.classes] == ["dark ground", "air"]
    assert (segmenter(frame).mask == is_sky).mean() > 0.85
    return segmenter


def test_a_killed_run_resumes_and_its_output_is_whole(arguments, tmp_path, weights, caplog):
    out = tmp_path / "out"
    with subprocess.Popen([sys.executable, "-m", "rt_seg_ros", *arguments]) as process:
        while not (out / "checkpoint.pt").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert not (out / "scores.json").exists()

    scoring = {"score_scales": [1, 1.5], "score_window": 64}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(RECIPE | scoring))
    assert run_verb(*arguments) == 0

    assert "Resuming from step" in caplog.text
    ranges, stem = assert_has_learnt(out).card.int8_ranges, "stem.0.conv.weight"
    assert ranges
    assert ranges != weights.card.int8_ranges
    assert torch.equal(
        read_state(out / "checkpoint.pt")["network"][stem], weights.network.state_dict()[stem]
    )
    assert (out / "curves.png").exists()
    assert (out / "samples.png").exists()
    plain, *_, sliding = json.loads((out / "scores.json").read_text())["runs"]
    assert "window 64" in sliding["engine"]
    options = ["--weights", out / "weights.safetensors", "--device=cpu", "--precision=fp32"]
    assert evaluate(tmp_path / "data", tmp_path / "report", *options)["miou"] == plain["miou"]


def test_two_processes_train_one_network(arguments, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        meeting = ["--master-addr=127.0.0.1", f"--master-port={probe.getsockname()[1]}"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *meeting]
    (tmp_path / "watched.py").write_text(WATCHED)
    command = ["env", "GLOO_SOCKET_IFNAME=lo", *torchrun, tmp_path / "watched.py", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("validation mIoU") == 1
    first, second = (torch.load(tmp_path / f"rank{rank}.pt") for rank in (0, 1))
    assert first["loss"] != second["loss"]  # each on its own crops
    torch.testing.assert_close(first["parameters"], second["parameters"], atol=0, rtol=0)
    assert_has_learnt(tmp_path / "out")
