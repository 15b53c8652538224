import pytest
import torch

from rt_seg_ros.errors import SettingError
from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.models.registry import MODELS, build_network


@pytest.mark.parametrize(("model", "count"), [("stdc1", 8_275_123), ("stdc2", 12_305_587)])
def test_networks_have_the_published_widths(model, count):
    assert sum(p.numel() for p in build_network(model, 19).parameters()) == count


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("height", "width"), [(1, 1), (33, 71), (64, 96)])
def test_any_size_gives_logits_that_folding_keeps(model, height, width):
    torch.manual_seed(0)
    network = build_network(model, 5)
    network(torch.randn(2, 3, 64, 64))  # moves the batch norms off their neutral start
    image = torch.randn(1, 3, height, width)
    logits = network.eval()(image)
    assert logits.shape == (1, 5, -(-height // 8), -(-width // 8))
    torch.testing.assert_close(fold_batch_norm(network)(image), logits, atol=1e-4, rtol=1e-4)


def test_unknown_model_lists_the_known_ones():
    with pytest.raises(SettingError, match="model is 'unet'; valid values: stdc1, stdc2"):
        build_network("unet", 19)
