"""Pasted obstacles, decoys, blocked views and mined false alarms."""

import cv2
import numpy as np
import pytest
import torch

from rt_seg_ros.core.classes import CITYSCAPES, OBSTACLE, ROAD_SCENE, SegmentClass
from rt_seg_ros.core.errors import InputError
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.sources.datasets.dataset import LabelledFrames
from rt_seg_ros.training.data.batches import Batches
from rt_seg_ros.training.data.crops import Crops
from rt_seg_ros.training.obstacles.false_alarms import mine_false_alarms
from rt_seg_ros.training.obstacles.pasting import Obstacles, Paster, read_cutouts
from rt_seg_ros.training.recipe import Recipe
from support import ROAD, SKY
from training_support import CPU, frame_set

BUILDING = 2
DRAWN = Obstacles.for_classes(ROAD_SCENE)


def street(width=160, height=120):
    label = np.full((height, width), ROAD, np.uint8)
    label[: height // 2] = SKY
    label[: height // 2, : width // 2] = BUILDING
    return np.repeat(np.where(label == ROAD, 100, 150 + 5 * label)[..., None], 3, 2), label


def one_street(classes=CITYSCAPES, **options):
    image, label = street()
    return frame_set(LabelledFrames([image], [label], classes), **options)


@pytest.mark.parametrize("seed", range(3))
def test_what_is_pasted_shows_stands_on_the_ground_and_is_labelled(seed):
    rng, paster, heights = np.random.default_rng(seed), Paster(DRAWN, CITYSCAPES), []
    for _ in range(100):
        plain, label = street(*rng.integers(32, 200, 2))
        image = plain.copy()
        pasted = paster.paste(image, label, paster.horizon(label), 1, rng)
        assert np.array_equal(pasted, label == OBSTACLE.id)
        assert (image.astype(int) - plain)[label == SKY].max(initial=0) < 40
        if len(rows := np.flatnonzero(pasted.any(1))):
            assert rows[-1] >= len(label) // 2 - 0.15 * len(label)
            assert (image != plain).any(2)[pasted].mean() > 0.8
            heights.append(len(rows) / len(label))
    assert len(heights) > 70
    assert min(heights) < 0.06 < 0.4 < max(heights)


def test_decoys_change_only_the_ground_and_no_label():
    rng, paster, changed = np.random.default_rng(0), Paster(DRAWN, CITYSCAPES), 0
    for _ in range(200):
        plain, truth = street(*rng.integers(32, 200, 2))
        image, label = plain.copy(), truth.copy()
        paster.add_decoys(image, label, paster.horizon(label), rng)
        assert np.array_equal(label, truth)
        assert np.array_equal(image[truth != ROAD], plain[truth != ROAD])
        changed += (image != plain).any()
    assert changed > 140


def test_a_blocked_view_is_no_road():
    rng, paster, found = np.random.default_rng(0), Paster(DRAWN, CITYSCAPES), set()
    for _ in range(60):
        plain, label = street()
        changed = paster.block(image := plain.copy(), label, rng)
        assert np.array_equal(image[~changed], plain[~changed])
        found.add(np.bincount(label[changed]).argmax())
    assert found == {BUILDING, OBSTACLE.id}


def test_nothing_is_drawn_that_a_users_class_may_mean():
    own = (SegmentClass(19, "Traffic cone", (0, 0, 0)), SegmentClass(20, "lane", (0, 0, 0)))
    obstacles = Obstacles.for_classes(ROAD_SCENE + own)
    assert set(DRAWN.shapes) - set(obstacles.shapes) == {"cone"}
    assert "marking" not in obstacles.decoys
    assert Obstacles.for_classes((*CITYSCAPES, SegmentClass(254, "kerb", (0, 0, 0)))) is None


def test_a_set_that_uses_254_keeps_its_meaning():
    image, label = street()
    label[label == SKY] = 254
    classes = (CITYSCAPES[ROAD], CITYSCAPES[BUILDING], SegmentClass(254, "sky", (0, 0, 0)))
    sets = [frame_set(LabelledFrames([image], [label], classes))]
    recipe = Recipe(crop_width=96, crop_height=96, obstacle_share=1, blocked_share=0)
    target = Batches(sets, ROAD_SCENE, recipe, obstacles=DRAWN)[0].target
    assert set(target.unique().tolist()) - {255} == {ROAD, BUILDING, SKY, 19}


def test_a_teachers_features_are_not_taught_where_something_was_pasted():
    recipe = Recipe(obstacle_share=1, blocked_share=0)
    crops = Crops(one_street(features=[np.ones((8, 10, 4), np.float32)]), recipe, 16, DRAWN)
    _, label, features = crops.draw(Size(160, 112), np.random.default_rng(1))
    pasted = (label == OBSTACLE.id).reshape(7, 16, 10, 16).mean((1, 3))
    assert (pasted > 0.1).any()
    assert not features[:, pasted > 0.1].any()
    assert features[:, pasted == 0].all()


class AfraidOfWhite(torch.nn.Module):
    classes = ROAD_SCENE

    def logits(self, images, features):
        logits = torch.zeros(1, 20, *images.shape[2:])
        logits[:, -1] = images[:, 0] - 240
        return logits


def test_false_alarms_are_mined_and_trained_on():
    image, label = street(640, 480)
    image[400:420, 40:60] = image[300:320, 500:520] = 255
    label[300:320, 500:520] = OBSTACLE.id  # so this one is no false alarm
    recipe = Recipe(crop_width=64, crop_height=64, false_alarm_share=1, other_camera_share=0)
    batches = Batches([frame_set(LabelledFrames([image], [label], ROAD_SCENE))], ROAD_SCENE, recipe)
    found = mine_false_alarms(AfraidOfWhite(), batches.crops, CPU, [0])
    assert found == [(0, 0, pytest.approx(50 / 640), pytest.approx(410 / 480))]
    batches.false_alarms = found * 200
    images, target, _ = batches[0]
    assert (images.flatten(1).amax(1) > 180).all()
    assert (target == ROAD).all()


def test_cutouts_are_trimmed_and_faulty_ones_named(tmp_path):
    with pytest.raises(InputError, match="holds no cut-outs"):
        read_cutouts(tmp_path)
    pixels = np.zeros((40, 40, 4), np.uint8)
    pixels[10:30, 5:15] = (255, 0, 0, 255)
    cv2.imwrite(str(tmp_path / "blue.PNG"), pixels)
    (sprite,) = read_cutouts(tmp_path)
    assert (sprite.shape, sprite[0, 0].tolist()) == ((20, 10, 4), [0, 0, 255, 255])
    cv2.imwrite(str(tmp_path / "empty.png"), pixels * 0)
    with pytest.raises(InputError, match=r"empty\.png is wholly transparent"):
        read_cutouts(tmp_path)
