import pytest
import torch
from torch import nn

from rt_seg_ros.training.blending import blend


@pytest.mark.parametrize(
    ("score_of", "share"),
    [
        pytest.param(lambda share: 50 - 3 * share, 0.3, id="it costs under a point"),
        pytest.param(lambda share: 50 - 20 * share, 0, id="the start does not suit"),
        pytest.param(lambda share: 50 - abs(share - 0.8), 0.65, id="training overshot"),
        pytest.param(lambda share: 50 + 20 * share, 0.9125, id="training only harmed"),
    ],
)
def test_the_share_of_the_start(score_of, share):
    network = nn.BatchNorm2d(1)
    start = {key: torch.ones_like(each) for key, each in network.state_dict().items()}
    for tensor in network.state_dict().values():
        tensor.zero_()
    blend(network, start, 0.3, lambda: score_of(network.weight.item()))
    assert [network.weight.item(), network.running_var.item()] == pytest.approx([share] * 2)
    assert network.num_batches_tracked == 0
