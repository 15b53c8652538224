import math

import pytest
import torch
from torch.nn import functional as F

from rt_seg_ros.training.losses import detail_loss, detail_target, ohem_cross_entropy


def two_class_logits(probabilities):
    first = torch.tensor(probabilities)
    return torch.stack([first, 1 - first]).log()[None, :, None]


def test_ohem_averages_the_hard_labelled_pixels():
    logits = two_class_logits([0.9, 0.6, 0.2, 0.01])
    loss = ohem_cross_entropy(logits, torch.tensor([[[0, 0, 0, 255]]]), torch.ones(2))
    assert loss == pytest.approx(-(math.log(0.6) + math.log(0.2)) / 2)


def test_ohem_keeps_a_sixteenth_when_all_is_easy():
    logits = two_class_logits([0.8, 0.9] + [0.99] * 30)
    loss = ohem_cross_entropy(logits, torch.zeros(1, 1, 32, dtype=torch.long), torch.ones(2))
    assert loss == pytest.approx(-(math.log(0.8) + math.log(0.9)) / 2)


def test_ohem_of_nothing_labelled_is_zero():
    assert (
        ohem_cross_entropy(torch.ones(1, 2, 8, 8), torch.full((1, 8, 8), 255), torch.ones(2)) == 0
    )


def test_detail_target_is_the_papers_laplacian_pyramid():
    torch.manual_seed(0)
    labels = F.interpolate(torch.randint(4, (2, 1, 5, 5)).float(), (32, 40))
    laplacian = torch.tensor([[[[-1.0, -1, -1], [-1, 8, -1], [-1, -1, -1]]]])
    fine, middle = (
        F.interpolate(F.conv2d(labels, laplacian, stride=stride, padding=1), (32, 40)) > 0.1
        for stride in (1, 2)
    )
    assert torch.equal(detail_target(labels[:, 0]).bool(), (fine | middle)[:, 0])


def test_detail_loss_is_cross_entropy_plus_dice():
    loss = detail_loss(torch.zeros(1, 2, 2), torch.tensor([[[1.0, 0], [0, 0]]]))
    assert loss == pytest.approx(math.log(2) + 1 - 2 / 4)
