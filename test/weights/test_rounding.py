import pytest
import torch

from rt_seg_ros.models.blocks import fold_batch_norm
from rt_seg_ros.weights.loading import load_weights
from rt_seg_ros.weights.native import save_weights
from rt_seg_ros.weights.rounding import LARGEST_KERNEL_VALUE, round_kernel


@pytest.mark.parametrize("shape", [(16, 3, 7, 7), (8, 40, 3, 3), (8, 99, 1, 1), (9, 1, 3, 1)])
def test_rounding_keeps_each_tap_close_and_the_sums_right(shape):
    kernel = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    kernel[0] = 0
    whole, step = round_kernel(kernel)
    error = whole - kernel / step
    assert whole.abs().max() == LARGEST_KERNEL_VALUE
    assert error.abs().max() < 1
    assert error.sum((2, 3)).abs().max() < 1
    assert error.sum((1, 2, 3)).abs().max() < 0.501


def test_the_engine_adds_no_error_to_the_kernels_of_a_small_file(weights, tmp_path):
    save_weights(weights, tmp_path / "small.safetensors", int8=True)
    folded = fold_batch_norm(load_weights(tmp_path / "small.safetensors").network)
    kernels = [each for each in folded.parameters() if each.ndim == 4 and each.numel() >= 4096]
    assert kernels
    for kernel in kernels:
        torch.testing.assert_close(torch.mul(*round_kernel(kernel)), kernel)
