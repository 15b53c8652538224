"""What every registered model must do. A new one is covered without a change here."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from torch.optim.swa_utils import update_bn

from engine_support import ENGINES
from rt_seg_ros.core.classes import CAMVID
from rt_seg_ros.core.errors import SettingError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.deploy.ranges import measure_ranges
from rt_seg_ros.engines.base import Job
from rt_seg_ros.engines.reference import network_input, reference_mask
from rt_seg_ros.engines.self_check import check_engine
from rt_seg_ros.models.registry import MODELS, build_network
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.data.batches import Batches
from rt_seg_ros.training.recipe import Recipe
from rt_seg_ros.weights.bundled_files import BUNDLED
from rt_seg_ros.weights.card import Preprocessing, Weights
from rt_seg_ros.weights.input_sizes import InputSizes
from rt_seg_ros.weights.loading import choose_weights, load_weights
from rt_seg_ros.weights.native import save_weights
from support import ROAD, SKY, sky_over_road
from training_support import frame_set, start_training

FRAME, IS_SKY = sky_over_road(32)
LABEL = np.where(IS_SKY, SKY, ROAD).astype(np.uint8)
ODD_FRAME, ODD_SIZE = cv2.resize(FRAME, (131, 83)), Size(101, 67)


def small_backbone(folder):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 1}
    config = transformers.Dinov2Config(patch_size=14, **sizes)
    transformers.Dinov2Model(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="module", params=MODELS)
def fitted(request, tmp_path_factory):
    """Trained on one frame, in its bundled form where it has one."""
    is_bundled = any(each.model == request.param for each in BUNDLED)
    if request.param == "dino":
        form = {"backbone": small_backbone(tmp_path_factory.mktemp("dino"))}
    else:
        form = {"variant": choose_weights(request.param, None).card.variant if is_bundled else {}}
    recipe = Recipe(
        model=request.param,
        **form,
        optimiser="sgd",
        learning_rate=0.004,
        weight_decay=0,
        steps=14,
        warmup_steps=2,
        batch_size=3,
        crop_width=96,
        crop_height=64,
        min_scale=1,
        max_scale=1,
        other_camera_share=0,
    )
    frames = LabelledFrames([FRAME], [LABEL], CAMVID)
    trainer, weights = start_training(recipe, frames)
    while trainer.step < recipe.steps:
        trainer.advance()
    # So few steps leave the running statistics behind.
    batches = Batches([frame_set(frames)], CAMVID, recipe)
    update_bn([Preprocessing().normalise(batches[n].images) for n in range(3)], trainer.network)
    weights = weights.without_training_heads()
    image = network_input(torch.tensor(ODD_FRAME), weights.card, ODD_SIZE)
    ranges = {} if recipe.model == "dino" else measure_ranges(weights.network, [image])
    return Weights(weights.network, replace(weights.card, int8_ranges=ranges))


def test_a_few_steps_fit_one_frame(fitted):
    assert (reference_mask(fitted, FRAME, Size.of(FRAME)) == LABEL).mean() > 0.9


@pytest.mark.parametrize("build", ENGINES)
def test_each_engine_matches_the_reference_at_odd_and_tiny_sizes(fitted, build):
    engine = build(fitted)
    check_engine(engine, fitted, ODD_FRAME, ODD_SIZE)
    pixel, size = FRAME[:1, :1], InputSizes(fitted.card, None)(Size(1, 1))
    if engine.precision == "int8":  # its confidence is right in most pixels, not in each one
        mask = engine.open_slots(Job(Size(1, 1), size))[0].run(pixel).mask
        assert mask == reference_mask(fitted, pixel, size)
    else:
        check_engine(engine, fitted, pixel, size)


def test_saving_and_loading_keeps_it(fitted, tmp_path):
    save_weights(fitted, tmp_path / "w.safetensors")
    loaded, image = load_weights(tmp_path / "w.safetensors"), torch.randn(1, 3, 33, 71)
    assert loaded.card == fitted.card
    assert torch.equal(loaded.network(image), fitted.network(image))


@pytest.mark.parametrize(
    ("model", "variant", "count"),
    [
        ("stdc1", {}, 8_275_123),
        ("stdc2", {}, 12_305_587),
        ("icnet", {"depth": 101, "auxiliary_heads": True}, 66_819_961),
        ("duc_hdc", {}, 65_038_464),
        ("gff", {}, 72_686_199),
        ("fcenet", {}, 567_650),
    ],
)
def test_networks_have_the_published_widths(model, variant, count):
    with torch.device("meta"):
        assert sum(p.numel() for p in build_network(model, 19, variant).parameters()) == count


@pytest.mark.parametrize(
    ("model", "variant", "message"),
    [
        ("unet", {}, "model is 'unet'; valid values: stdc1, stdc2, icnet"),
        ("icnet", {"depth": 34}, "depth is '34'; valid values: 18, 50, 101"),
        ("gff", {"fusion": "sum"}, "valid values: gff, gated_fpn, fpn, add, concat"),
        ("gff", {"width": "wide"}, "does not fit gff"),
        ("fcenet", {"depth": 18}, "its options: rates, context_units"),
        ("duc_hdc", {"aspp_rates": []}, "aspp_rates"),
        ("fcenet", {"rates": [0]}, "rates"),
    ],
)
def test_mistakes_name_the_valid_values(model, variant, message):
    with pytest.raises(SettingError, match=message), torch.device("meta"):
        build_network(model, 19, variant)
