from concurrent.futures import ThreadPoolExecutor

import torch
from torch import nn

from rt_seg_ros.models.tracing import trace


def test_another_network_runs_while_one_is_traced():
    other, image, seen = nn.Sequential(nn.Conv2d(1, 1, 1)), torch.ones(1, 1, 2, 2), []

    class Interrupted(nn.Sequential):
        def forward(self, features):
            with ThreadPoolExecutor(1) as thread:
                seen.append(thread.submit(other, image).result())
            return super().forward(features)

    traced = trace(Interrupted(nn.ReLU()))
    assert torch.equal(seen[0], other(image))
    assert torch.equal(traced(-image), 0 * image)
