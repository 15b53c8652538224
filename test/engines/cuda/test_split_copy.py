from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

pytest.importorskip("numba")

from rt_seg_ros.engines.cuda.split_copy import split_copy


def check_a_random_copy(seed):
    rng = np.random.default_rng(seed)
    shape, offset = (*rng.integers(1, 90, 2), 3), rng.choice([0, 0, 0, 5])
    size = np.prod(shape)
    source = rng.integers(1, 256, size + 7, np.uint8)[rng.integers(7) :][:size].reshape(shape)
    source = source[::-1] if seed % 5 == 0 else source
    source.flags.writeable = False
    memory = torch.zeros(size + 200, dtype=torch.uint8).numpy()
    target = memory[64 + offset :][:size].reshape(shape)
    split_copy(target, source)
    np.testing.assert_array_equal(target, source)
    assert np.count_nonzero(memory) == size, "it wrote beside the target"


def test_any_size_and_alignment_is_copied_exactly_from_several_threads():
    with ThreadPoolExecutor(3) as cameras:
        list(cameras.map(check_a_random_copy, range(200)))


def test_a_frame_of_another_shape_is_refused():
    with pytest.raises(ValueError, match="broadcast"):
        split_copy(torch.zeros(64, 64, 3, dtype=torch.uint8).numpy(), np.zeros((2, 2, 3), np.uint8))
