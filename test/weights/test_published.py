import json
import os
import runpy
from collections import deque

import numpy as np
import pytest
import torch

from rt_seg_ros import Segmenter, load_model
from rt_seg_ros.classes import CITYSCAPES
from rt_seg_ros.errors import WeightsError
from rt_seg_ros.weights.loading import load_weights
from support import shared


def synthetic():
    return runpy.run_path(str(shared("parity/synthetic_weights.py")))


def published_state(name):
    keys = json.loads(shared(f"parity/{name}/keys.json").read_text())["keys"]
    tensor = synthetic()["tensor"]
    return {key: torch.as_tensor(tensor(key, about["shape"])) for key, about in keys.items()}


@pytest.fixture(scope="module")
def mmseg_state():
    return published_state("mmseg_stdc1")


def saved(content, path, **options):
    torch.save(content, path, **options)
    return path


@pytest.mark.parametrize("name", ["mmseg_stdc1", "mmseg_stdc2", "official_stdc1", "official_stdc2"])
def test_every_head_matches_the_reference_code(name, tmp_path):
    state, is_mmseg = published_state(name), name.startswith("mmseg")
    content = {"meta": {}, "state_dict": state} if is_mmseg else state
    network = load_model(
        saved(content, tmp_path / "a.pth", _use_new_zipfile_serialization=is_mmseg)
    )
    expected = np.load(shared(f"parity/{name}/expected.npz"))
    for height, width in ((128, 256), (97, 161)):
        image = torch.from_numpy(synthetic()["image"](height, width))
        with torch.no_grad():
            _, (aux8, aux16), detail = network.heads(image)
            outputs = {"logits": network(image), "aux8": aux8, "aux16": aux16, "detail": detail}
        for head, output in outputs.items():
            wanted = expected[f"{head}_{height}x{width}"]
            assert np.abs(output.numpy() - wanted).max() <= 1e-4 * np.abs(wanted).max(), head


def test_published_file_runs_in_fp32_and_says_so(mmseg_state, tmp_path, street, caplog):
    path = saved({"state_dict": mmseg_state}, tmp_path / "a.pth")
    segmenter = Segmenter(weights=path, input_size=(256, 128), device="cpu")
    assert str(segmenter.engine) == "OpenVINO on the CPU, fp32"
    assert "no int8 ranges" in caplog.text
    assert "starter" not in caplog.text
    assert segmenter.classes == CITYSCAPES
    assert segmenter(street).mask.shape == street.shape[:2]


def test_authors_file_name_gives_the_scored_size(tmp_path):
    path = saved(published_state("official_stdc1"), tmp_path / "model_maxmIOU75.pth")
    assert load_weights(path).card.scored_size == (1536, 768)


def test_training_state_is_passed_over_and_never_run(mmseg_state, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    hub = {
        "history": np.arange(4.0),
        "best": np.float64(2),
        "recent": deque([1]),
        "x": MakesAFolder(),
    }
    path = saved({"state_dict": mmseg_state, "message_hub": hub}, tmp_path / "a.pth")
    assert load_weights(path).card.model == "stdc1"
    assert not (tmp_path / "ran").exists()


def test_a_users_own_classes_are_not_taken_for_cityscapes(mmseg_state, tmp_path):
    state = {k: v[:2] if ".conv_seg." in k else v for k, v in mmseg_state.items()}
    with pytest.raises(WeightsError, match="2 classes but not their names"):
        load_weights(saved({"state_dict": state}, tmp_path / "a.pth"))
    meta = {"dataset_meta": {"classes": ("soil", "crop"), "palette": [[1, 2, 3], [4, 5, 6]]}}
    card = load_weights(saved({"state_dict": state, "meta": meta}, tmp_path / "a.pth")).card
    assert [(c.id, c.name, c.color) for c in card.classes] == [
        (0, "soil", (1, 2, 3)),
        (1, "crop", (4, 5, 6)),
    ]


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("backbone.conv_avg.bn.bias", None, "scene.bn.bias is missing"),
        ("backbone.conv_avg.bn.bias", torch.zeros(3), r"has shape \[3\], not \[128\]"),
        ("backbone.conv_avg.bn.bias", torch.full([128], torch.nan), "is not finite"),
        ("neck.weight", torch.zeros(3), "neck.weight is not part of it"),
    ],
)
def test_a_network_is_never_half_loaded(mmseg_state, tmp_path, key, value, cause):
    with pytest.raises(WeightsError, match=cause):
        load_model(saved({"state_dict": mmseg_state | {key: value}}, tmp_path / "a.pth"))
