import os
import struct
from collections import deque

import numpy as np
import pytest
import torch

from parity_support import published_state, saved, synthetic
from rt_seg_ros import Segmenter, load_model
from rt_seg_ros.core.classes import CITYSCAPES
from rt_seg_ros.core.errors import WeightsError
from rt_seg_ros.weights.loading import load_weights
from support import shared


@pytest.fixture(scope="module")
def mmseg_state():
    return published_state("mmseg_stdc1")


@pytest.fixture(scope="module")
def plain(mmseg_state, tmp_path_factory):
    return load_model(saved({"state_dict": mmseg_state}, tmp_path_factory.mktemp("plain") / "a"))


def saved_by_mxnet(state, path):
    """In the layout of MXNet 1.x."""
    with path.open("wb") as file:
        file.write(struct.pack("<3Q", 0x112, 0, len(state)))
        for tensor in state.values():
            header = 0xF993FAC9, 0, tensor.ndim, *tensor.shape, 1, 0, 0
            file.write(struct.pack(f"<IiI{tensor.ndim}q3i", *header) + tensor.numpy().tobytes())
        file.write(struct.pack("<Q", len(state)))
        for name in (f"{'aux' if 'moving' in key else 'arg'}:{key}" for key in state):
            file.write(struct.pack("<Q", len(name)) + name.encode())
    return path


@pytest.mark.parametrize(
    "name",
    [
        *("mmseg_stdc1", "mmseg_stdc2", "official_stdc1", "official_stdc2"),
        *("mmseg_icnet_r18", "mmseg_icnet_r50", "official_duc_hdc_r101"),
    ],
)
def test_every_head_matches_the_reference_code(name, tmp_path):
    state, path, step = published_state(name), tmp_path / "published", 3 if "duc" in name else 1
    if name.startswith("mmseg"):
        saved({"meta": {}, "state_dict": state}, path)
    elif "duc" in name:
        saved_by_mxnet(state, path)
    else:
        saved(state, path, _use_new_zipfile_serialization=False)
    network = load_model(path).requires_grad_(False)
    path.unlink()
    for key, wanted in np.load(shared(f"parity/{name}/expected.npz")).items():
        head, size = key.split("_")
        image = torch.from_numpy(synthetic()["image"](*map(int, size.split("x"))))
        if head == "logits":
            found = network(image)
        else:
            heads = network.heads(image)
            found = heads.detail if head == "detail" else heads.auxiliary[head == "aux16"]
        error = np.abs(found.numpy()[..., ::step, ::step] - wanted).max()
        assert error <= 1e-4 * np.abs(wanted).max(), key


def test_a_cut_off_mxnet_file_is_named(tmp_path):
    path = saved_by_mxnet({"conv1_1_3x3_s2_weight": torch.ones(9)}, tmp_path / "a.params")
    path.write_bytes(path.read_bytes()[:70])
    with pytest.raises(WeightsError, match=r"a\.params is cut off"):
        load_weights(path)


def test_published_file_runs_in_fp32_and_says_so(mmseg_state, tmp_path, street, caplog):
    path = saved({"state_dict": mmseg_state}, tmp_path / "a.pth")
    segmenter = Segmenter(weights=path, input_size=(256, 128), device="cpu")
    assert str(segmenter.engine) == "OpenVINO on the CPU, fp32"
    assert "no int8 ranges" in caplog.text
    assert "bundled" not in caplog.text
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


@pytest.mark.parametrize(
    "palette", [None, np.eye(2, 3), list(np.eye(2, 3, dtype=int)), [[0, 0, 300], [1, 2]], "voc"]
)
def test_a_palette_that_cannot_be_read_is_replaced(mmseg_state, palette, tmp_path):
    state = {k: v[:2] if ".conv_seg." in k else v for k, v in mmseg_state.items()}
    meta = {"CLASSES": ("soil", "road"), "PALETTE": palette}
    soil, road = load_weights(
        saved({"state_dict": state, "meta": meta}, tmp_path / "a")
    ).card.classes
    assert (soil.name, road.id, road.color) == ("soil", 1, CITYSCAPES[0].color)


NUMBERS = "mean=[10, 20, 30], std=(2, 4, 8.0)"
OLD_CONFIG = f"""
img_norm_cfg = dict(mean=[1, 1, 1], std=[1, 1, 1], to_rgb=True)
used = dict({NUMBERS}, to_rgb=False)
data = dict(test=dict(pipeline=[{{"transforms": [dict(type='Normalize', **used)]}}]))
"""


@pytest.mark.parametrize(
    ("meta", "mean", "std", "order"),
    [
        (
            {"cfg": f"model = dict(data_preprocessor=dict({NUMBERS}, bgr_to_rgb=True))"},
            *([10, 20, 30], [2, 4, 8], [0, 1, 2]),
        ),
        ({"cfg": f"data_preprocessor = dict({NUMBERS})"}, [10, 20, 30], [2, 4, 8], [2, 1, 0]),
        ({"cfg": "data_preprocessor = dict(bgr_to_rgb=True)"}, [0] * 3, [1] * 3, [0, 1, 2]),
        ({"config": OLD_CONFIG}, [10, 20, 30], [2, 4, 8], [2, 1, 0]),
        (
            {"config": f"exit(1)\nimg_norm_cfg = dict({NUMBERS})"},
            [10, 20, 30],
            [2, 4, 8],
            [0, 1, 2],
        ),
    ],
)
def test_the_stored_config_gives_the_normalisation(
    mmseg_state, plain, meta, mean, std, order, tmp_path
):
    own = load_weights(saved({"state_dict": mmseg_state, "meta": meta}, tmp_path / "own"))
    rgb = 255 * torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    mean, std = torch.tensor([mean, std])[..., None, None]
    wanted = plain((rgb[:, order] - mean) / std)
    found = own.network(own.card.preprocessing.normalise(rgb))
    assert (found - wanted).abs().max() <= 1e-4 * wanted.abs().max()


@pytest.mark.parametrize(
    "config",
    ["img_norm_cfg = dict(mean=measure(), std=[1, 1, 1])", "model = dict(", "a = " + "[" * 999],
    ids=["computed", "cut off", "nested"],
)
def test_a_normalisation_that_cannot_be_read_is_not_guessed(mmseg_state, config, tmp_path):
    with pytest.raises(WeightsError, match="does not tell its normalisation"):
        load_weights(saved({"state_dict": mmseg_state, "meta": {"config": config}}, tmp_path / "a"))
