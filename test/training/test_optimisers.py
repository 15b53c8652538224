import pytest
import torch

from rt_seg_ros.training.optimisers import orthogonalise


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shape", [(16, 144), (64, 27)])
def test_directions_stay_and_singular_values_near_one(shape, dtype):
    torch.manual_seed(0)
    matrix = 1e-3 * torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalise(matrix.to(dtype)).float() @ right.T
    torch.testing.assert_close(core, torch.eye(min(shape)), atol=0.35, rtol=0)
