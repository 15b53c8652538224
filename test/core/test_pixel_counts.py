import numpy as np
import pytest

from rt_seg_ros.core.pixel_counts import count_pairs, count_values


@pytest.mark.parametrize(("shape", "run"), [((1, 1), 1), ((9, 7), 1), ((30, 8), 13)])
def test_counting_runs_equals_counting_pixels(shape, run):
    rng = np.random.default_rng(0)
    first, second = rng.choice(np.uint8([0, 1, 200, 255]), (2, *shape)).repeat(run, 2)
    second = np.roll(second, 3)[:, ::-1]
    expected = np.zeros((256, 256), int)
    np.add.at(expected, (first, second), 1)
    np.testing.assert_array_equal(count_pairs(first, second), expected)
    np.testing.assert_array_equal(count_values(second), expected.sum(0))
