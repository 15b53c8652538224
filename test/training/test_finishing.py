import pytest
import torch
from torch import nn

from rt_seg_ros.training.finishing import blend, shift_classes
from rt_seg_ros.weights.bundled_files import BUNDLED
from rt_seg_ros.weights.loading import choose_weights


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


@pytest.mark.parametrize("model", sorted({each.model for each in BUNDLED} - {"dino"}))
def test_a_bias_moves_only_its_own_class(model):
    weights, image = choose_weights(model, None), torch.randn(1, 3, 64, 64)
    before = weights.network(image)
    shift_classes(weights, {"person": 0.5})
    expected = torch.zeros_like(before)
    expected[:, 11] = 0.5
    torch.testing.assert_close(weights.network(image) - before, expected, atol=1e-4, rtol=0)
