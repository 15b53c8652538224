import math

import numpy as np

from rt_seg_ros.core.sizes import Size
from rt_seg_ros.evaluation.tuning.trials import next_size

SIZES = [Size(round(160 * 2 ** (n / 4)), round(90 * 2 ** (n / 4))) for n in range(14)]


def test_the_largest_size_that_fits_is_always_found_in_few_trials():
    rng = np.random.default_rng(0)
    for fixed, per_pixel, budget in rng.uniform([0, 1e-5, 1], [10, 4e-4, 200], (300, 3)):
        real = {size: fixed + per_pixel * math.prod(size) for size in SIZES}
        tried = {}
        while size := next_size(SIZES, SIZES[10], tried, budget):
            assert size not in tried
            tried[size] = real[size]
        assert max((size for size in SIZES if real[size] <= budget), default=SIZES[0]) in tried
        assert len(tried) <= 8
