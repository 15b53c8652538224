"""Real frames through the GPU engine, every mask compared with the reference's.

On a card that is all of RT_SEG_ROS_TEST_FRAMES, or of the dashcam clip. Without one, it is a few
shrunken frames through the real node: test/ros/segmentation/test_on_a_gpu.py.
"""

import os
from itertools import tee
from pathlib import Path

from cuda_support import dashcam
from rt_seg_ros import Segmenter
from rt_seg_ros.core.sizes import Size
from rt_seg_ros.engines.reference import reference_mask
from rt_seg_ros.sources.opening import open_footage
from rt_seg_ros.weights.loading import choose_weights
from support import needs_cuda


@needs_cuda
def test_every_mask_agrees_with_the_reference():
    given = os.environ.get("RT_SEG_ROS_TEST_FRAMES")
    ahead, behind = tee(frame.rgb for frame in (open_footage(Path(given)) if given else dashcam()))
    reference = choose_weights(None, None)
    reference.network.cuda()
    with Segmenter(device="cuda") as segmenter:
        agreements = []
        for result, rgb in zip(segmenter.stream(ahead), behind, strict=True):
            expected = reference_mask(reference, rgb, segmenter.input_size_for(Size.of(rgb)))
            agreements.append((result.mask == expected).mean())
        print(
            f"{segmenter.engine}: {len(agreements)} frames, the worst {min(agreements):.2%} alike"
        )
        assert segmenter.engine.precision == "fp16"
        assert segmenter.engine.name.removesuffix(" without triton").endswith("(cuda:0)")
    assert min(agreements) > 0.99
