import os

import pytest

from rt_seg_ros import Segmenter
from rt_seg_ros.ros.environment import keep_private
from rt_seg_ros.sources.rendered import RenderedDrive
from rt_seg_ros.weights.loading import load_weights
from support import BUNDLED

keep_private(os.environ)


@pytest.fixture(scope="session")
def street():
    frame = RenderedDrive().frame(20)
    frame.flags.writeable = False
    return frame


@pytest.fixture
def weights():
    return load_weights(BUNDLED)


@pytest.fixture(scope="session")
def segmenter():
    return Segmenter()
