import cv2
import numpy as np
import pytest
import torch

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.evaluation.multi_scale import multi_scale_mask
from rt_seg_ros.weights.card import Weights


def test_one_scale_in_one_window_is_the_plain_mask(weights, street):
    frame = cv2.resize(street, (160, 96))
    mask = multi_scale_mask(weights, frame, scales=[1], window=200, mirror=False)
    assert (mask == reference_mask(weights, frame, Size.of(frame))).mean() > 0.999


@pytest.mark.parametrize("window", [0, 32, 50])
def test_windows_scales_and_mirroring_put_every_pixel_back(window, weights):
    per_pixel = torch.nn.Conv2d(3, 20, 1, bias=False)
    per_pixel.weight.data = 9 * torch.eye(20, 3)[..., None, None]
    per_pixel.device = torch.device("cpu")
    blocks = np.random.default_rng(0).integers(3, size=(5, 7)).repeat(15, 0).repeat(15, 1)
    frame = 255 * np.eye(3, dtype=np.uint8)[blocks]
    mask = multi_scale_mask(
        Weights(per_pixel, weights.card), frame, scales=[0.75, 1, 1.5], window=window, mirror=True
    )
    assert (mask == blocks).mean() > 0.995
