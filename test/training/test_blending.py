import pytest
import torch
from torch import nn

from rt_seg_ros.training.blending import blend


@pytest.mark.parametrize(("later_score", "expected"), [(52, 7), (49.5, 7), (48, 10)])
def test_the_start_is_blended_in_unless_that_costs_over_a_point(later_score, expected):
    network = nn.BatchNorm2d(1)
    start = {key: torch.zeros_like(each) for key, each in network.state_dict().items()}
    for tensor in network.state_dict().values():
        tensor.fill_(10)
    scores = iter([50, later_score])
    blend(network, start, 0.3, lambda: next(scores))
    assert [network.weight.item(), network.running_var.item()] == pytest.approx([expected] * 2)
    assert network.num_batches_tracked == 10
