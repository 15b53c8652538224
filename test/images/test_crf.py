import numpy as np
import torch

from rt_seg_ros.images.crf import refine


def exact_mean_field(logits, rgb):
    """Every pair of pixels, with the DUC-HDC paper's settings."""
    positions = torch.tensor(np.indices(rgb.shape[:2])).flatten(1).T.float()
    appearance = torch.cat([positions / 15, torch.tensor(rgb).flatten(0, 1) / 3], 1)
    kernels = [(-(torch.cdist(each, each) ** 2) / 2).exp() for each in (appearance, positions)]
    pairwise = sum(3 * kernel * torch.outer(*[kernel.sum(1).rsqrt()] * 2) for kernel in kernels)
    refined = unary = logits.log_softmax(0).flatten(1).T
    for _ in range(5):
        refined = unary + pairwise @ refined.softmax(1)
    return refined.T.reshape(logits.shape)


def test_it_follows_the_exact_crf_and_moves_a_boundary_to_the_images_edge():
    torch.manual_seed(0)
    truth = (torch.arange(40) >= 20).long().expand(30, -1)
    rgb = (60 + 100 * truth[..., None] + torch.randint(5, (30, 40, 3))).byte().numpy()
    misplaced = (torch.arange(40) - 22.5).div(4).clamp(-1, 1).expand(30, -1)
    logits = torch.stack([-misplaced, misplaced, misplaced * 0 - 1]) + 0.5 * torch.randn(3, 30, 40)

    refined = refine(logits, rgb)

    assert (logits.argmax(0) == truth).float().mean() < 0.93
    assert (refined.argmax(0) == truth).float().mean() > 0.99
    assert (refined.softmax(0) - exact_mean_field(logits, rgb).softmax(0)).abs().mean() < 0.01
