import re
from dataclasses import replace

import cv2
import pytest
import torch

from rt_seg_ros import Segmenter
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.deploy.calibration import calibrate
from rt_seg_ros.deploy.ranges import by_sensitivity, measure_ranges
from rt_seg_ros.engines.reference import network_input
from rt_seg_ros.images.files import write_image
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.card import Weights
from rt_seg_ros.weights.native import save_weights
from support import run_verb

SIZE = Size(160, 96)


def test_calibrating_puts_weights_on_the_fast_path(weights, street, tmp_path, capsys, caplog):
    slow, fast = tmp_path / "slow.safetensors", tmp_path / "fast.safetensors"
    save_weights(Weights(weights.network, replace(weights.card, int8_ranges={})), slow)
    for n in range(6):
        write_image(tmp_path / f"drive/{n}.jpg", RenderedDrive().frame(9 * n))
    before = Segmenter(weights=slow, input_size=SIZE, device="cpu")
    assert "rt-seg calibrate" in caplog.text

    command = [
        "calibrate",
        tmp_path / "drive",
        "--weights",
        slow,
        "--input-size",
        SIZE,
        "--out",
        fast,
    ]
    assert run_verb(*command, "--max-changed=3") == 0

    after = Segmenter(weights=fast, device="cpu")
    assert after.card.scored_size == SIZE
    assert (before.engine.precision, after.engine.precision) == ("fp32", "int8")
    assert 0 < float(re.search(r"([\d.]+) % of the pixels change", capsys.readouterr().out)[1]) <= 3
    frame = cv2.resize(street, SIZE)
    assert (before(frame).mask == after(frame).mask).mean() > 0.96


def test_a_layer_that_rounding_ruins_is_ranked_first(weights, street):
    ruined = "stage16.1.blocks.0.conv"
    ranges = weights.card.int8_ranges | {ruined: (0, 1000)}
    image = network_input(torch.tensor(street), weights.card, SIZE)
    assert by_sensitivity(weights.network, ranges, [image])[0] == ruined


@pytest.mark.parametrize(("retried", "spared"), [(False, 2), (True, 0)])
def test_ever_more_layers_stay_in_float_until_it_is_accurate(weights, street, retried, spared):
    verdicts = iter([False, False, True, retried])
    frames = [cv2.resize(street, SIZE)]
    ranges, changed = calibrate(
        weights,
        {"one": frames},
        input_size_for=lambda _: SIZE,
        max_changed=100,
        is_accurate=lambda segment: next(verdicts),
    )
    assert 0 < changed["one"] < 5
    every = measure_ranges(weights.network, [torch.zeros(1, 3, 64, 64)])
    assert len(ranges) == len(every) - spared
