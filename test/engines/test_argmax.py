import numpy as np
import pytest
import torch
from torch.nn import functional as F

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines import argmax


@pytest.fixture(autouse=True, params=["numpy", "numba"])
def kernels(request, monkeypatch):
    compiled = (
        pytest.importorskip("rt_seg_ros.engines.argmax_numba") if request.param == "numba" else None
    )
    monkeypatch.setattr(argmax, "_compiled_kernels", lambda: compiled)


@pytest.mark.parametrize("corners", [True, False])
def test_equals_resize_then_argmax_on_random_shapes(corners):
    rng = np.random.default_rng(0)
    for _ in range(200):
        shape, size = rng.integers(1, 14, 3), Size(*rng.integers(1, 90, 2).tolist())
        logits = rng.standard_normal(shape, np.float32)
        logits[..., -1] += rng.uniform(0, 3)  # so that some cells are all of one class
        if rng.random() < 0.5:  # in planes, as most ONNX files give them
            logits = logits.transpose(2, 0, 1).copy().transpose(1, 2, 0)
        ids = rng.permutation(255)[: shape[2]].astype(np.uint8)

        mask = argmax.resized_argmax(logits, ids, size, align_corners=corners)

        exact = torch.from_numpy(logits).double().permute(2, 0, 1)[None]
        full = F.interpolate(exact, size.shape, mode="bilinear", align_corners=corners)[0].numpy()
        chosen = full.max(0, where=ids[:, None, None] == mask, initial=-np.inf)
        assert (full.max(0) - chosen).max() < 1e-5
        confidence = argmax.resized_confidence(9 * logits, size, align_corners=corners)
        assert (
            np.abs(confidence - 255 * torch.tensor(9 * full).softmax(0).amax(0).numpy()).max() < 0.6
        )


def test_a_class_that_wins_at_no_corner_can_win_between():
    logits = np.array([[[1, 0, 0.8], [0, 1, 0.8]]], np.float32)
    mask = argmax.resized_argmax(logits, np.uint8([5, 6, 7]), Size(3, 1), align_corners=True)
    assert mask.tolist() == [[5, 7, 6]]
