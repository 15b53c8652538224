"""Several sets, each in its own classes."""

import math

import cv2
import numpy as np
import pytest
import torch

from rt_seg_ros.core.classes import CAMVID, CITYSCAPES, SegmentClass
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.data.augment import imitate_night
from rt_seg_ros.training.data.batches import Batches
from rt_seg_ros.training.data.crops import Crops
from rt_seg_ros.training.data.targets import Targets
from rt_seg_ros.training.losses import cross_entropy, log_likelihoods
from rt_seg_ros.training.recipe import Recipe
from support import ROAD, SKY, sky_over_road
from training_support import frame_set

CAR, TRUCK, BUS, TRAIN = 13, 14, 15, 16


def plain(class_id, classes):
    label = np.full((40, 40), class_id, np.uint8)
    return LabelledFrames([np.zeros((40, 40, 3), np.uint8)], [label], classes)


def test_a_coarse_label_accepts_any_class_that_it_covers():
    targets = Targets(CITYSCAPES, [CAMVID])
    car = torch.tensor([[[targets.table(CAMVID)[CAR]]]]).long()
    weights = torch.ones(len(CITYSCAPES) + len(targets.groups))

    def loss(*predicted):
        logits = torch.full((1, len(CITYSCAPES), 1, 1), -30.0)
        logits[0, list(predicted)] = 0
        return cross_entropy(log_likelihoods(logits, targets.groups), car, weights)

    assert loss(TRUCK) == pytest.approx(0, abs=1e-5)
    assert loss(CAR, BUS, TRAIN) == pytest.approx(0, abs=1e-5)
    assert loss(BUS, ROAD) == pytest.approx(math.log(2))


def test_fine_labels_train_a_coarse_network_and_foreign_ones_nothing():
    cone = SegmentClass(19, "cone", (1, 2, 3))
    table = Targets(CAMVID, [CITYSCAPES]).table((*CITYSCAPES, cone))
    assert CAMVID[table[TRUCK]].name == "car"
    assert table[cone.id] == table[255] == 255


def test_sets_are_drawn_by_their_shares_and_matched_by_class_name():
    renumbered = (SegmentClass(3, "sky", (0, 0, 0)),)
    sets = [frame_set(plain(ROAD, CAMVID), share=3), frame_set(plain(3, renumbered))]
    recipe = Recipe(batch_size=200, crop_width=32, crop_height=32, other_camera_share=0)
    drawn = Batches(sets, CITYSCAPES, recipe)[0].target[:, 0, 0].numpy()
    assert set(drawn) == {ROAD, SKY}
    assert (drawn == ROAD).mean() == pytest.approx(0.75, abs=0.1)


def test_features_follow_the_crop_through_every_flip_and_zoom():
    columns, rows = np.meshgrid(np.arange(240), np.arange(180))
    ramps = np.dstack([columns, rows, rows]).astype(np.uint8)
    coarse = cv2.resize(ramps.astype(np.float32), (24, 18), interpolation=cv2.INTER_AREA)
    frames = LabelledFrames([ramps], [ramps[..., 0]], CITYSCAPES)  # the label holds the column
    recipe = Recipe(rare_class_share=0)
    crops, rng = Crops(frame_set(frames, features=[coarse]), recipe, 8), np.random.default_rng(0)
    for _ in range(20):
        crop = crops.draw(Size(80, 48), rng)
        expected = cv2.resize(crop.label.astype(np.float32), (10, 6), interpolation=cv2.INTER_AREA)
        assert np.abs(crop.features[0].numpy() - expected).mean() < 0.5


def test_dropout_hides_whole_channels_of_a_crop_and_keeps_their_mean():
    stored = np.ones((5, 5, 2000), np.float32)
    frames = frame_set(plain(ROAD, CITYSCAPES), features=[stored])
    crops = Crops(frames, Recipe(model="teacher", feature_dropout=0.25), 8)
    features = crops.draw(Size(32, 32), np.random.default_rng(0)).features.flatten(1)
    assert torch.equal((features == 0).any(1), (features == 0).all(1))
    assert (features == 0).float().mean() == pytest.approx(0.25, abs=0.03)
    assert features.mean() == pytest.approx(1, abs=0.04)
    assert stored.min() == stored.max() == 1


def test_night_darkens_the_sky_below_the_lit_road():
    frame, is_sky = sky_over_road(32)
    frame[~is_sky] = 160
    label, rng = np.where(is_sky, SKY, ROAD).astype(np.uint8), np.random.default_rng(0)
    nights = np.stack([imitate_night(frame, label, CITYSCAPES, rng) for _ in range(30)])
    assert nights[:, is_sky].mean() < nights[:, ~is_sky].mean() < 80
