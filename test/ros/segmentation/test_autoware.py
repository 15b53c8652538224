import numpy as np
import pytest

from ros_support import autoware_decoded
from rt_seg_ros.core.classes import CITYSCAPES, SegmentClass
from rt_seg_ros.ros.segmentation.autoware import run_lengths

# The list in Autoware's SegmentPointCloudFusionNode, for Cityscapes' train ids in order.
THEIRS = [9, 10, 1, 2, 3, 3, 4, 5, 14, 14, 15, 6, 6, 7, 7, 7, 7, 8, 8]


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (33, 1), (37, 53)])
@pytest.mark.parametrize("run", [1, 9, 5000])
def test_autowares_decoder_reads_the_mask_in_its_own_ids(shape, run):
    ids = np.random.default_rng(run).choice([*range(19), 255], 2000).astype(np.uint8)
    mask = ids.repeat(run)[: np.prod(shape)].reshape(shape)
    decoded = autoware_decoded(run_lengths(mask, CITYSCAPES).tobytes(), *shape)
    np.testing.assert_array_equal(decoded, np.array([*THEIRS, 0])[mask.clip(max=19)])


def test_other_weights_are_mapped_by_name():
    names = ["crop", "Road Paint", "road"]
    classes = tuple(SegmentClass(n, name, (0, 0, 0)) for n, name in enumerate(names))
    runs = run_lengths(np.array([[0, 1, 2]], np.uint8), classes)
    assert autoware_decoded(runs.tobytes(), 1, 3).tolist() == [[0, 11, 9]]
